#include "tests/support/packet.h"

#include <zlib.h>

#include <algorithm>
#include <ostream>
#include <string>

namespace skerry::cosim {
namespace {

constexpr std::size_t kBthBytes = 12;
constexpr std::size_t kIcrcBytes = 4;
constexpr std::size_t kShortestFrame = 60;
constexpr std::uint16_t kIpv4 = 0x0800;
constexpr std::uint8_t kIpv4WithoutOptions = 0x45;
constexpr std::uint16_t kDontFragment = 0x4000;
constexpr std::uint8_t kUdp = 17;
constexpr std::uint16_t kRocePort = 4791;

void Store(std::span<std::byte> field, std::uint64_t value) {
  for (std::size_t i = field.size(); i-- > 0; value >>= 8) {
    field[i] = static_cast<std::byte>(value);
  }
}

std::uint64_t Load(std::span<const std::byte> field) {
  std::uint64_t value = 0;
  for (const std::byte byte : field) {
    value = value << 8 | std::to_integer<std::uint64_t>(byte);
  }
  return value;
}

void Append(Bytes& frame, std::size_t size, std::uint64_t value) {
  frame.resize(frame.size() + size);
  Store(std::span(frame).last(size), value);
}

void Append(Bytes& frame, std::span<const std::uint8_t> address) {
  for (const std::uint8_t byte : address) {
    frame.push_back(std::byte{byte});
  }
}

class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::uint64_t Take(std::size_t size) {
    const std::uint64_t value = Load(rest_.first(size));
    rest_ = rest_.subspan(size);
    return value;
  }
  void Fill(std::span<std::uint8_t> address) {
    for (std::uint8_t& byte : address) {
      byte = Take(1);
    }
  }
  std::span<const std::byte> rest() const { return rest_; }

 private:
  std::span<const std::byte> rest_;
};

std::uint16_t IpHeaderSum(std::span<const std::byte> frame) {
  std::uint32_t sum = 0;
  for (std::size_t at = kIpOffset; at < kUdpOffset; at += 2) {
    sum += Load(frame.subspan(at, 2));
  }
  while (sum > 0xFFFF) {
    sum = (sum & 0xFFFF) + (sum >> 16);
  }
  return sum;
}

// The CRC-32 of eight bytes of ones and the datagram, with ones where routers may change it.
std::array<std::byte, kIcrcBytes> Icrc(std::span<const std::byte> frame) {
  constexpr std::size_t kStart = kIpOffset - 8;
  Bytes masked(frame.begin(), frame.end() - kIcrcBytes);
  std::fill_n(masked.begin() + kStart, 8, std::byte{0xFF});
  for (const std::size_t variant : {kIpOffset + 1, kIpOffset + 8, kIpOffset + 10, kIpOffset + 11,
                                    kUdpOffset + 6, kUdpOffset + 7, kBthOffset + 4}) {
    masked[variant] = std::byte{0xFF};
  }
  std::array<std::byte, kIcrcBytes> icrc{};
  Store(icrc, crc32_z(0, reinterpret_cast<const Bytef*>(&masked[kStart]), masked.size() - kStart));
  std::ranges::reverse(icrc);
  return icrc;
}

Error Malformed(const std::string& what) { return {ErrorCode::kInvalidArgument, what}; }

Result<void> DecodeRoute(Reader& in, Route& route) {
  in.Fill(route.destination_mac);
  in.Fill(route.source_mac);
  if (in.Take(2) != kIpv4 || in.Take(1) != kIpv4WithoutOptions) {
    return Malformed("not IPv4 without options");
  }
  route.traffic_class = in.Take(1);
  const std::size_t ip_length = in.Take(2);
  route.ip_id = in.Take(2);
  if (in.Take(2) != kDontFragment) {
    return Malformed("not flagged don't-fragment");
  }
  route.hop_limit = in.Take(1);
  const bool is_udp = in.Take(1) == kUdp;
  in.Take(2);
  in.Fill(route.source_ip);
  in.Fill(route.destination_ip);
  route.source_port = in.Take(2);
  if (!is_udp || in.Take(2) != kRocePort) {
    return Malformed("not UDP to the RoCEv2 port");
  }
  if (in.Take(2) != ip_length - (kUdpOffset - kIpOffset)) {
    return Malformed("the UDP length disagrees with the IP length");
  }
  in.Take(2);
  return {};
}

Result<void> DecodeTransport(Reader& in, Packet& packet) {
  packet.opcode = static_cast<WireOpcode>(in.Take(1));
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
  const std::size_t extensions = (HasReth(packet.opcode) ? 16 : 0) +
                                 (HasAeth(packet.opcode) || HasImmediate(packet.opcode) ? 4 : 0);
  if (in.rest().size() < extensions + packet.pad + kIcrcBytes || in.rest().size() % 4 != 0) {
    return Malformed("the length does not suit the opcode and the pad count");
  }
  if (HasReth(packet.opcode)) {
    packet.address = in.Take(8);
    packet.rkey = in.Take(4);
    packet.length = in.Take(4);
  }
  if (HasAeth(packet.opcode)) {
    packet.syndrome = in.Take(1);
    packet.msn = in.Take(3);
  }
  if (HasImmediate(packet.opcode)) {
    packet.immediate = in.Take(4);
  }
  packet.payload.assign(in.rest().begin(), in.rest().end() - kIcrcBytes - packet.pad);
  return {};
}

struct Sequence {
  WireOpcode first, middle, last, only;
};

Sequence SequenceOf(Opcode opcode) {
  switch (opcode) {
    case Opcode::kSendWithImmediate:
      return {kSendFirst, kSendMiddle, kSendLastImmediate, kSendOnlyImmediate};
    case Opcode::kWrite:
      return {kWriteFirst, kWriteMiddle, kWriteLast, kWriteOnly};
    case Opcode::kWriteWithImmediate:
      return {kWriteFirst, kWriteMiddle, kWriteLastImmediate, kWriteOnlyImmediate};
    default:
      return {kSendFirst, kSendMiddle, kSendLast, kSendOnly};
  }
}

Packets Segment(std::span<const std::byte> data, Psn psn, Mtu mtu, const Sequence& sequence) {
  Packets packets(PsnsOf(data.size(), mtu));
  for (std::size_t i = 0; i < packets.size(); ++i) {
    const std::span payload = data.first(std::min<std::size_t>(data.size(), Raw(mtu)));
    data = data.subspan(payload.size());
    packets[i].opcode = i == 0 ? (data.empty() ? sequence.only : sequence.first)
                               : (data.empty() ? sequence.last : sequence.middle);
    packets[i].psn = psn + i;
    packets[i].payload.assign(payload.begin(), payload.end());
  }
  return packets;
}

}  // namespace

