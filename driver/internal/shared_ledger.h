#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

namespace skerry::internal {

// The slots of a shared receive queue. One thread takes them, and the pollers of any number of
// completion queues give them back in any order, all without a lock.
class SharedLedger {
 public:
  struct Slot {
    std::uint64_t id = 0;
    std::atomic<bool> posted{false};
    Slot* next = nullptr;  // Its holder's, while it is not posted.
    SharedLedger* ledger = nullptr;
  };

  explicit SharedLedger(std::uint32_t depth) : slots_(depth), room_(depth) {
    Slot** link = &spare_;
    for (Slot& slot : slots_) {
      slot.ledger = this;
      *std::exchange(link, &slot.next) = &slot;
    }
  }

  std::uint32_t room() const { return room_.load(std::memory_order_acquire); }

  // Needs room. Gives the slot's number.
  std::uint16_t Take(std::uint64_t id) {
    if (spare_ == nullptr) {
      spare_ = freed_.exchange(nullptr, std::memory_order_acquire);
    }
    Slot& slot = *std::exchange(spare_, spare_->next);
    room_.fetch_sub(1, std::memory_order_relaxed);
    slot.id = id;
    slot.posted.store(true, std::memory_order_release);
    return static_cast<std::uint16_t>(&slot - slots_.data());
  }

  // Null unless that slot is posted. Otherwise the caller holds it, until it frees it.
  Slot* Retire(std::uint32_t number) {
    const bool posted =
        number < slots_.size() && slots_[number].posted.exchange(false, std::memory_order_acquire);
    return posted ? &slots_[number] : nullptr;
  }

  // Frees a list of retired slots, of any ledgers.
  static void Free(Slot* first) {
    while (first != nullptr) {
      Slot& slot = *std::exchange(first, first->next);
      SharedLedger& ledger = *slot.ledger;
      slot.next = ledger.freed_.load(std::memory_order_relaxed);
      while (!ledger.freed_.compare_exchange_weak(slot.next, &slot, std::memory_order_release,
                                                  std::memory_order_relaxed)) {
      }
      ledger.room_.fetch_add(1, std::memory_order_release);
    }
  }

 private:
  std::vector<Slot> slots_;
  Slot* spare_ = nullptr;  // The posting thread's.
  std::atomic<Slot*> freed_{nullptr};
  std::atomic<std::uint32_t> room_;
};

}  // namespace skerry::internal
