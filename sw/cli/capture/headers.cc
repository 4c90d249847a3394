#include "sw/cli/capture/headers.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>

#include "sim/timeline/packet.h"

namespace skerry::capture {
namespace {

using sim::timeline::EtherTypeName;
using sim::timeline::OpcodeName;

constexpr std::uint32_t kRocev2Port = 4791;
constexpr std::size_t kIpv6HeaderBytes = 40;
constexpr std::size_t kUdpHeaderBytes = 8;

bool IsVlanTag(std::uint32_t ether_type) { return ether_type == 0x8100 || ether_type == 0x88A8; }

}  // namespace

Headers::Headers(std::span<const std::byte> frame) : frame_(frame), ether_type_(Field(12, 2)) {
  while (ether_type_ && IsVlanTag(*ether_type_)) {
    ether_type_ = Field(ip_offset_ + 2, 2);
    ip_offset_ += 4;
  }
}

bool Headers::may_be_rocev2() const {
  return !ether_type_ ||
         (is_ip() && !is_fragment() && protocol().value_or(IPPROTO_UDP) == IPPROTO_UDP &&
          Field(udp_offset() + 2, 2).value_or(kRocev2Port) == kRocev2Port);
}

std::string Headers::Describe() const {
  if (!is_ip()) {
    return ether_type_ ? EtherTypeName(*ether_type_) : "part of an Ethernet header";
  }
  const bool ipv6 = ether_type_ == kEtherTypeIpv6;
  const std::size_t source = ip_offset_ + (ipv6 ? 8 : 12);
  const std::size_t size = ipv6 ? 16 : 4;
  if (frame_.size() < source + 2 * size) {
    return "part of an IP header";
  }
  return fmt::format("{} > {} {}", Address(source), Address(source + size), DescribeDatagram());
}

std::string Headers::DescribeDatagram() const {
  if (is_fragment()) {
    return "IP fragment";
  }
  if (protocol() != IPPROTO_UDP) {
    return protocol() == IPPROTO_TCP ? "TCP" : fmt::format("IP protocol {}", *protocol());
  }
  const auto port = Field(udp_offset() + 2, 2);
  const std::size_t transport = udp_offset() + kUdpHeaderBytes;
  const auto psn = Field(transport + 9, 3);
  if (port != kRocev2Port || !psn) {
    return port ? fmt::format("UDP to port {}", *port) : "UDP";
  }
  return fmt::format("{}, QP {:#x}, PSN {}", OpcodeName(*Field(transport, 1)),
                     *Field(transport + 5, 3), *psn);
}

std::optional<std::uint32_t> Headers::Field(std::size_t offset, std::size_t size) const {
  if (offset + size > frame_.size()) {
    return std::nullopt;
  }
  std::uint32_t value = 0;
  for (const std::byte next : frame_.subspan(offset, size)) {
    value = value << 8 | std::to_integer<std::uint32_t>(next);
  }
  return value;
}

bool Headers::is_ip() const {
  return ether_type_ == kEtherTypeIpv4 || ether_type_ == kEtherTypeIpv6;
}

bool Headers::is_fragment() const {
  return ether_type_ == kEtherTypeIpv4 && (Field(ip_offset_ + 6, 2).value_or(0) & 0x3FFF) != 0;
}

std::optional<std::uint32_t> Headers::protocol() const {
  return Field(ip_offset_ + (ether_type_ == kEtherTypeIpv6 ? 6 : 9), 1);
}

std::size_t Headers::udp_offset() const {
  if (ether_type_ == kEtherTypeIpv6) {
    return ip_offset_ + kIpv6HeaderBytes;
  }
  return ip_offset_ + std::size_t{4} * (Field(ip_offset_, 1).value_or(0) & 0xF);
}

std::string Headers::Address(std::size_t offset) const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(ether_type_ == kEtherTypeIpv6 ? AF_INET6 : AF_INET, &frame_[offset], text.data(),
            text.size());
  return text.data();
}

}  // namespace skerry::capture