bool HasReth(WireOpcode opcode) {
  return opcode == kWriteFirst || opcode == kWriteOnly || opcode == kWriteOnlyImmediate ||
         opcode == kReadRequest;
}

bool HasAeth(WireOpcode opcode) {
  return opcode == kReadFirst || opcode == kReadLast || opcode == kReadOnly ||
         opcode == kAcknowledge || opcode == kAtomicAcknowledge;
}

bool HasImmediate(WireOpcode opcode) {
  return opcode == kSendLastImmediate || opcode == kSendOnlyImmediate ||
         opcode == kWriteLastImmediate || opcode == kWriteOnlyImmediate;
}

std::uint32_t PsnsOf(std::size_t length, Mtu mtu) {
  return std::max<std::size_t>(1, (length + Raw(mtu) - 1) / Raw(mtu));
}

Packets Requests(const Message& message) {
  Packets packets =
      message.opcode == Opcode::kRead
          ? Packets{{.opcode = kReadRequest, .psn = message.psn}}
          : Segment(message.data, message.psn, message.mtu, SequenceOf(message.opcode));
  if (Packet& first = packets.front(); HasReth(first.opcode)) {
    first.address = message.remote.address;
    first.rkey = Raw(message.remote.key);
    first.length = message.data.size();
  }
  Packet& last = packets.back();
  last.ack_request = true;
  last.solicited = message.solicited;
  last.immediate = HasImmediate(last.opcode) ? message.immediate : 0;
  return packets;
}

Packets ReadResponses(std::span<const std::byte> data, Psn psn, Mtu mtu) {
  return Segment(data, psn, mtu, {kReadFirst, kReadMiddle, kReadLast, kReadOnly});
}

