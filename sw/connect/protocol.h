#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sw/meeting/message.h"

// What the two ends of a connection say over TCP. docs/connect.md has the encoding.
namespace skerry::conn {

enum Kind : std::uint8_t {
  kRequest = 2,  // The id, and the caller's Offer.
  kAnswer,       // The id, and the listener's Offer.
  kUnknownId,
  kIdInUse,
  kReady,  // The caller's queue pair is connected.
  kWord,   // The word.
  kWordTaken,
  kBarrier,  // The SENDs so far. Every request of the sender has completed.
  kGoodbye,  // The same, and it will post no more.
};

inline constexpr std::size_t kMaxWordsUntaken = 1024;

inline constexpr std::array<std::size_t, 11> kNumbersOfKind{0, 0, 6, 6, 0, 0, 0, 1, 0, 1, 1};
static_assert(kNumbersOfKind.size() == kGoodbye + 1);

inline constexpr meeting::Protocol kProtocol{.mark = "SKCONN",
                                             .version = 1,
                                             .speaker = "a Skerry connection",
                                             .numbers_of_kind = kNumbersOfKind,
                                             .max_waiting = 4 * kMaxWordsUntaken};

}  // namespace skerry::conn
