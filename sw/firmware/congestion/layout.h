#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): firmware has no C++ library.

#include "hw/abi/abi.h"

// What the driver and an algorithm's runtime agree on. It compiles for the host and for the core.
//
// Each slot has code and data of its own, always at abi::kCoreCode and abi::kCoreMemory. So a file
// holds its own runtime, needs no relocation, and fits any slot, the built-in one too.
//
// To load: `stop` the slot, store the bytes of every segment below kDescriptions, and `start` it.
// The runtime zeroes the rest. Parameters may be stored over their defaults before `start`.
// To read a parameter or a counter, at any time: load the word at Description::variable.
// To set parameters or clear counters: fill the Mailbox, and `call`.
namespace skerry::congestion_runtime {

using Address = uint32_t;  // As the core sees it.

// Algorithms are built against one version. Raise it with any change to this file, to the public
// header's structures, or to the code in `.skerry_start`.
inline constexpr uint32_t kVersion = 1;
inline constexpr uint32_t kMaxParameters = 38;
inline constexpr uint32_t kMaxCounters = 63;

// A file without this variable is not an algorithm.
inline constexpr const char* kMailboxSymbol = "skerry_cc_mailbox";
inline constexpr Address kMailbox = abi::kCoreMemory;

enum class Request : uint32_t { kSetParameters, kClearCounters };

struct Change {
  Address variable;
  uint32_t value;  // The host has checked its range.
};

struct Mailbox {
  uint32_t version;  // In the file.
  Address refusal;   // After a `start` or a `call` that was refused: the reason, ending in a zero.
  Request request;
  uint32_t change_count;
  Change changes[kMaxParameters];
};

// The file's segment at this address is an array of Description, and is not loaded.
inline constexpr Address kDescriptions = abi::kCongestionDescriptions;

enum class Kind : uint32_t { kAlgorithm = 1, kParameter, kCounter };

struct Description {
  Kind kind;
  uint32_t order;  // Rises through the source file. The array is in any order.
  Address variable;
  uint32_t initial;
  uint32_t least;
  uint32_t most;
  char name[40];
  char text[192];
};

}  // namespace skerry::congestion_runtime
