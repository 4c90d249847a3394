#include "sim/timeline/packet.h"

#include <fmt/core.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "sim/link/headers.h"

namespace skerry::sim::timeline {
namespace {

using Kind = Packet::Kind;

constexpr std::uint16_t kIpv4 = 0x0800;
constexpr std::uint16_t kVlan = 0x8100;
constexpr std::uint16_t kIpv6 = 0x86DD;
constexpr std::uint16_t kRocev2Port = 4791;
constexpr std::uint64_t kMappedIpv4 = 0xFFFF'0000'0000;
constexpr std::uint8_t kCongestionNotification = 0x81;
constexpr std::uint8_t kProbe = 0xC0;
constexpr std::uint8_t kProbeReply = 0xC1;
constexpr std::size_t kUdpBytes = 8;
constexpr std::size_t kBthBytes = 12;
constexpr std::size_t kDethBytes = 8;
constexpr std::size_t kIcrcBytes = 4;

enum ServiceCode : std::uint8_t { kRc, kUc, kRd, kUd };
constexpr std::array<std::string_view, 6> kServices = {"RC", "UC", "RD", "UD", "", "XRC"};

enum Trait : std::uint8_t { kMiddle = 0, kFirst = 1, kLast = 2, kOnly = 3, kTakesReceive = 4 };

struct Operation {
  std::string_view name;
  Kind kind;
  unsigned traits;
  std::size_t header_bytes;  // Between the base transport header and the payload.
};

constexpr std::array<Operation, 24> kOperations = {{
    {"SEND first", Kind::kSend, kFirst | kTakesReceive, 0},
    {"SEND middle", Kind::kSend, kMiddle | kTakesReceive, 0},
    {"SEND last", Kind::kSend, kLast | kTakesReceive, 0},
    {"SEND last with immediate", Kind::kSend, kLast | kTakesReceive, 4},
    {"SEND only", Kind::kSend, kOnly | kTakesReceive, 0},
    {"SEND only with immediate", Kind::kSend, kOnly | kTakesReceive, 4},
    {"WRITE first", Kind::kWrite, kFirst, 16},
    {"WRITE middle", Kind::kWrite, kMiddle, 0},
    {"WRITE last", Kind::kWrite, kLast, 0},
    {"WRITE last with immediate", Kind::kWrite, kLast | kTakesReceive, 4},
    {"WRITE only", Kind::kWrite, kOnly, 16},
    {"WRITE only with immediate", Kind::kWrite, kOnly | kTakesReceive, 20},
    {"READ request", Kind::kRead, kOnly, 16},
    {"READ response first", Kind::kResponse, kFirst, 4},
    {"READ response middle", Kind::kResponse, kMiddle, 0},
    {"READ response last", Kind::kResponse, kLast, 4},
    {"READ response only", Kind::kResponse, kOnly, 4},
    {"acknowledge", Kind::kAck, kOnly, 4},
    {"atomic acknowledge", Kind::kResponse, kOnly, 12},
    {"compare and swap", Kind::kAtomic, kOnly, 28},
    {"fetch and add", Kind::kAtomic, kOnly, 28},
    {"resync", Kind::kUnknown, kOnly, 0},
    {"SEND last with invalidate", Kind::kSend, kLast | kTakesReceive, 4},
    {"SEND only with invalidate", Kind::kSend, kOnly | kTakesReceive, 4},
}};

// Big-endian. Zero if the frame ends first.
template <typename Number>
Number Field(std::span<const std::byte> frame, std::size_t offset,
             std::size_t size = sizeof(Number)) {
  std::uint64_t value = 0;
  if (offset + size <= frame.size()) {
    for (const std::byte next : frame.subspan(offset, size)) {
      value = value << 8 | std::to_integer<std::uint64_t>(next);
    }
  }
  return static_cast<Number>(value);
}

// Empty for any other opcode.
std::string_view SignalName(std::uint32_t opcode) {
  switch (opcode) {
    case kCongestionNotification:
      return "CNP";
    case kProbe:
      return "probe";
    case kProbeReply:
      return "probe reply";
    default:
      return "";
  }
}

Kind KindOfAcknowledgement(std::uint8_t syndrome) {
  switch (syndrome >> 5 & 3) {
    case 0:
      return Kind::kAck;
    case 1:
      return Kind::kRnrNak;
    default:
      return (syndrome & 0x1F) == 0 ? Kind::kSequenceNak : Kind::kErrorNak;
  }
}

void DecodeTransport(std::span<const std::byte> udp, Packet& packet) {
  const auto bth = udp.subspan(kUdpBytes);
  packet.udp_source_port = Field<std::uint16_t>(udp, 0);
  packet.opcode = Field<std::uint8_t>(bth, 0);
  packet.kind = SignalName(packet.opcode).empty() ? Kind::kUnknown : Kind::kSignal;
  packet.qpn = Field<std::uint32_t>(bth, 5, 3);
  packet.psn = Field<std::uint32_t>(bth, 9, 3);
  const int service = packet.opcode >> 5;
  const std::size_t code = packet.opcode & 0x1F;
  if ((service != kRc && service != kUc && service != kUd) || code >= kOperations.size()) {
    return;
  }

  const Operation& operation = kOperations[code];
  packet.kind = operation.kind;
  packet.first = (operation.traits & kFirst) != 0;
  packet.last = (operation.traits & kLast) != 0;
  packet.takes_receive = (operation.traits & kTakesReceive) != 0;
  const std::size_t pad = Field<std::size_t>(bth, 1, 1) >> 4 & 3;
  const std::size_t overhead = kUdpBytes + kBthBytes + (service == kUd ? kDethBytes : 0) +
                               operation.header_bytes + pad + kIcrcBytes;
  packet.payload_bytes =
      static_cast<std::uint32_t>(std::max(Field<std::size_t>(udp, 4, 2), overhead) - overhead);
  if (service == kUd) {
    packet.source_qpn = Field<std::uint32_t>(bth, kBthBytes + 5, 3);
  } else if (packet.kind == Kind::kRead) {
    packet.read_bytes = Field<std::uint32_t>(bth, kBthBytes + 12);
  } else if (packet.kind == Kind::kAck) {
    packet.syndrome = Field<std::uint8_t>(bth, kBthBytes);
    packet.kind = KindOfAcknowledgement(packet.syndrome);
  }
}

void DecodePause(const PauseFrame& pause, Packet& packet) {
  for (int priority = 0; priority < kPriorities; ++priority) {
    if (const auto& quanta = pause.quanta[priority]) {
      (*quanta == 0 ? packet.resumed : packet.paused) |= 1U << priority;
    }
  }
}

// Such as "pause 0, 3; resume 5".
std::string PauseName(const Packet& packet) {
  std::string name;
  for (const auto& [verb, bits] : {std::pair{"pause", packet.paused}, {"resume", packet.resumed}}) {
    std::string lead = fmt::format("{}{} ", name.empty() ? "" : "; ", verb);
    for (int priority = 0; priority < kPriorities; ++priority) {
      if ((bits >> priority & 1) != 0) {
        name += std::exchange(lead, ", ") + std::to_string(priority);
      }
    }
  }
  return name;
}

std::string IpProtocolName(int protocol) {
  switch (protocol) {
    case IPPROTO_ICMP:
      return "ICMP";
    case IPPROTO_TCP:
      return "TCP";
    case IPPROTO_UDP:
      return "UDP";
    case IPPROTO_ICMPV6:
      return "ICMPv6";
    default:
      return fmt::format("IP protocol {}", protocol);
  }
}

std::string NakName(int code) {
  constexpr std::array<std::string_view, 4> kCauses = {
      "sequence error", "invalid request", "remote access error", "remote operation error"};
  return code < std::ssize(kCauses) ? fmt::format("NAK: {}", kCauses[code])
                                    : fmt::format("NAK: code {}", code);
}

}  // namespace

Packet Packet::Decode(std::span<const std::byte> head) {
  Packet packet{.priority = static_cast<std::uint8_t>(PriorityOf(head)),
                .marked = EcnOf(head) == Ecn::kMarked,
                .ether_type = Field<std::uint16_t>(head, 12),
                .destination_mac = Field<std::uint64_t>(head, 0, 6),
                .source_mac = Field<std::uint64_t>(head, 6, 6)};
  if (const auto pause = PauseFrame::Of(head)) {
    DecodePause(*pause, packet);
  }
  std::size_t ip = 14;
  if (packet.ether_type == kVlan) {
    packet.ether_type = Field<std::uint16_t>(head, ip + 2);
    ip += 4;
  }
  std::size_t udp = 0;
  if (packet.ether_type == kIpv4) {
    packet.ip_protocol = Field<std::uint8_t>(head, ip + 9);
    packet.destination_ip_low = kMappedIpv4 | Field<std::uint32_t>(head, ip + 16);
    udp = ip + 4 * (Field<std::size_t>(head, ip, 1) & 0xF);
  } else if (packet.ether_type == kIpv6) {
    packet.ip_protocol = Field<std::uint8_t>(head, ip + 6);
    packet.destination_ip_low = Field<std::uint64_t>(head, ip + 32);
    udp = ip + 40;
  }
  if (packet.ip_protocol == IPPROTO_UDP && udp + kUdpBytes + kBthBytes <= head.size() &&
      Field<std::uint16_t>(head, udp + 2) == kRocev2Port) {
    DecodeTransport(head.subspan(udp), packet);
  }
  return packet;
}

std::string Packet::Label() const {
  if (is_pause()) {
    return PauseName(*this);
  }
  switch (kind) {
    case Kind::kOther:
      return ether_type == kIpv4 || ether_type == kIpv6 ? IpProtocolName(ip_protocol)
                                                        : EtherTypeName(ether_type);
    case Kind::kAck:
      return "ACK";
    case Kind::kRnrNak:
      return "NAK: receiver not ready";
    case Kind::kSequenceNak:
    case Kind::kErrorNak:
      return NakName(syndrome & 0x1F);
    default:
      return opcode < kOperations.size() ? std::string(kOperations[opcode].name)
                                         : OpcodeName(opcode);
  }
}

std::string OpcodeName(std::uint32_t opcode) {
  if (const std::string_view signal = SignalName(opcode); !signal.empty()) {
    return std::string(signal);
  }
  const std::size_t service = opcode >> 5;
  const std::size_t operation = opcode & 0x1F;
  if (service >= kServices.size() || kServices[service].empty() ||
      operation >= kOperations.size()) {
    return fmt::format("opcode {:#04x}", opcode);
  }
  return fmt::format("{} {}", kServices[service], kOperations[operation].name);
}

std::string EtherTypeName(std::uint32_t ether_type) {
  switch (ether_type) {
    case 0x0806:
      return "ARP";
    case 0x8808:
      return "pause";
    case 0x88CC:
      return "LLDP";
    case 0x8915:
      return "RoCE v1";
    default:
      return fmt::format("EtherType {:#06x}", ether_type);
  }
}

}  // namespace skerry::sim::timeline
