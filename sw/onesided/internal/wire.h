#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "sw/onesided/types.h"

// What ranks write into each other's memory. A change needs a new version in description.cc.
namespace skerry::onesided::internal {

static_assert(std::endian::native == std::endian::little);

// The last byte of a message lands last, so a last word with this bit vouches for the rest.
inline constexpr std::uint64_t kLanded = std::uint64_t{1} << 63;

// Each queue is a lane, and so are the target completions.
using Lane = std::uint32_t;
inline constexpr Lane kCompletionLane = 0;
constexpr Lane LaneOf(QueueId queue) { return queue + 1; }

// One inline SEND.
struct Message {
  enum class Kind : std::uint8_t { kPut, kGet, kEntry, kCredit, kBarrier };

  Kind kind = Kind::kPut;
  std::uint8_t data_bytes = 0;
  std::uint16_t lane = 0;
  WindowId window = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  // For kCredit, the places in `lane` that are free again.
  std::array<std::byte, kMaxDataBytes> data{};
  std::uint64_t landed = kLanded;
};
static_assert(sizeof(Message) == 96 && std::has_unique_object_representations_v<Message>);

// A window, as its owner WRITEs it into a directory at each rank. Its first byte has address 0.
struct Listing {
  std::uint64_t size = 0;
  std::uint64_t key = 0;  // With kLanded. Zero: there is no such window.
};

}  // namespace skerry::onesided::internal
