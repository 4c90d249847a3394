#pragma once

#include <algorithm>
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

// Ethernet.
inline constexpr std::size_t kFrameOverheadBytes = 24;  // Preamble, FCS and gap.
inline constexpr std::size_t kMinFrameBytes = 60;
inline constexpr std::size_t kMaxFrameBytes = 65'535;

constexpr Picos WireTime(std::size_t bytes, double gbps = 100) {
  return std::chrono::ceil<Picos>(
      std::chrono::duration<double, std::pico>(8000 * static_cast<double>(bytes) / gbps));
}

// With padding and overhead.
constexpr Picos FrameTime(std::size_t bytes, double gbps) {
  return WireTime(std::max(bytes, kMinFrameBytes) + kFrameOverheadBytes, gbps);
}

// The host and the link announce every input of a NIC at least this long before it arrives. So no
// cable is shorter.
inline constexpr Picos kLookahead{10'000};

}  // namespace skerry::sim
