#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "driver/bus.h"

// How long the connection manager waits. docs/connections.md gives the reasons.
namespace skerry::cm {

// Messages give a time as a code.
constexpr BusTime TimeOf(std::uint32_t code) { return BusTime(std::int64_t{4096} << code); }

inline constexpr std::uint32_t kResponseTimeCode = 17;  // 0.54 s.
inline constexpr std::uint32_t kServiceTimeCode = 24;   // 69 s: what an MRA asks for.
inline constexpr std::uint32_t kAckTimeoutCode = 18;    // 1.07 s, for the queue pairs.
inline constexpr std::uint32_t kMaxRetries = 15;

inline constexpr BusTime kResendInterval = TimeOf(kResponseTimeCode);
inline constexpr BusTime kPatience = (kMaxRetries + 1) * kResendInterval;
// However many MRAs come.
inline constexpr BusTime kLongestWait = std::chrono::minutes{10};
// Longer than Linux waits before it repeats a message.
inline constexpr BusTime kTimeWait = TimeOf(20);

// The time of a simulated bus all but stands still while the fabric is busy, and a peer's does not.
// This clock follows the bus, but never goes slower than a quarter of the wall clock.
class PacedClock {
 public:
  using Wall = std::chrono::steady_clock;

  BusTime Now(BusTime bus, Wall::time_point wall) {
    // A longer gap between two readings means that the process was suspended.
    constexpr BusTime kLongestStep = std::chrono::seconds{1};
    now_ += std::max(bus - bus_, std::min<BusTime>(wall - wall_, kLongestStep) / 4);
    bus_ = bus;
    wall_ = wall;
    return now_;
  }

 private:
  BusTime now_{};
  BusTime bus_{};
  Wall::time_point wall_{};
};

}  // namespace skerry::cm
