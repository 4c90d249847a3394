#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "driver/bus.h"
#include "driver/result.h"
#include "driver/types.h"

namespace skerry::internal {

inline constexpr std::uint32_t kMax24Bits = 0xFF'FFFF;

ObjectId NewObjectId();

// "0x" and at least `digits` digits.
std::string Hex(std::uint64_t value, int digits);

// Fails with kInvalidArgument, and names the argument.
Result<void> CheckRange(std::string_view name, std::uint64_t value, std::uint64_t least,
                        std::uint64_t most);

// The error of a call on a handle that holds nothing any more.
Error Gone(std::string_view what);

// A negative timeout is none, and a huge one does not overflow.
inline BusTime DeadlineAfter(BusTime now, std::chrono::nanoseconds timeout) {
  if (timeout <= BusTime::zero()) {
    return now;
  }
  return now > BusTime::max() - timeout ? BusTime::max() : now + timeout;
}

}  // namespace skerry::internal
