#include "tests/support/packet.h"

#include <algorithm>
#include <ostream>

namespace skerry::cosim {
namespace {

struct Sequence {
  WireOpcode first, middle, last, only;
};

Sequence SequenceOf(Opcode opcode) {
  switch (opcode) {
    case Opcode::kSendWithImmediate:
      return {kSendFirst, kSendMiddle, kSendLastImmediate, kSendOnlyImmediate};
    case Opcode::kSendWithInvalidate:
      return {kSendFirst, kSendMiddle, kSendLastInvalidate, kSendOnlyInvalidate};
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

bool HasIeth(WireOpcode opcode) {
  return opcode == kSendLastInvalidate || opcode == kSendOnlyInvalidate;
}

bool HasAtomicEth(WireOpcode opcode) { return opcode == kCompareSwap || opcode == kFetchAdd; }

std::uint32_t PsnsOf(std::size_t length, Mtu mtu) {
  return std::max<std::size_t>(1, (length + Raw(mtu) - 1) / Raw(mtu));
}

Packets Requests(const Message& message) {
  if (message.opcode == Opcode::kCompareSwap || message.opcode == Opcode::kFetchAdd) {
    const bool swaps = message.opcode == Opcode::kCompareSwap;
    return {{.opcode = swaps ? kCompareSwap : kFetchAdd,
             .psn = message.psn,
             .ack_request = true,
             .address = message.remote.address,
             .rkey = Raw(message.remote.key),
             .swap_or_add = message.swap_or_add,
             .compare = swaps ? message.compare : 0}};
  }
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
  last.ack_request = message.service == kRc;
  last.solicited = message.solicited;
  last.immediate = HasImmediate(last.opcode) ? message.immediate : 0;
  if (HasIeth(last.opcode)) {
    last.rkey = Raw(message.remote.key);
  }
  for (Packet& packet : packets) {
    packet.service = message.service;
  }
  return packets;
}

Packets ReadResponses(std::span<const std::byte> data, Psn psn, Mtu mtu) {
  return Segment(data, psn, mtu, {kReadFirst, kReadMiddle, kReadLast, kReadOnly});
}

std::ostream& operator<<(std::ostream& out, WireOpcode opcode) {
  static constexpr std::array kNames = {
      "SendFirst",   "SendMiddle",         "SendLast",           "SendLastImmediate",
      "SendOnly",    "SendOnlyImmediate",  "WriteFirst",         "WriteMiddle",
      "WriteLast",   "WriteLastImmediate", "WriteOnly",          "WriteOnlyImmediate",
      "ReadRequest", "ReadFirst",          "ReadMiddle",         "ReadLast",
      "ReadOnly",    "Acknowledge",        "AtomicAcknowledge",  "CompareSwap",
      "FetchAdd",    "Reserved",           "SendLastInvalidate", "SendOnlyInvalidate"};
  const auto code = static_cast<std::size_t>(opcode);
  return code < kNames.size() ? out << kNames[code] : out << "Opcode" << code;
}

std::ostream& operator<<(std::ostream& out, const Packet& packet) {
  out << (packet.service == kUc ? "UC " : packet.service == kUd ? "UD " : "");
  out << packet.opcode << std::hex << " qp 0x" << packet.route.qpn << " psn 0x" << Raw(packet.psn);
  if (HasReth(packet.opcode)) {
    out << " va 0x" << packet.address << " rkey 0x" << packet.rkey << " length " << std::dec
        << packet.length << std::hex;
  }
  if (packet.service == kUd) {
    out << " qkey 0x" << packet.qkey << " from qp 0x" << packet.source_qpn;
  }
  if (HasAtomicEth(packet.opcode)) {
    out << " va 0x" << packet.address << " rkey 0x" << packet.rkey << " operand 0x"
        << packet.swap_or_add << " compare 0x" << packet.compare;
  }
  if (HasIeth(packet.opcode)) {
    out << " invalidates 0x" << packet.rkey;
  }
  if (packet.is_atomic_response()) {
    out << " found 0x" << packet.original;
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