Bytes Encode(const Packet& packet) {
  const Route& route = packet.route;
  const unsigned pad = -packet.payload.size() % 4;
  Bytes frame;
  Append(frame, route.destination_mac);
  Append(frame, route.source_mac);
  Append(frame, 2, kIpv4);

  Append(frame, 1, kIpv4WithoutOptions);
  Append(frame, 1, route.traffic_class);
  Append(frame, 2, 0);  // Length.
  Append(frame, 2, route.ip_id);
  Append(frame, 2, kDontFragment);
  Append(frame, 1, route.hop_limit);
  Append(frame, 1, kUdp);
  Append(frame, 2, 0);  // Checksum.
  Append(frame, route.source_ip);
  Append(frame, route.destination_ip);

  Append(frame, 2, route.source_port);
  Append(frame, 2, kRocePort);
  Append(frame, 4, 0);  // Length and checksum.

  Append(frame, 1, packet.opcode);
  Append(frame, 1,
         (packet.solicited ? 0x80 : 0) | (packet.migration_request ? 0x40 : 0) | pad << 4);
  Append(frame, 2, packet.pkey);
  Append(frame, 4, route.qpn);
  Append(frame, 1, packet.ack_request ? 0x80 : 0);
  Append(frame, 3, Raw(packet.psn));

  if (HasReth(packet.opcode)) {
    Append(frame, 8, packet.address);
    Append(frame, 4, packet.rkey);
    Append(frame, 4, packet.length);
  }
  if (HasAeth(packet.opcode)) {
    Append(frame, 1, packet.syndrome);
    Append(frame, 3, packet.msn);
  }
  if (HasImmediate(packet.opcode)) {
    Append(frame, 4, packet.immediate);
  }
  frame.insert(frame.end(), packet.payload.begin(), packet.payload.end());
  // Not zeros, so that a pad which reaches memory shows.
  frame.insert(frame.end(), pad + kIcrcBytes, std::byte{0xBD});
  SealLengths(frame);
  SealIpChecksum(frame);
  SealIcrc(frame);
  return frame;
}

Result<Packet> Decode(std::span<const std::byte> frame) {
  constexpr std::size_t kLeast = kBthOffset + kBthBytes + kIcrcBytes;
  if (frame.size() < kLeast) {
    return Malformed("too short for RoCEv2");
  }
  const std::size_t size = kIpOffset + Load(frame.subspan(kIpOffset + 2, 2));
  if (size < kLeast || size > frame.size() || frame.size() > std::max(size, kShortestFrame)) {
    return Malformed("the IP length disagrees with the frame");
  }
  frame = frame.first(size);
  Packet packet;
  Reader in(frame);
  SKERRY_RETURN_IF_ERROR(DecodeRoute(in, packet.route));
  if (IpHeaderSum(frame) != 0xFFFF) {
    return Malformed("wrong IP checksum");
  }
  if (!std::ranges::equal(Icrc(frame), frame.last(kIcrcBytes))) {
    return Malformed("wrong ICRC");
  }
  SKERRY_RETURN_IF_ERROR(DecodeTransport(in, packet));
  return packet;
}

void SealLengths(std::span<std::byte> frame) {
  Store(frame.subspan(kIpOffset + 2, 2), frame.size() - kIpOffset);
  Store(frame.subspan(kUdpOffset + 4, 2), frame.size() - kUdpOffset);
}

void SealIpChecksum(std::span<std::byte> frame) {
  const std::span field = frame.subspan(kIpOffset + 10, 2);
  Store(field, 0);
  Store(field, ~IpHeaderSum(frame));
}

void SealIcrc(std::span<std::byte> frame) {
  std::ranges::copy(Icrc(frame), frame.end() - kIcrcBytes);
}

std::ostream& operator<<(std::ostream& out, WireOpcode opcode) {
  static constexpr std::array kNames = {"SendFirst",          "SendMiddle",  "SendLast",
                                        "SendLastImmediate",  "SendOnly",    "SendOnlyImmediate",
                                        "WriteFirst",         "WriteMiddle", "WriteLast",
                                        "WriteLastImmediate", "WriteOnly",   "WriteOnlyImmediate",
                                        "ReadRequest",        "ReadFirst",   "ReadMiddle",
                                        "ReadLast",           "ReadOnly",    "Acknowledge",
                                        "AtomicAcknowledge",  "CompareSwap", "FetchAdd"};
  const auto code = static_cast<std::size_t>(opcode);
  return code < kNames.size() ? out << kNames[code] : out << "Opcode" << code;
}

std::ostream& operator<<(std::ostream& out, const Packet& packet) {
  out << packet.opcode << std::hex << " qp 0x" << packet.route.qpn << " psn 0x" << Raw(packet.psn);
  if (HasReth(packet.opcode)) {
    out << " va 0x" << packet.address << " rkey 0x" << packet.rkey << " length " << std::dec
        << packet.length << std::hex;
  }
  if (HasAeth(packet.opcode)) {
    out << " syndrome 0x" << unsigned{packet.syndrome} << " msn 0x" << packet.msn;
  }
  if (HasImmediate(packet.opcode)) {
    out << " immediate 0x" << packet.immediate;
  }
  out << std::dec;
  if (!packet.payload.empty()) {
    out << " payload " << packet.payload.size();
  }
  return out << (packet.ack_request ? " AckReq" : "") << (packet.solicited ? " SE" : "") << " at "
             << packet.time.count() << " ns" << (packet.lost ? " (lost)" : "");
}

}  // namespace skerry::cosim
