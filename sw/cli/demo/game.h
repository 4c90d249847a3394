#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "driver/skerry.h"
#include "sw/cli/base/testbed.h"
#include "sw/examples/pingpong/player.h"

namespace skerry::cli {

inline constexpr ConnectionOptions kGameConnection{.timeout = 4, .min_rnr_timer = 1};

// One NIC's part in a game. The counters are those between its start and its end.
struct Score {
  pingpong_state state{};
  std::uint64_t dma_reads = 0;
  std::uint64_t dma_writes = 0;
};

// Plays the example's ping-pong on the cores of the first two NICs, and gives ping's score and
// pong's. Host DMA during the game is a failure.
Result<std::array<Score, 2>> PlayOnCores(Testbed& testbed, pingpong::Style style);

// The mean of the later rounds, from the times at which ping took each message.
double RoundTripNanoseconds(std::span<const std::uint32_t, PINGPONG_ROUNDS> times_ns);

}  // namespace skerry::cli
