// RoCEv2 as tests see it. It shares nothing with the engine, so each checks the other.

#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <vector>

#include "driver/address.h"
#include "driver/types.h"
#include "driver/work.h"

namespace skerry::cosim {

using Bytes = std::vector<std::byte>;

// PSNs wrap at 24 bits.
constexpr Psn operator+(Psn psn, std::int64_t steps) {
  return Psn{static_cast<std::uint32_t>((Raw(psn) + steps) & 0xFF'FFFF)};
}

// The top three bits of an opcode. Any others may be cast to it.
enum WireService : std::uint8_t { kRc = 0x00, kUc = 0x20, kUd = 0x60 };

// The low five bits. Any others may be cast to it.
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
  kSendLastInvalidate = 0x16,
  kSendOnlyInvalidate,
};

bool HasReth(WireOpcode opcode);
bool HasAeth(WireOpcode opcode);
bool HasImmediate(WireOpcode opcode);
bool HasIeth(WireOpcode opcode);
bool HasAtomicEth(WireOpcode opcode);

inline constexpr std::uint8_t kAckWithoutCredits = 0x1F;
inline constexpr std::uint8_t kRnrNak = 0x20;  // Plus the timer code.
inline constexpr std::uint8_t kSequenceNak = 0x60;
inline constexpr std::uint8_t kInvalidRequestNak = 0x61;
inline constexpr std::uint8_t kAccessNak = 0x62;
inline constexpr std::uint8_t kOperationalNak = 0x63;

struct Route {
  std::array<std::uint8_t, 6> source_mac{};
  std::array<std::uint8_t, 6> destination_mac{};
  std::optional<std::uint16_t> vlan{};  // The id in its tag, if it has one.
  std::uint8_t vlan_priority = 0;
  IpAddress source_ip{};  // Decides the IP version.
  IpAddress destination_ip{};
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 64;
  std::uint16_t ip_id = 0;
  std::uint32_t flow_label = 0;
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
  std::uint32_t rkey = 0;  // Also the key that a SEND invalidates.
  std::uint32_t length = 0;
  std::uint32_t immediate = 0;
  std::uint8_t syndrome = 0;
  std::uint32_t msn = 0;
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;
  std::uint64_t original = 0;  // What an atomic found.
  WireService service = kRc;
  std::uint32_t qkey = 0;
  std::uint32_t source_qpn = 0;
  Bytes payload{};  // Without the pad.
  Route route{};

  // Set on packets that were seen on the wire.
  std::uint8_t pad = 0;
  std::chrono::nanoseconds time{};
  bool lost = false;

  bool is_read_response() const { return opcode >= kReadFirst && opcode <= kReadOnly; }
  bool is_atomic_response() const { return opcode == kAtomicAcknowledge; }
  bool is_request() const { return opcode < kReadFirst || opcode > kAtomicAcknowledge; }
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
  RemoteAddress remote{};  // Its key is also the one that a SEND invalidates.
  std::uint32_t immediate = 0;
  bool solicited = false;
  WireService service = kRc;
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;
};

std::uint32_t PsnsOf(std::size_t length, Mtu mtu);
// The request packets of a message. Only the last of a reliable one asks for an acknowledgement.
Packets Requests(const Message& message);
Packets ReadResponses(std::span<const std::byte> data, Psn psn, Mtu mtu);

std::ostream& operator<<(std::ostream& out, WireOpcode opcode);
std::ostream& operator<<(std::ostream& out, const Packet& packet);

}  // namespace skerry::cosim
