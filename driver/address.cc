#include "driver/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <ostream>

namespace skerry {
namespace {

Error NotAn(std::string_view what, std::string_view text) {
  return {ErrorCode::kInvalidArgument, "\"" + std::string(text) + "\" is not " + std::string(what)};
}

}  // namespace

Result<MacAddress> MacAddress::Parse(std::string_view text) {
  std::array<std::uint8_t, 6> bytes{};
  bool good = text.size() == 3 * bytes.size() - 1;
  for (std::size_t i = 0; good && i < bytes.size(); ++i) {
    const char* digits = &text[3 * i];
    good = std::from_chars(digits, digits + 2, bytes[i], 16).ptr == digits + 2 &&
           (i == 0 || digits[-1] == ':');
  }
  if (!good) {
    return NotAn("a MAC address such as 02:53:4b:00:00:01", text);
  }
  return MacAddress(bytes);
}

std::string MacAddress::ToString() const {
  std::array<char, 18> text{};
  (void)std::snprintf(text.data(), text.size(), "%02x:%02x:%02x:%02x:%02x:%02x", bytes_[0],
                      bytes_[1], bytes_[2], bytes_[3], bytes_[4], bytes_[5]);
  return text.data();
}

IpAddress IpAddress::FromGid(const Gid& gid) {
  IpAddress ip;
  ip.gid_ = gid;
  return ip;
}

Result<IpAddress> IpAddress::Parse(std::string_view text) {
  if (const std::string terminated(text); text.find('\0') == std::string_view::npos) {
    if (std::array<std::uint8_t, 4> ipv4{}; inet_pton(AF_INET, terminated.c_str(), &ipv4) == 1) {
      return IpAddress(ipv4);
    }
    if (Gid gid{}; inet_pton(AF_INET6, terminated.c_str(), &gid) == 1) {
      return FromGid(gid);
    }
  }
  return NotAn("an IPv4 or IPv6 address", text);
}

std::string IpAddress::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (is_ipv4()) {
    return inet_ntop(AF_INET, ipv4().data(), text.data(), text.size());
  }
  return inet_ntop(AF_INET6, gid_.data(), text.data(), text.size());
}

IpAddress IpAddress::LinkLocal(const MacAddress& mac) {
  const std::array<std::uint8_t, 6>& bytes = mac.bytes();
  const auto first = static_cast<std::uint8_t>(bytes[0] ^ 2);  // The universal/local bit flips.
  return FromGid({0xFE, 0x80, 0, 0, 0, 0, 0, 0, first, bytes[1], bytes[2], 0xFF, 0xFE, bytes[3],
                  bytes[4], bytes[5]});
}

bool LocalAddress::InSubnet(const IpAddress& other) const {
  if (ip.is_ipv4() != other.is_ipv4()) {
    return false;
  }
  const std::uint32_t bits = std::min(prefix_length + (ip.is_ipv4() ? 96 : 0), 128U);
  for (std::uint32_t bit = 0; bit < bits; ++bit) {
    if (((ip.gid()[bit / 8] ^ other.gid()[bit / 8]) & (0x80 >> bit % 8)) != 0) {
      return false;
    }
  }
  return true;
}

bool IpAddress::is_ipv4() const { return *this == IpAddress(ipv4()); }

bool IpAddress::is_link_local() const {
  return is_ipv4() ? gid_[12] == 169 && gid_[13] == 254
                   : gid_[0] == 0xFE && (gid_[1] & 0xC0) == 0x80;
}

std::ostream& operator<<(std::ostream& out, const MacAddress& mac) { return out << mac.ToString(); }
std::ostream& operator<<(std::ostream& out, const IpAddress& ip) { return out << ip.ToString(); }

}  // namespace skerry
