#include "tests/support/frame.h"

#include <zlib.h>

#include <algorithm>
#include <string>

#include "tests/support/big_endian.h"

namespace skerry::cosim {
namespace {

using big_endian::Append;
using big_endian::Load;
using big_endian::Reader;
using big_endian::Store;

constexpr std::size_t kBthBytes = 12;
constexpr std::size_t kIcrcBytes = 4;
constexpr std::size_t kShortestFrame = 60;
constexpr std::uint16_t kVlanTag = 0x8100;
constexpr std::uint16_t kIpv4 = 0x0800;
constexpr std::uint16_t kIpv6 = 0x86DD;
constexpr std::uint8_t kIpv4WithoutOptions = 0x45;
constexpr std::uint16_t kDontFragment = 0x4000;
constexpr std::uint8_t kUdp = 17;
constexpr std::uint16_t kRocePort = 4791;

std::uint16_t Ipv4HeaderSum(std::span<const std::byte> frame) {
  const FrameLayout layout(frame);
  std::uint32_t sum = 0;
  for (std::size_t at = layout.ip; at < layout.udp; at += 2) {
    sum += Load(frame.subspan(at, 2));
  }
  while (sum > 0xFFFF) {
    sum = (sum & 0xFFFF) + (sum >> 16);
  }
  return sum;
}

// The CRC-32 of eight bytes of ones and the datagram, with ones where routers may change it.
std::array<std::byte, kIcrcBytes> Icrc(std::span<const std::byte> frame) {
  const FrameLayout layout(frame);
  const std::size_t start = layout.ip - 8;
  Bytes masked(frame.begin(), frame.end() - kIcrcBytes);
  const auto mask = [&](std::size_t first, std::size_t size) {
    std::fill_n(masked.begin() + first, size, std::byte{0xFF});
  };
  mask(start, 8);
  if (layout.is_ipv6) {
    masked[layout.ip] |= std::byte{0x0F};
    mask(layout.ip + 1, 3);
    mask(layout.ip + 7, 1);
  } else {
    mask(layout.ip + 1, 1);
    mask(layout.ip + 8, 1);
    mask(layout.ip + 10, 2);
  }
  mask(layout.udp + 6, 2);
  mask(layout.bth + 4, 1);
  std::array<std::byte, kIcrcBytes> icrc{};
  Store(icrc, crc32_z(0, reinterpret_cast<const Bytef*>(&masked[start]), masked.size() - start));
  std::ranges::reverse(icrc);
  return icrc;
}

// The same description writes the headers behind the BTH, reads them and measures them.
template <typename AnyPacket, typename Visit>
void ForEachExtensionField(AnyPacket& packet, const Visit& visit) {
  std::uint32_t reserved = 0;
  if (packet.service == kUd) {
    visit(packet.qkey, 4);
    visit(reserved, 1);
    visit(packet.source_qpn, 3);
  }
  if (HasReth(packet.opcode) || HasAtomicEth(packet.opcode)) {
    visit(packet.address, 8);
    visit(packet.rkey, 4);
  }
  if (HasReth(packet.opcode)) {
    visit(packet.length, 4);
  }
  if (HasAtomicEth(packet.opcode)) {
    visit(packet.swap_or_add, 8);
    visit(packet.compare, 8);
  }
  if (HasAeth(packet.opcode)) {
    visit(packet.syndrome, 1);
    visit(packet.msn, 3);
  }
  if (packet.is_atomic_response()) {
    visit(packet.original, 8);
  }
  if (HasImmediate(packet.opcode)) {
    visit(packet.immediate, 4);
  }
  if (HasIeth(packet.opcode)) {
    visit(packet.rkey, 4);
  }
}

void EncodeRoute(const Route& route, Bytes& frame) {
  Append(frame, route.destination_mac);
  Append(frame, route.source_mac);
  if (route.vlan) {
    Append(frame, 2, kVlanTag);
    Append(frame, 2, route.vlan_priority << 13 | *route.vlan);
  }
  if (route.source_ip.is_ipv4()) {
    Append(frame, 2, kIpv4);
    Append(frame, 1, kIpv4WithoutOptions);
    Append(frame, 1, route.traffic_class);
    Append(frame, 2, 0);  // Length.
    Append(frame, 2, route.ip_id);
    Append(frame, 2, kDontFragment);
    Append(frame, 1, route.hop_limit);
    Append(frame, 1, kUdp);
    Append(frame, 2, 0);  // Checksum.
    Append(frame, route.source_ip.ipv4());
    Append(frame, route.destination_ip.ipv4());
  } else {
    Append(frame, 2, kIpv6);
    Append(frame, 4, 6U << 28 | route.traffic_class << 20 | route.flow_label);
    Append(frame, 2, 0);  // Length.
    Append(frame, 1, kUdp);
    Append(frame, 1, route.hop_limit);
    Append(frame, route.source_ip.gid());
    Append(frame, route.destination_ip.gid());
  }
  Append(frame, 2, route.source_port);
  Append(frame, 2, kRocePort);
  Append(frame, 4, 0);  // Length and checksum.
}

Error Malformed(const std::string& what) { return {ErrorCode::kInvalidArgument, what}; }

Result<void> DecodeIpv4(Reader& in, Route& route) {
  const bool without_options = in.Take(1) == kIpv4WithoutOptions;
  route.traffic_class = in.Take(1);
  in.Take(2);
  route.ip_id = in.Take(2);
  const bool whole = in.Take(2) == kDontFragment;
  route.hop_limit = in.Take(1);
  const bool is_udp = in.Take(1) == kUdp;
  in.Take(2);
  route.source_ip = in.TakeAddress<4>();
  route.destination_ip = in.TakeAddress<4>();
  if (!without_options || !whole || !is_udp) {
    return Malformed("not UDP in IPv4 without options, flagged don't-fragment");
  }
  return {};
}

Result<void> DecodeIpv6(Reader& in, Route& route) {
  const std::uint32_t first_word = in.Take(4);
  route.traffic_class = first_word >> 20;
  route.flow_label = first_word & 0xF'FFFF;
  in.Take(2);
  const bool is_udp = in.Take(1) == kUdp;
  route.hop_limit = in.Take(1);
  route.source_ip = IpAddress::FromGid(in.TakeAddress<16>());
  route.destination_ip = IpAddress::FromGid(in.TakeAddress<16>());
  if (first_word >> 28 != 6 || !is_udp) {
    return Malformed("not UDP in IPv6 without extensions");
  }
  return {};
}

Result<void> DecodeRoute(Reader& in, Route& route) {
  route.destination_mac = in.TakeAddress<6>();
  route.source_mac = in.TakeAddress<6>();
  std::uint16_t type = in.Take(2);
  if (type == kVlanTag) {
    const std::uint16_t tag = in.Take(2);
    route.vlan_priority = tag >> 13;
    route.vlan = tag & 0x1FFF;  // With the drop-eligible bit, so that it shows.
    type = in.Take(2);
  }
  if (type != kIpv4 && type != kIpv6) {
    return Malformed("not IP");
  }
  SKERRY_RETURN_IF_ERROR(type == kIpv4 ? DecodeIpv4(in, route) : DecodeIpv6(in, route));
  const std::size_t udp_length = in.rest().size();
  route.source_port = in.Take(2);
  if (in.Take(2) != kRocePort) {
    return Malformed("not to the RoCEv2 port");
  }
  if (in.Take(2) != udp_length) {
    return Malformed("the UDP length disagrees with the IP length");
  }
  in.Take(2);
  return {};
}

Result<void> DecodeTransport(Reader& in, Packet& packet) {
  const std::uint8_t opcode = in.Take(1);
  packet.service = static_cast<WireService>(opcode & 0xE0);
  packet.opcode = static_cast<WireOpcode>(opcode & 0x1F);
  const std::uint8_t flags = in.Take(1);
  packet.solicited = (flags & 0x80) != 0;
  packet.migration_request = (flags & 0x40) != 0;
  packet.pad = (flags >> 4) & 3;
  packet.pkey = in.Take(2);
  const std::uint8_t congestion = in.Take(1);
  packet.route.qpn = in.Take(3);
  const std::uint8_t ack_request = in.Take(1);
  packet.ack_request = (ack_request & 0x80) != 0;
  packet.psn = Psn{static_cast<std::uint32_t>(in.Take(3))};
  if ((flags & 0x0F) != 0 || (congestion & 0x3F) != 0 || (ack_request & 0x7F) != 0) {
    return Malformed("the transport version or a reserved bit is set");
  }
  std::size_t extensions = 0;
  ForEachExtensionField(packet, [&](const auto&, std::size_t size) { extensions += size; });
  if (in.rest().size() < extensions + packet.pad + kIcrcBytes || in.rest().size() % 4 != 0) {
    return Malformed("the length does not suit the opcode and the pad count");
  }
  ForEachExtensionField(packet, [&](auto& field, std::size_t size) { field = in.Take(size); });
  packet.payload.assign(in.rest().begin(), in.rest().end() - kIcrcBytes - packet.pad);
  return {};
}

}  // namespace

FrameLayout::FrameLayout(std::span<const std::byte> frame)
    : ip(kIpOffset + (Load(frame.subspan(kIpOffset - 2, 2)) == kVlanTag ? 4 : 0)),
      is_ipv6(Load(frame.subspan(ip - 2, 2)) == kIpv6),
      udp(ip + (is_ipv6 ? 40 : 20)),
      bth(udp + 8) {}

Bytes Encode(const Packet& packet) {
  const unsigned pad = -packet.payload.size() % 4;
  Bytes frame;
  EncodeRoute(packet.route, frame);
  Append(frame, 1, unsigned{packet.service} | unsigned{packet.opcode});
  Append(frame, 1,
         (packet.solicited ? 0x80 : 0) | (packet.migration_request ? 0x40 : 0) | pad << 4);
  Append(frame, 2, packet.pkey);
  Append(frame, 4, packet.route.qpn);
  Append(frame, 1, packet.ack_request ? 0x80 : 0);
  Append(frame, 3, Raw(packet.psn));
  ForEachExtensionField(packet,
                        [&](std::uint64_t field, std::size_t size) { Append(frame, size, field); });
  frame.insert(frame.end(), packet.payload.begin(), packet.payload.end());
  // Not zeros, so that a pad which reaches memory shows.
  frame.insert(frame.end(), pad + kIcrcBytes, std::byte{0xBD});
  SealLengths(frame);
  SealIpChecksum(frame);
  SealIcrc(frame);
  return frame;
}

Result<Packet> Decode(std::span<const std::byte> frame) {
  if (frame.size() < kBthOffset || frame.size() < FrameLayout(frame).bth) {
    return Malformed("too short for RoCEv2");
  }
  const FrameLayout layout(frame);
  const std::size_t size = layout.is_ipv6 ? layout.udp + Load(frame.subspan(layout.ip + 4, 2))
                                          : layout.ip + Load(frame.subspan(layout.ip + 2, 2));
  if (size < layout.bth + kBthBytes + kIcrcBytes || size > frame.size() ||
      frame.size() > std::max(size, kShortestFrame)) {
    return Malformed("the IP length disagrees with the frame");
  }
  frame = frame.first(size);
  Packet packet;
  Reader in(frame);
  SKERRY_RETURN_IF_ERROR(DecodeRoute(in, packet.route));
  if (!layout.is_ipv6 && Ipv4HeaderSum(frame) != 0xFFFF) {
    return Malformed("wrong IP checksum");
  }
  if (!std::ranges::equal(Icrc(frame), frame.last(kIcrcBytes))) {
    return Malformed("wrong ICRC");
  }
  SKERRY_RETURN_IF_ERROR(DecodeTransport(in, packet));
  return packet;
}

void SealLengths(std::span<std::byte> frame) {
  const FrameLayout layout(frame);
  if (layout.is_ipv6) {
    Store(frame.subspan(layout.ip + 4, 2), frame.size() - layout.udp);
  } else {
    Store(frame.subspan(layout.ip + 2, 2), frame.size() - layout.ip);
  }
  Store(frame.subspan(layout.udp + 4, 2), frame.size() - layout.udp);
}

void SealIpChecksum(std::span<std::byte> frame) {
  if (const FrameLayout layout(frame); !layout.is_ipv6) {
    const std::span field = frame.subspan(layout.ip + 10, 2);
    Store(field, 0);
    Store(field, ~Ipv4HeaderSum(frame));
  }
}

void SealIcrc(std::span<std::byte> frame) {
  std::ranges::copy(Icrc(frame), frame.end() - kIcrcBytes);
}

}  // namespace skerry::cosim
