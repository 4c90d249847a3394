#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

// What a daemon shares with its clients, besides their rings. Both start as zeros.
namespace skerry::remote {

// One for each client, in place of its page of doorbell registers. The client can write all of it,
// so the daemon keeps its own count and believes nothing here.
struct DoorbellPage {
  static constexpr std::uint32_t kEntries = 8192;

  // A WorkNote is two entries, whose words are the low and the high half of its id. The first kind
  // has the target in its low bits, and the second the queue and the index.
  static constexpr std::uint32_t kNoteBegins = 1U << 31;
  static constexpr std::uint32_t kNoteEnds = 1U << 30;
  static constexpr int kNoteQueueShift = 16;

  struct Entry {
    std::uint32_t kind;  // An abi::Doorbell, or half a note.
    std::uint32_t word;
  };

  alignas(64) std::atomic<std::uint32_t> rung;   // Counts the client's entries.
  alignas(64) std::atomic<std::uint32_t> taken;  // Counts those that the daemon has passed on.

  // The daemon sets it, and then looks at `rung` a last time. The client moves `rung`, and then
  // looks here. So one of them sees the other, and no wake-up is lost.
  alignas(64) std::atomic<std::uint32_t> daemon_sleeps;
  std::atomic<std::uint32_t> dismissed;    // The daemon serves this client no more.
  std::atomic<std::uint32_t> wants_notes;  // Set before the client gets the page.

  alignas(64) std::array<std::atomic<Entry>, kEntries> entries;

  static_assert(std::atomic<Entry>::is_always_lock_free);
};

// One for the daemon, which clients can only read. It tells them without a system call whether the
// daemon lives: that holds a robust lock, and the kernel strikes a dead owner from the lock's word.
struct LifePage {
  pthread_mutex_t lock;
  // Why it stopped serving, if a NIC failed. Written before the lock is given up, and ends in zero.
  std::array<char, 256> last_words;

  bool alive() const {
    return (__atomic_load_n(&lock.__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_TID_MASK) != 0;
  }
};

}  // namespace skerry::remote
