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

enum class Opcode {
  kSend,
  kSendWithImmediate,
  kWrite,
  kWriteWithImmediate,
  kRead,
  // In completions only: what a receive took.
  kReceive,                    // A SEND, with or without immediate data; or the receive failed.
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

// The memory that `local` names belongs to the NIC until this request or a later one completes.
struct SendRequest {
  std::uint64_t id = 0;  // Comes back in the completion.
  Opcode opcode = Opcode::kSend;
  SgeList local{};  // What is sent, or where a READ lands.
  // Instead of `local`: any memory, copied during the post. Not for a READ.
  std::span<const std::byte> inline_data{};
  RemoteAddress remote{};  // For a WRITE or READ.
  std::uint32_t immediate = 0;
  // An unsignalled request completes only if it fails, and keeps its place in the queue until a
  // later completion has been polled.
  bool signalled = true;
  bool fence = false;  // Waits until the data of earlier READs has landed.
  bool solicited = false;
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
  kQueueFull,      // Poll for completions, and try again.
  kWrongState,     // See QpState. A closed queue pair takes nothing.
  kTooManySges,    // More than the queue pair's capacity.
  kInlineTooLong,  // The same.
  kBadInline,      // Inline data in a READ, or together with SGEs.
  kMessageTooLong,
  kBadOpcode,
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
  kLocalLengthError = 1,      // The message does not fit its scatter-gather list.
  kLocalOperationError = 2,   // Such as a READ where max_reads_out is 0.
  kLocalProtectionError = 4,  // A local key does not allow the access.
  kFlushed = 5,               // The queue pair was in the error state.
  kBadResponse = 7,           // The peer answered with the wrong opcode or length.
  kLocalAccessError = 8,      // The key of an incoming WRITE with immediate data does not allow it.
  kRemoteInvalidRequest = 9,  // Such as a SEND too long for the peer's receive.
  kRemoteAccessError = 10,    // The remote key does not allow the access.
  kRemoteOperationError = 11,  // The peer failed through no fault of the request.
  kRetryExceeded = 12,         // The peer did not answer.
  kRnrRetryExceeded = 13,      // The peer had no receive posted.
};

struct Completion {
  std::uint64_t id = 0;  // Of the request.
  CompletionStatus status = CompletionStatus::kSuccess;
  Opcode opcode = Opcode::kSend;
  std::uint32_t length = 0;                  // Bytes in the message, on success.
  std::optional<std::uint32_t> immediate{};  // Of a message that was received with one.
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
