#include <algorithm>
#include <cstddef>
#include <utility>

#include "driver/network/frames.h"
#include "driver/network/wire_format.h"

namespace skerry::internal {
namespace {

constexpr std::size_t kLeastFrameBytes = 60;
constexpr std::uint8_t kEchoHopLimit = 64;

// Appends fields in network byte order.
class Writer {
 public:
  Writer& Byte(std::size_t value) {
    bytes_.push_back(static_cast<std::uint8_t>(value));
    return *this;
  }
  Writer& Word(std::size_t value) { return Byte(value >> 8).Byte(value); }
  Writer& Bytes(FrameView bytes) {
    for (const std::uint8_t byte : bytes) {
      Byte(byte);
    }
    return *this;
  }
  Writer& Mac(const MacAddress& mac) { return Bytes(mac.bytes()); }
  Writer& Ip(const IpAddress& ip) { return ip.is_ipv4() ? Bytes(ip.ipv4()) : Bytes(ip.gid()); }
  Writer& MacOption(std::uint8_t type, const std::optional<MacAddress>& mac) {
    return mac ? Byte(type).Byte(1).Mac(*mac) : *this;
  }

  void SetWord(std::size_t offset, std::uint16_t value) {
    bytes_[offset] = static_cast<std::uint8_t>(value >> 8);
    bytes_[offset + 1] = static_cast<std::uint8_t>(value);
  }

  FrameBytes& bytes() { return bytes_; }

 private:
  FrameBytes bytes_;
};

struct IpHeader {
  IpAddress source;
  IpAddress destination;
  std::uint8_t hop_limit = 0;
  std::uint8_t traffic_class = 0;
};

void PutIpv4Header(Writer& out, const IpHeader& ip, std::size_t payload_bytes) {
  constexpr std::uint16_t kDontFragment = 0x4000;  // With it, the identification may be 0.
  constexpr std::size_t kChecksumOffset = 10;
  Writer header;
  header.Byte(4 << 4 | wire::kIpv4HeaderBytes / 4).Byte(ip.traffic_class);
  header.Word(wire::kIpv4HeaderBytes + payload_bytes).Word(0).Word(kDontFragment);
  header.Byte(ip.hop_limit).Byte(wire::kProtocolIcmp).Word(0).Ip(ip.source).Ip(ip.destination);
  header.SetWord(kChecksumOffset, wire::Checksum(header.bytes()));
  out.Word(wire::kEtherTypeIpv4).Bytes(header.bytes());
}

void PutIpv6Header(Writer& out, const IpHeader& ip, std::size_t payload_bytes) {
  out.Word(wire::kEtherTypeIpv6).Word(6 << 12 | ip.traffic_class << 4).Word(0).Word(payload_bytes);
  out.Byte(wire::kProtocolIcmpv6).Byte(ip.hop_limit).Ip(ip.source).Ip(ip.destination);
}

void PutIcmp(Writer& out, const IpHeader& ip, std::uint8_t type, FrameView body) {
  constexpr std::size_t kChecksumOffset = 2;
  Writer icmp;
  icmp.Byte(type).Byte(0).Word(0).Bytes(body);
  icmp.SetWord(kChecksumOffset, wire::IcmpChecksum(ip.source, ip.destination, icmp.bytes()));
  if (ip.source.is_ipv4()) {
    PutIpv4Header(out, ip, icmp.bytes().size());
  } else {
    PutIpv6Header(out, ip, icmp.bytes().size());
  }
  out.Bytes(icmp.bytes());
}

// Each of these starts at the EtherType.
void Put(Writer& out, const Arp& arp) {
  out.Word(wire::kEtherTypeArp).Word(wire::kArpEthernet).Word(wire::kEtherTypeIpv4);
  out.Byte(wire::kMacBytes).Byte(wire::kIpv4AddressBytes);
  out.Word(arp.is_reply ? wire::kArpReply : wire::kArpRequest);
  out.Mac(arp.sender_mac).Ip(arp.sender_ip).Mac(arp.target_mac).Ip(arp.target_ip);
}

void Put(Writer& out, const Solicitation& message) {
  Writer body;
  body.Word(0).Word(0).Ip(message.target).MacOption(wire::kSourceMacOption, message.source_mac);
  PutIcmp(out, {message.source, message.destination, wire::kDiscoveryHopLimit},
          wire::kIcmpv6Solicitation, body.bytes());
}

void Put(Writer& out, const Advertisement& message) {
  Writer body;
  body.Byte((message.solicited ? wire::kSolicitedFlag : 0) |
            (message.overrides ? wire::kOverrideFlag : 0));
  body.Byte(0).Word(0).Ip(message.target).MacOption(wire::kTargetMacOption, message.target_mac);
  PutIcmp(out, {message.source, message.destination, wire::kDiscoveryHopLimit},
          wire::kIcmpv6Advertisement, body.bytes());
}

void Put(Writer& out, const Echo& echo) {
  const bool is_ipv4 = echo.source.is_ipv4();
  const std::uint8_t request = is_ipv4 ? wire::kIcmpEchoRequest : wire::kIcmpv6EchoRequest;
  const std::uint8_t reply = is_ipv4 ? wire::kIcmpEchoReply : wire::kIcmpv6EchoReply;
  PutIcmp(out, {echo.source, echo.destination, kEchoHopLimit, echo.traffic_class},
          echo.is_reply ? reply : request, echo.body);
}

}  // namespace

FrameBytes BuildFrame(const EthernetHeader& ethernet, const Message& message) {
  Writer out;
  out.Mac(ethernet.destination).Mac(ethernet.source);
  if (ethernet.vlan != 0) {
    out.Word(wire::kEtherTypeVlan);
    out.Word(ethernet.priority << wire::kVlanPriorityShift | ethernet.vlan);
  }
  std::visit([&out](const auto& kind) { Put(out, kind); }, message);
  FrameBytes frame = std::move(out.bytes());
  frame.resize(std::max(frame.size(), kLeastFrameBytes));
  return frame;
}

}  // namespace skerry::internal
