#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ratio>

namespace skerry::sim {

// The platform's unit of time: a byte takes 80 ps on the wire.
using Picos = std::chrono::duration<std::int64_t, std::pico>;

// About 53 days. Later than any event, and far from overflow.
inline constexpr Picos kNever{std::int64_t{1} << 62};

constexpr Picos SaturatedPicos(std::chrono::nanoseconds time) {
  constexpr auto kLimit = std::chrono::floor<std::chrono::nanoseconds>(kNever);
  return time > kLimit ? kNever : time < -kLimit ? -kNever : Picos{time};
}

constexpr std::chrono::nanoseconds Nanos(Picos time) {
  return std::chrono::floor<std::chrono::nanoseconds>(time);
}

// The reference platform's Ethernet.
inline constexpr Picos kCableDelay{10'000};
inline constexpr std::size_t kFrameOverheadBytes = 24;  // Preamble, FCS and gap.
inline constexpr std::size_t kMinFrameBytes = 60;
inline constexpr std::size_t kMaxFrameBytes = 65'535;

constexpr Picos WireTime(std::size_t bytes) { return Picos{80} * static_cast<std::int64_t>(bytes); }

// The host and the link announce every input of a NIC at least this long before it arrives.
inline constexpr Picos kLookahead = kCableDelay;

}  // namespace skerry::sim
