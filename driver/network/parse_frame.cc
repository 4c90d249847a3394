#include <algorithm>
#include <array>
#include <cstddef>

#include "driver/network/address_kinds.h"
#include "driver/network/frames.h"
#include "driver/network/wire_format.h"

namespace skerry::internal {
namespace {

// Takes fields from the front of untrusted bytes. Past their end it gives zeros, and is not ok().
class Reader {
 public:
  explicit Reader(FrameView bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  FrameView rest() const { return rest_; }

  FrameView Take(std::size_t count) {
    ok_ = ok_ && count <= rest_.size();
    const FrameView taken = rest_.first(ok_ ? count : 0);
    rest_ = ok_ ? rest_.subspan(count) : FrameView();
    return taken;
  }
  std::uint8_t Byte() { return Array<1>()[0]; }
  std::uint16_t Word() {
    const auto bytes = Array<2>();
    return static_cast<std::uint16_t>(bytes[0] << 8 | bytes[1]);
  }
  MacAddress Mac() { return Array<wire::kMacBytes>(); }
  IpAddress Ipv4() { return Array<wire::kIpv4AddressBytes>(); }
  IpAddress Ipv6() {
    const IpAddress ip = IpAddress::FromGid(Array<sizeof(Gid)>());
    ok_ = ok_ && !ip.is_ipv4();  // ::ffff:a.b.c.d would pass for an IPv4 address.
    return ip;
  }

 private:
  template <std::size_t Size>
  std::array<std::uint8_t, Size> Array() {
    std::array<std::uint8_t, Size> bytes{};
    std::ranges::copy(Take(Size), bytes.begin());
    return bytes;
  }

  FrameView rest_;
  bool ok_ = true;
};

struct IcmpPacket {
  IpAddress source;
  IpAddress destination;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 0;
  FrameView icmp;
};

std::optional<Message> ParseArp(Reader in) {
  const bool for_ipv4 = in.Word() == wire::kArpEthernet && in.Word() == wire::kEtherTypeIpv4 &&
                        in.Byte() == wire::kMacBytes && in.Byte() == wire::kIpv4AddressBytes;
  const std::uint16_t operation = in.Word();
  const Arp arp{operation == wire::kArpReply, in.Mac(), in.Ipv4(), in.Mac(), in.Ipv4()};
  if (!in.ok() || !for_ipv4 || (operation != wire::kArpRequest && !arp.is_reply) ||
      !IsUnicast(arp.sender_mac) || IsGroup(arp.sender_ip)) {
    return std::nullopt;
  }
  return arp;
}

// Sets `mac` from the option of that type, if there is one. False if any option is malformed.
bool ParseOptions(Reader in, std::uint8_t mac_option, std::optional<MacAddress>& mac) {
  while (!in.rest().empty()) {
    const std::uint8_t type = in.Byte();
    const std::size_t units = in.Byte();
    if (units == 0) {
      return false;
    }
    Reader value(in.Take(units * wire::kOptionUnitBytes - 2));
    if (type == mac_option) {
      mac = value.Mac();
      if (units != 1 || !IsUnicast(*mac)) {
        return false;
      }
    }
  }
  return in.ok();
}

// RFC 4861, 7.1.1.
std::optional<Message> ParseSolicitation(const IcmpPacket& packet, Reader in) {
  in.Take(4);
  Solicitation message{packet.source, packet.destination, in.Ipv6()};
  if (packet.hop_limit != wire::kDiscoveryHopLimit || !IsUnicast(message.target) ||
      !ParseOptions(in, wire::kSourceMacOption, message.source_mac)) {
    return std::nullopt;
  }
  if (IsUnspecified(packet.source) &&
      (message.source_mac || packet.destination != SolicitedNodeGroup(message.target))) {
    return std::nullopt;
  }
  return message;
}

// RFC 4861, 7.1.2.
std::optional<Message> ParseAdvertisement(const IcmpPacket& packet, Reader in) {
  const std::uint8_t flags = in.Byte();
  in.Take(3);
  Advertisement message{.source = packet.source,
                        .destination = packet.destination,
                        .target = in.Ipv6(),
                        .solicited = (flags & wire::kSolicitedFlag) != 0,
                        .overrides = (flags & wire::kOverrideFlag) != 0};
  if (packet.hop_limit != wire::kDiscoveryHopLimit || !IsUnicast(message.target) ||
      (message.solicited && IsGroup(packet.destination)) ||
      !ParseOptions(in, wire::kTargetMacOption, message.target_mac)) {
    return std::nullopt;
  }
  return message;
}

std::optional<Message> ParseEcho(const IcmpPacket& packet, Reader in, bool is_reply) {
  constexpr std::size_t kIdentifierAndSequenceBytes = 4;
  if (in.rest().size() < kIdentifierAndSequenceBytes || IsUnspecified(packet.source)) {
    return std::nullopt;
  }
  return Echo{is_reply, packet.source, packet.destination, packet.traffic_class, in.rest()};
}

std::optional<Message> ParseIcmp(const IcmpPacket& packet) {
  Reader in(packet.icmp);
  const std::uint8_t type = in.Byte();
  const std::uint8_t code = in.Byte();
  in.Take(2);
  if (!in.ok() || code != 0 || IsGroup(packet.source) ||
      wire::IcmpChecksum(packet.source, packet.destination, packet.icmp) != 0) {
    return std::nullopt;
  }
  if (packet.source.is_ipv4()) {
    const bool is_echo = type == wire::kIcmpEchoRequest || type == wire::kIcmpEchoReply;
    return is_echo ? ParseEcho(packet, in, type == wire::kIcmpEchoReply) : std::nullopt;
  }
  switch (type) {
    case wire::kIcmpv6EchoRequest:
    case wire::kIcmpv6EchoReply:
      return ParseEcho(packet, in, type == wire::kIcmpv6EchoReply);
    case wire::kIcmpv6Solicitation:
      return ParseSolicitation(packet, in);
    case wire::kIcmpv6Advertisement:
      return ParseAdvertisement(packet, in);
    default:
      return std::nullopt;
  }
}

std::optional<Message> ParseIpv4(Reader in) {
  constexpr std::uint16_t kMoreFragmentsAndOffset = 0x3FFF;
  const FrameView bytes = in.rest();
  IcmpPacket packet;
  const std::uint8_t version_and_words = in.Byte();
  packet.traffic_class = in.Byte();
  const std::size_t total_bytes = in.Word();
  in.Take(2);  // Identification.
  const bool is_fragment = (in.Word() & kMoreFragmentsAndOffset) != 0;
  packet.hop_limit = in.Byte();
  const std::uint8_t protocol = in.Byte();
  in.Take(2);  // Checksum.
  packet.source = in.Ipv4();
  packet.destination = in.Ipv4();

  const std::size_t header_bytes = std::size_t{4} * (version_and_words & 0xF);
  if (version_and_words >> 4 != 4 || header_bytes < wire::kIpv4HeaderBytes ||
      total_bytes < header_bytes || total_bytes > bytes.size() || is_fragment ||
      protocol != wire::kProtocolIcmp || wire::Checksum(bytes.first(header_bytes)) != 0) {
    return std::nullopt;
  }
  packet.icmp = bytes.subspan(header_bytes, total_bytes - header_bytes);
  return ParseIcmp(packet);
}

std::optional<Message> ParseIpv6(Reader in) {
  IcmpPacket packet;
  const std::uint16_t version_and_class = in.Word();
  packet.traffic_class = static_cast<std::uint8_t>(version_and_class >> 4);
  in.Take(2);  // The rest of the flow label.
  const std::size_t payload_bytes = in.Word();
  const std::uint8_t next_header = in.Byte();
  packet.hop_limit = in.Byte();
  packet.source = in.Ipv6();
  packet.destination = in.Ipv6();
  packet.icmp = in.Take(payload_bytes);
  if (!in.ok() || version_and_class >> 12 != 6 || next_header != wire::kProtocolIcmpv6) {
    return std::nullopt;
  }
  return ParseIcmp(packet);
}

std::optional<Message> ParseMessage(std::uint16_t ether_type, Reader in) {
  switch (ether_type) {
    case wire::kEtherTypeArp:
      return ParseArp(in);
    case wire::kEtherTypeIpv4:
      return ParseIpv4(in);
    case wire::kEtherTypeIpv6:
      return ParseIpv6(in);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<ParsedFrame> ParseFrame(FrameView bytes) {
  constexpr std::uint16_t kVlanIdMask = 0xFFF;
  Reader in(bytes);
  EthernetHeader ethernet{in.Mac(), in.Mac()};
  std::uint16_t ether_type = in.Word();
  if (ether_type == wire::kEtherTypeVlan) {
    const std::uint16_t tag = in.Word();
    ethernet.vlan = tag & kVlanIdMask;
    ethernet.priority = static_cast<std::uint8_t>(tag >> wire::kVlanPriorityShift);
    ether_type = in.Word();
  }
  const std::optional<Message> message = ParseMessage(ether_type, in);
  if (!message || !IsUnicast(ethernet.source)) {
    return std::nullopt;
  }
  return ParsedFrame{ethernet, *message};
}

}  // namespace skerry::internal
