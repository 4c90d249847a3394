#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "driver/bus.h"
#include "driver/result.h"
#include "driver/types.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

inline constexpr std::uint32_t kMax24Bits = 0xFF'FFFF;

// 2^24 over the golden ratio, and odd: its multiples spread evenly, and visit every PSN once.
inline constexpr std::uint32_t kPsnStride = 0x9E'3779;

constexpr std::uint32_t IndexOf(QpNumber number) { return Raw(number) % (1U << abi::kQpIndexBits); }

constexpr std::uint32_t KeyIndex(std::uint32_t key) { return key >> abi::kKeyTagBits; }

// The same index with the next tag. Tag 0 is left out, which keeps key 0 from ever being given.
constexpr std::uint32_t NextKey(std::uint32_t key) {
  constexpr std::uint32_t kTags = (1U << abi::kKeyTagBits) - 1;
  return (key & ~kTags) | ((key & kTags) % kTags + 1);
}

ObjectId NewObjectId();

// "0x" and at least `digits` digits.
std::string Hex(std::uint64_t value, int digits);

// Fails with kInvalidArgument, and names the argument.
Result<void> CheckRange(std::string_view name, std::uint64_t value, std::uint64_t least,
                        std::uint64_t most);

inline Result<void> CheckBits(std::string_view name, std::uint64_t value, unsigned bits) {
  return CheckRange(name, value, 0, (std::uint64_t{1} << bits) - 1);
}

// A user's slot, kBuiltInSlot or kNoSlot.
Result<void> CheckSlot(std::string_view name, std::uint32_t slot);

template <typename T>
bool FailedWith(const Result<T>& outcome, ErrorCode code) {
  return !outcome.ok() && outcome.error().code() == code;
}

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
