#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <type_traits>

#include "driver/result.h"
#include "driver/types.h"

namespace skerry {

class AddressHandle;

// A datagram lands this far into its receive. Its IP header ends there: 40 bytes of IPv6, or 20 of
// IPv4.
inline constexpr std::uint32_t kGrhBytes = 40;

enum class Opcode {
  kSend,
  kSendWithImmediate,
  kWrite,
  kWriteWithImmediate,
  kRead,
  // The 64 bits that were at `remote`, which is 8-byte aligned, land in the first 8 bytes of
  // `local`, which is one SGE.
  kCompareSwap,
  kFetchAdd,
  kSendWithInvalidate,
  // These two wait until all before them have been acknowledged, and send nothing.
  kBind,
  kInvalidate,
  // On a raw queue pair: nothing behind it leaves before Device::ReadClock reaches `time`.
  kWait,
  // In completions only: what a receive took.
  kReceive,                    // A SEND of any kind; or the receive failed.
  kReceiveWriteWithImmediate,  // Its buffers are untouched.
};

// Nothing, one SGE held by value, or a view of an array or vector that lasts until the post
// returns.
class SgeList {
 public:
  constexpr SgeList() = default;
  constexpr SgeList(const Sge& only) : only_(only), size_(1) {}  // NOLINT
  template <typename Range>
  requires std::is_convertible_v<const Range&, std::span<const Sge>>
  constexpr SgeList(const Range& range)  // NOLINT
      : many_(std::span<const Sge>(range).data()), size_(std::span<const Sge>(range).size()) {}

  constexpr std::span<const Sge> view() const { return {many_ != nullptr ? many_ : &only_, size_}; }

 private:
  Sge only_{};
  const Sge* many_ = nullptr;
  std::size_t size_ = 0;
};

// Where a datagram goes.
struct Destination {
  const AddressHandle* address = nullptr;  // Read during the post only.
  QpNumber qpn{};
  std::uint32_t qkey = 0;  // If its top bit is set, the sending queue pair's own is sent.
};

// What a peer may do through a memory window.
struct WindowOptions {
  bool remote_write = false;  // Needs a region with local_write, as remote_atomic does.
  bool remote_read = false;
  bool remote_atomic = false;
  bool zero_based = false;  // The peer calls its first byte 0. Only for WindowType::k2.
};

// What a window is bound to. MemoryWindow::NextBinding makes one.
struct Binding {
  RemoteKey key{};  // The window's from now on: only the low 8 bits differ from its earlier keys.
  LocalKey region{};
  std::uint64_t address = 0;  // As the region counts.
  std::uint64_t length = 0;   // 0 unbinds a window of WindowType::k1.
  WindowOptions options{};

  // For the peer.
  constexpr RemoteBuffer remote() const { return {options.zero_based ? 0 : address, length, key}; }
};

// The memory that `local` names belongs to the NIC until this request or a later one completes.
struct SendRequest {
  std::uint64_t id = 0;  // Comes back in the completion.
  Opcode opcode = Opcode::kSend;
  SgeList local{};  // What is sent, or where a READ lands.
  // Instead of `local`: any memory, copied during the post. Only for a SEND or WRITE.
  std::span<const std::byte> inline_data{};
  RemoteAddress remote{};  // For a WRITE, READ or atomic.
  std::uint32_t immediate = 0;
  std::uint64_t compare = 0;      // For kCompareSwap.
  std::uint64_t swap_or_add = 0;  // For both atomics.
  RemoteKey invalidate{};  // A window of WindowType::k2: the peer's, or for kInvalidate ours.
  Binding binding{};       // For kBind.
  Destination to{};        // On a queue pair of Service::kDatagram.
  // An unsignalled request completes only if it fails, and keeps its place in the queue until a
  // later completion has been polled.
  bool signalled = true;
  bool fence = false;  // Waits until the data of earlier READs and atomics has landed.
  bool solicited = false;
  // Of a frame: the NIC fills in its IPv4 checksum, and that of UDP or TCP.
  bool checksums = false;
  std::chrono::nanoseconds time{};  // For kWait. One that has passed holds nothing.
};

struct ReceiveRequest {
  std::uint64_t id = 0;
  SgeList local{};
};

// Three, seven or eight 64-bit words, such as the arguments of a remote call. It travels as an
// inline SEND of 64 bytes: eight little-endian words, the unused ones zero.
class ParameterMessage {
 public:
  static constexpr std::size_t kBytes = 64;

  // As in ParameterMessage({1, 2, 3}).
  template <std::size_t Count>
  requires(Count == 3 || Count == 7 || Count == 8) explicit ParameterMessage(
      const std::uint64_t (&words)[Count])  // NOLINT(*-avoid-c-arrays)
      : ParameterMessage(std::span<const std::uint64_t>(words)) {}

