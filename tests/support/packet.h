// RoCEv2 over IPv4 as tests see it. It shares nothing with the engine, so each checks the other.

#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <vector>

#include "driver/result.h"
#include "driver/types.h"
#include "driver/work.h"

namespace skerry::cosim {

using Bytes = std::vector<std::byte>;

// PSNs wrap at 24 bits.
constexpr Psn operator+(Psn psn, std::int64_t steps) {
  return Psn{static_cast<std::uint32_t>((Raw(psn) + steps) & 0xFF'FFFF)};
}

// The reliable connection service. Any other byte may be cast to it.
enum WireOpcode : std::uint8_t {
  kSendFirst,
  kSendMiddle,
  kSendLast,
  kSendLastImmediate,
  kSendOnly,
  kSendOnlyImmediate,
  kWriteFirst,
  kWriteMiddle,
  kWriteLast,
  kWriteLastImmediate,
  kWriteOnly,
  kWriteOnlyImmediate,
  kReadRequest,
  kReadFirst,
  kReadMiddle,
  kReadLast,
  kReadOnly,
  kAcknowledge,
  kAtomicAcknowledge,
  kCompareSwap,
  kFetchAdd,
};

bool HasReth(WireOpcode opcode);
bool HasAeth(WireOpcode opcode);
bool HasImmediate(WireOpcode opcode);

inline constexpr std::uint8_t kAckWithoutCredits = 0x1F;
inline constexpr std::uint8_t kRnrNak = 0x20;  // Plus the timer code.
inline constexpr std::uint8_t kSequenceNak = 0x60;
inline constexpr std::uint8_t kInvalidRequestNak = 0x61;
inline constexpr std::uint8_t kAccessNak = 0x62;
inline constexpr std::uint8_t kOperationalNak = 0x63;

struct Route {
  std::array<std::uint8_t, 6> source_mac{};
  std::array<std::uint8_t, 6> destination_mac{};
  std::array<std::uint8_t, 4> source_ip{};
  std::array<std::uint8_t, 4> destination_ip{};
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 64;
  std::uint16_t ip_id = 0;
  std::uint16_t source_port = 0xC000;
  std::uint32_t qpn = 0;
};

// Fields of headers that the opcode lacks are zero when decoded, and ignored when encoded.
struct Packet {
  WireOpcode opcode = kSendOnly;
  Psn psn{};
  bool ack_request = false;
  bool solicited = false;
  bool migration_request = false;
  std::uint16_t pkey = 0xFFFF;
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t length = 0;
  std::uint32_t immediate = 0;
  std::uint8_t syndrome = 0;
  std::uint32_t msn = 0;
  Bytes payload{};  // Without the pad.
  Route route{};

  // Set on packets that were seen on the wire.
  std::uint8_t pad = 0;
  std::chrono::nanoseconds time{};
  bool lost = false;

  bool is_read_response() const { return opcode >= kReadFirst && opcode <= kReadOnly; }
  bool is_request() const { return !is_read_response() && opcode != kAcknowledge; }
  bool is_ack() const { return opcode == kAcknowledge && syndrome < kRnrNak; }
  bool is_nak() const { return opcode == kAcknowledge && syndrome >= kRnrNak; }
};

using Packets = std::vector<Packet>;

// A work request as the protocol sees it.
struct Message {
  Opcode opcode = Opcode::kSend;
  std::span<const std::byte> data{};
  Psn psn{};
  Mtu mtu = Mtu::k1024;
  RemoteAddress remote{};
  std::uint32_t immediate = 0;
  bool solicited = false;
};

std::uint32_t PsnsOf(std::size_t length, Mtu mtu);
// The request packets of a message. Only the last asks for an acknowledgement.
Packets Requests(const Message& message);
Packets ReadResponses(std::span<const std::byte> data, Psn psn, Mtu mtu);

// Byte offsets in a frame.
inline constexpr std::size_t kIpOffset = 14;
inline constexpr std::size_t kUdpOffset = 34;
inline constexpr std::size_t kBthOffset = 42;

// An Ethernet frame without an FCS.
Bytes Encode(const Packet& packet);

// Fails, naming the field, unless every length, the IP checksum and the ICRC are right.
Result<Packet> Decode(std::span<const std::byte> frame);

// For frames that a test has altered. SealIcrc takes the frame's last four bytes for the ICRC.
void SealLengths(std::span<std::byte> frame);
void SealIpChecksum(std::span<std::byte> frame);
void SealIcrc(std::span<std::byte> frame);

std::ostream& operator<<(std::ostream& out, WireOpcode opcode);
std::ostream& operator<<(std::ostream& out, const Packet& packet);

}  // namespace skerry::cosim
