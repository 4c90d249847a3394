#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "driver/queue_pair.h"
#include "sw/onesided/layout.h"

namespace skerry::onesided {

// Each counts from 0.
using Rank = std::uint32_t;
using WindowId = std::uint32_t;
using QueueId = std::uint32_t;

// The most in a notice or a queue's entry, and in a put from memory outside the windows.
inline constexpr std::size_t kMaxDataBytes = 64;

struct GroupOptions {
  // These three are the same at every rank.
  std::uint32_t windows = 64;
  std::uint32_t queues = 4;
  // What one sender may have waiting in each queue of a target, and among its target completions.
  std::uint32_t queue_depth = 32;
  // Work requests on their way to one rank. Beyond that, starting an operation waits.
  std::uint32_t send_depth = 256;
  // A rank that completes nothing for so long is lost. A full queue is waited for as long.
  std::chrono::nanoseconds timeout = std::chrono::seconds{30};
  // Each pair of ranks lowers the MTU and `max_reads_out` to what both can do.
  ConnectionOptions connection{.min_rnr_timer = 1};
};

// What the other ranks need to know of one, in bytes that mean the same on every machine.
using Description = std::vector<std::byte>;

// This rank's end of a put or get: memory inside one of its windows. A contiguous layout takes all
// of it.
template <typename Byte>
struct Local {
  template <std::convertible_to<std::span<Byte>> Bytes>
  Local(Bytes&& bytes, const Layout& arrangement = {})  // NOLINT
      : memory(bytes), layout(arrangement) {}

  std::span<Byte> memory;
  Layout layout;
};

// The target's end. A contiguous layout takes as many bytes as the local end has.
struct Remote {
  Rank rank = 0;
  WindowId window = 0;
  std::uint64_t offset = 0;
  Layout layout{};
};

// Asks for a TargetCompletion with these bytes, of which there may be none. They are copied.
using Notice = std::optional<std::span<const std::byte>>;

// Up to kMaxDataBytes, held by value.
class Data {
 public:
  Data() = default;
  explicit Data(std::span<const std::byte> bytes) : size_(std::min(bytes.size(), kMaxDataBytes)) {
    std::ranges::copy(bytes.first(size_), bytes_.begin());
  }

  std::span<const std::byte> bytes() const { return std::span(bytes_).first(size_); }

 private:
  std::array<std::byte, kMaxDataBytes> bytes_{};
  std::size_t size_ = 0;
};

enum class Operation { kPut, kGet };

// Tells a target that a put's bytes are in its window, or that a get's have been read from it.
struct TargetCompletion {
  Operation operation = Operation::kPut;
  Rank initiator = 0;
  WindowId window = 0;
  std::uint64_t offset = 0;  // Remote::offset.
  std::uint64_t size = 0;    // Of all the pieces together.
  Data data{};
};

struct QueueEntry {
  Rank sender = 0;
  Data data{};
};

// A put or get that has been started. It owns nothing, so it may be copied, dropped or waited for
// again. One that was made empty is complete.
class Request {
 public:
  Request() = default;

 private:
  friend class Group;

  Request(Rank rank, std::uint64_t ticket) : rank_(rank), ticket_(ticket) {}

  Rank rank_ = 0;
  std::uint64_t ticket_ = 0;
};

}  // namespace skerry::onesided