  // Fails with kInvalidArgument for another number of words.
  static Result<ParameterMessage> FromWords(std::span<const std::uint64_t> words);
  // Reads one that was received. Fails with kInvalidArgument for another size than kBytes.
  static Result<ParameterMessage> FromBytes(std::span<const std::byte> bytes);

  std::array<std::uint64_t, 8> words() const;
  // To put the message in a chain, make this a SEND's `inline_data`.
  std::span<const std::byte> bytes() const { return bytes_; }

  bool operator==(const ParameterMessage&) const = default;

 private:
  explicit ParameterMessage(std::span<const std::uint64_t> words);

  std::array<std::byte, kBytes> bytes_{};
};

enum class PostStatus {
  kOk,
  kQueueFull,        // Poll for completions, and try again.
  kWrongState,       // See QpState. A closed queue pair takes nothing.
  kTooManySges,      // More than the queue pair's capacity.
  kInlineTooLong,    // The same.
  kBadInline,        // Inline data in other than a SEND or WRITE, or together with SGEs.
  kMessageTooLong,   // Over 2 GiB, or a datagram or a frame over the MTU.
  kBadOpcode,        // Not one of this queue's service.
  kMessageTooShort,  // An atomic without an SGE of 8 bytes, or a frame without its header.
  kBadDestination,   // A datagram without an address handle, or with a QP number over 24 bits.
  kSharedReceives,   // The queue pair takes its receives from a SharedReceiveQueue.
  kDeviceFailure,
};

// The requests before the failing one were posted, and those after it were not.
struct [[nodiscard]] PostResult {
  PostStatus status = PostStatus::kOk;
  std::size_t posted = 0;       // On failure, also the failing request's place in the chain.
  std::uint64_t failed_id = 0;  // That request's id.

  bool ok() const { return status == PostStatus::kOk; }
  explicit operator bool() const { return ok(); }

  // With these two, it stands wherever a Result<void> does.
  Error error() const;
  void value() const {
    if (!ok()) {
      Result<void>(error()).value();
    }
  }
};

// Numbered as in verbs.
enum class CompletionStatus {
  kSuccess = 0,
  kLocalLengthError = 1,       // The message does not fit its scatter-gather list.
  kLocalOperationError = 2,    // Such as a READ where max_reads_out is 0.
  kLocalProtectionError = 4,   // A local key does not allow the access.
  kFlushed = 5,                // The queue pair was in the error state.
  kBindError = 6,              // The window or the region does not allow the bind.
  kBadResponse = 7,            // The peer answered with the wrong opcode or length.
  kLocalAccessError = 8,       // The key of an incoming message that took a receive is wrong.
  kRemoteInvalidRequest = 9,   // Such as a SEND too long for the peer's receive.
  kRemoteAccessError = 10,     // The remote key does not allow the access.
  kRemoteOperationError = 11,  // The peer failed through no fault of the request.
  kRetryExceeded = 12,         // The peer did not answer.
  kRnrRetryExceeded = 13,      // The peer had no receive posted.
};

// Where a received datagram came from. The sender's IP address is in the receive's first kGrhBytes.
struct DatagramSource {
  QpNumber qpn{};
  std::uint32_t local_address = 0;  // The entry of Device::addresses that it was sent to.
  std::uint32_t vlan = 0;           // Of that entry, as is the IP version.
  bool ipv4 = false;
};

struct Completion {
  std::uint64_t id = 0;  // Of the request.
  CompletionStatus status = CompletionStatus::kSuccess;
  Opcode opcode = Opcode::kSend;
  std::uint32_t length = 0;                  // Bytes on success, with a datagram's kGrhBytes.
  std::optional<std::uint32_t> immediate{};  // Of a message that was received with one.
  std::optional<RemoteKey> invalidated{};    // By a SEND with invalidate that was received.
  std::optional<DatagramSource> source{};    // Of a datagram that was received.
  bool solicited = false;
  QpNumber qpn{};
  ObjectId queue_pair{};
  std::chrono::nanoseconds timestamp{};  // On the clock of Device::ReadClock.

  bool ok() const { return status == CompletionStatus::kSuccess; }
};

const char* ToString(Opcode opcode);
const char* ToString(PostStatus status);
const char* ToString(CompletionStatus status);
std::ostream& operator<<(std::ostream& out, Opcode opcode);
std::ostream& operator<<(std::ostream& out, PostStatus status);
std::ostream& operator<<(std::ostream& out, CompletionStatus status);
std::ostream& operator<<(std::ostream& out, const PostResult& result);
std::ostream& operator<<(std::ostream& out, const Completion& completion);

}  // namespace skerry
