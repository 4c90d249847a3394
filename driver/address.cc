#include "driver/address.h"

#include <arpa/inet.h>

#include <charconv>
#include <ostream>

#include "driver/internal/common.h"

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
  std::string text;
  for (const std::uint8_t byte : bytes_) {
    text += (text.empty() ? "" : ":") + internal::Hex(byte, 2).substr(2);
  }
  return text;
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

bool IpAddress::is_ipv4() const { return *this == IpAddress(ipv4()); }

std::ostream& operator<<(std::ostream& out, const MacAddress& mac) { return out << mac.ToString(); }
std::ostream& operator<<(std::ostream& out, const IpAddress& ip) { return out << ip.ToString(); }

}  // namespace skerry
