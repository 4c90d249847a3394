#pragma once

#include <cstdint>
#include <iosfwd>

namespace skerry {

// Numbers that must not be mixed up. Make one with braces, as in Psn{7}, and take it apart with
// Raw.
enum class QpNumber : std::uint32_t {};  // 24 bits.
enum class Psn : std::uint32_t {};       // 24 bits.
enum class LocalKey : std::uint32_t {};
enum class RemoteKey : std::uint32_t {};
// Names a queue pair or other queue. No two in a process ever share one, and none has 0.
enum class ObjectId : std::uint64_t {};

constexpr std::uint32_t Raw(QpNumber number) { return static_cast<std::uint32_t>(number); }
constexpr std::uint32_t Raw(Psn psn) { return static_cast<std::uint32_t>(psn); }
constexpr std::uint32_t Raw(LocalKey key) { return static_cast<std::uint32_t>(key); }
constexpr std::uint32_t Raw(RemoteKey key) { return static_cast<std::uint32_t>(key); }
constexpr std::uint64_t Raw(ObjectId id) { return static_cast<std::uint64_t>(id); }

// What a datagram to a multicast group names as its peer.
inline constexpr QpNumber kMulticastQpn{0xFF'FFFF};

// A rate is a share of the link, of which this is all.
inline constexpr std::uint32_t kFullRate = 1U << 20;

// Where a device keeps its congestion control algorithms. Users load theirs into slots 0 to 7.
inline constexpr std::uint32_t kUserSlots = 8;
inline constexpr std::uint32_t kBuiltInSlot = 15;  // DCQCN.
inline constexpr std::uint32_t kNoSlot = 255;      // No algorithm at all.

// Payload bytes in a full packet. The value is that number.
enum class Mtu : std::uint32_t { k256 = 256, k512 = 512, k1024 = 1024, k2048 = 2048, k4096 = 4096 };

constexpr std::uint32_t Raw(Mtu mtu) { return static_cast<std::uint32_t>(mtu); }

enum class Service {
  kReliable,    // A connection that takes every opcode, and resends what is lost.
  kUnreliable,  // A connection without READs, atomics and SENDs with invalidate. Nothing is resent.
  kDatagram,    // SENDs of one packet, each to a Destination of its own.
  kRaw,         // Whole Ethernet frames, without FCS. It receives what is steered to it.
};

enum class QpState {
  kReset,           // Takes no work and ignores packets.
  kInit,            // Takes receives.
  kReadyToReceive,  // Also answers its peer.
  kReadyToSend,     // Also takes sends.
  kError,           // Takes any work, and completes it as kFlushed.
  kDraining,        // Finishes the sends that it has begun. Others wait for kReadyToSend.
};

// A scatter-gather entry: a piece of a local memory region. MemoryRegion::Slice makes one.
struct Sge {
  std::uint64_t address = 0;  // As the region counts: see MemoryOptions::virtual_address.
  std::uint32_t length = 0;
  LocalKey key{};

  bool operator==(const Sge&) const = default;
};

// A place in a peer's memory region.
struct RemoteAddress {
  std::uint64_t address = 0;
  RemoteKey key{};

  bool operator==(const RemoteAddress&) const = default;
};

// What a peer needs to know of a memory region. MemoryRegion::remote makes one.
struct RemoteBuffer {
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  RemoteKey key{};

  // The peer's NIC checks the bounds.
  constexpr RemoteAddress At(std::uint64_t offset) const { return {address + offset, key}; }

  bool operator==(const RemoteBuffer&) const = default;
};

std::ostream& operator<<(std::ostream& out, QpNumber number);
std::ostream& operator<<(std::ostream& out, Psn psn);
std::ostream& operator<<(std::ostream& out, LocalKey key);
std::ostream& operator<<(std::ostream& out, RemoteKey key);
std::ostream& operator<<(std::ostream& out, ObjectId id);
std::ostream& operator<<(std::ostream& out, Mtu mtu);
std::ostream& operator<<(std::ostream& out, QpState state);
std::ostream& operator<<(std::ostream& out, Service service);

const char* ToString(QpState state);
const char* ToString(Service service);

}  // namespace skerry
