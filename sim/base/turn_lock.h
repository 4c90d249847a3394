#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace skerry::sim {

// A recursive lock that serves threads in the order in which they asked. With std::mutex, a thread
// that polls could run simulated time far past the deadlines of one that it starves.
class TurnLock {
 public:
  void Lock() {
    if (owner_.load(std::memory_order_relaxed) != std::this_thread::get_id()) {
      const std::uint32_t ticket = next_ticket_++;
      for (std::uint32_t serving = serving_; serving != ticket; serving = serving_) {
        serving_.wait(serving);
      }
      owner_.store(std::this_thread::get_id(), std::memory_order_relaxed);
    }
    ++depth_;
  }

  void Unlock() {
    if (--depth_ == 0) {
      owner_.store({}, std::memory_order_relaxed);
      ++serving_;
      serving_.notify_all();
    }
  }

  // For the holder: whether one Unlock would let other threads in, and whether any is waiting.
  bool held_once() const { return depth_ == 1; }
  bool contended() const { return next_ticket_ - serving_ > 1; }

 private:
  std::atomic<std::uint32_t> next_ticket_ = 0;
  std::atomic<std::uint32_t> serving_ = 0;
  std::atomic<std::thread::id> owner_;
  int depth_ = 0;
};

}  // namespace skerry::sim
