#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace skerry::onesided::internal {

// All that waits on a completion queue tell of the time. Reading the NIC's clock would cost more
// than a put does, and the host's clock means nothing to a simulated NIC.
struct Ticks {
  std::uint64_t waits = 0;            // That have ended.
  std::chrono::nanoseconds quiet{};   // The sum of those that ran out.
  std::chrono::nanoseconds newest{};  // The timestamp that last ended one.
};

// Never runs fast, whichever threads do the waiting.
class Stopwatch {
 public:
  // A wait that is under way began earlier, and so does not count.
  Stopwatch(const Ticks& ticks, bool wait_under_way)
      : seen_(ticks), first_wait_(ticks.waits + (wait_under_way ? 1 : 0)) {}

  std::chrono::nanoseconds Read(const Ticks& ticks) {
    if (seen_.waits >= first_wait_) {
      elapsed_ += ticks.quiet - seen_.quiet;
      if (ticks.newest != seen_.newest) {
        start_ = std::exchange(has_start_, true) ? start_ : ticks.newest - elapsed_;
        elapsed_ = std::max(elapsed_, ticks.newest - start_);
      }
    }
    seen_ = ticks;
    return elapsed_;
  }

 private:
  Ticks seen_;
  std::uint64_t first_wait_;
  std::chrono::nanoseconds elapsed_{};
  bool has_start_ = false;
  std::chrono::nanoseconds start_{};  // On the NIC's clock.
};

}  // namespace skerry::onesided::internal
