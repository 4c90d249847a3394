#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "driver/skerry.h"
#include "sw/onesided/internal/inbox.h"
#include "sw/onesided/internal/link.h"
#include "sw/onesided/internal/stopwatch.h"
#include "sw/onesided/internal/transfer.h"

namespace skerry::onesided::internal {

// A rank's links, shared among threads. It has no thread of its own: of those that wait, one
// watches the completion queue for all. Every call needs the lock, and gives it up while it waits.
class Engine {
 public:
  using Lock = std::unique_lock<std::mutex>;

  static Result<std::unique_ptr<Engine>> Create(Device& device, ProtectionDomain& domain,
                                                std::uint32_t ranks, const GroupOptions& options);

  Lock Enter() { return Lock(mutex_); }
  std::span<Link> links() { return links_; }
  Result<void> CheckDevice() const;

  // False if `timeout` passed first, or the device has failed.
  template <typename Condition>
  bool Await(Lock& lock, std::chrono::nanoseconds timeout, Condition done) {
    if (done()) {
      return true;
    }
    Poll();
    for (Stopwatch stopwatch(ticks_, watched_); !done();) {
      const std::chrono::nanoseconds elapsed = stopwatch.Read(ticks_);
      if (elapsed >= timeout || device_failed_) {
        return false;
      }
      Sleep(lock, timeout - elapsed);
    }
    return true;
  }

  // These two last while the peer makes progress, and otherwise fail its link.
  Result<void> AwaitRoom(Lock& lock, Link& link);
  Result<void> AwaitTicket(Lock& lock, Link& link, std::uint64_t ticket);

  // Fails the link if the peer's NIC does not answer. With nothing outstanding, only this tells a
  // dead rank from a slow one.
  void CheckAlive(Lock& lock, Link& link);
  // Waits for a place in one of the peer's lanes, and spends it.
  Result<void> Reserve(Lock& lock, Link& link, Lane lane);
  // Posts the transfer, and behind it the notice, if any. Returns the ticket of the last request.
  Result<std::uint64_t> Post(Lock& lock, Link& link, Transfer& transfer, const Message* notice);
  Result<std::optional<Arrival>> Take(Lock& lock, Lane lane, std::chrono::nanoseconds timeout);

  // Calls `post` for each link once it has room, and then waits for all. Lost ranks are left out,
  // and the first is reported.
  template <typename Poster>
  Result<void> RoundTrip(Lock& lock, std::span<Link> links, Poster post) {
    for (Link& link : links) {
      if (AwaitRoom(lock, link)) {
        post(link);
      }
    }
    Result<void> outcome;
    for (Link& link : links) {
      const Result<void> settled =
          link.failure() ? *link.failure() : AwaitTicket(lock, link, link.posted());
      outcome = outcome ? settled : outcome;
    }
    return outcome;
  }

 private:
  static constexpr std::size_t kChainLength = 16;

  Engine(CompletionQueue completions, std::chrono::nanoseconds timeout);

  template <typename Condition>
  Result<void> AwaitPeer(Lock& lock, Link& link, Condition done);
  void Poll();
  void Sleep(Lock& lock, std::chrono::nanoseconds most);
  void Handle(std::size_t count);
  void NoticeDeviceFailure();

  std::chrono::nanoseconds timeout_;
  std::mutex mutex_;
  std::condition_variable watch_ended_;
  // A thread is in the completion queue without the lock. The queue and `polled_` are its alone.
  bool watched_ = false;
  CompletionQueue completions_;
  std::array<Completion, 32> polled_;
  Ticks ticks_;
  bool device_failed_ = false;
  std::vector<Link> links_;
  std::vector<Inbox> inboxes_;  // By lane.
  std::array<SendRequest, kChainLength> chain_;
  std::array<SgeStore, kChainLength> sges_;
};

}  // namespace skerry::onesided::internal
