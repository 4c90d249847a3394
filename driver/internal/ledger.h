#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>

#include "driver/types.h"
#include "driver/work.h"

namespace skerry::internal {

// The outstanding requests of one send or receive queue, oldest first: what a completion does not
// say about them. The posting thread appends and the polling thread retires, without a lock.
class Ledger {
 public:
  // No initialisers, so that making a deep ledger touches none of its memory.
  struct Entry {
    std::uint64_t id;
    Opcode opcode;
    std::uint16_t ring_index;
  };

  explicit Ledger(std::uint32_t depth)
      : depth_(depth),
        mask_(std::bit_ceil(depth) - 1),
        entries_(std::make_unique_for_overwrite<Entry[]>(mask_ + 1)) {}

  std::uint32_t room() const {
    return depth_ -
           (appended_.load(std::memory_order_relaxed) - freed_.load(std::memory_order_acquire));
  }

  bool empty() const { return room() == depth_; }

  // Needs room.
  void Append(const Entry& entry) {
    const std::uint32_t count = appended_.load(std::memory_order_relaxed);
    entries_[count & mask_] = entry;
    appended_.store(count + 1, std::memory_order_release);
  }

  // Retires the request at `ring_index` and the unsignalled ones before it. If there is no such
  // request, nothing changes.
  std::optional<Entry> Retire(std::uint32_t ring_index) {
    const std::uint32_t end = appended_.load(std::memory_order_acquire);
    for (std::uint32_t count = retired_; count != end; ++count) {
      if (entries_[count & mask_].ring_index == ring_index) {
        retired_ = count + 1;
        return entries_[count & mask_];
      }
    }
    return std::nullopt;
  }

  // For the polling thread: whether FreeRetired has something to do.
  bool holds_retired() const { return retired_ != freed_.load(std::memory_order_relaxed); }
  // Turns retired requests into room.
  void FreeRetired() { freed_.store(retired_, std::memory_order_release); }

  // Only while nobody posts or polls.
  void Clear() {
    retired_ = appended_.load();
    FreeRetired();
  }

 private:
  const std::uint32_t depth_;
  const std::uint32_t mask_;
  const std::unique_ptr<Entry[]> entries_;
  std::atomic<std::uint32_t> appended_{0};
  std::uint32_t retired_ = 0;
  std::atomic<std::uint32_t> freed_{0};
};

}  // namespace skerry::internal
