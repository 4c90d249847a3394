#include "sw/cli/demo/game.h"

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"

namespace skerry::cli {
namespace {

using pingpong::Player;
using pingpong::Role;

// Well over what a send and all its retries take, and within the watchdog's range.
std::chrono::nanoseconds PatienceFor(const ConnectionOptions& connection) {
  constexpr std::chrono::nanoseconds kTimeoutUnit{4096};
  constexpr std::int64_t kTimeouts = 64;
  return std::min<std::chrono::nanoseconds>(kTimeoutUnit * (kTimeouts << connection.timeout),
                                            std::chrono::seconds{16});
}

Result<Score> ReadScore(const Player& player, const Device& device, const Score& since = {}) {
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t reads, device.ReadCounter("dma_reads"));
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t writes, device.ReadCounter("dma_writes"));
  SKERRY_ASSIGN_OR_RETURN(const pingpong_state state, player.ReadState());
  return Score{state, reads - since.dma_reads, writes - since.dma_writes};
}

Result<Score> FinalScore(const Player& player, const Node& node, const Score& start) {
  SKERRY_ASSIGN_OR_RETURN(const Score score, ReadScore(player, node.device, start));
  if (score.dma_reads != 0 || score.dma_writes != 0) {
    return Failed(fmt::format("{} made {} and {} of host memory during the game", node.name,
                              FormatCount(score.dma_reads, "read"),
                              FormatCount(score.dma_writes, "write")));
  }
  return score;
}

}  // namespace

Result<std::array<Score, 2>> PlayOnCores(Testbed& testbed, pingpong::Style style) {
  Node& near = testbed.node(0);
  Node& far = testbed.node(1);
  const ConnectionOptions connection = testbed.Fit(kGameConnection);
  const std::chrono::nanoseconds patience = PatienceFor(connection);
  SKERRY_ASSIGN_OR_RETURN(Player ping,
                          Player::Create(near.device, near.domain, Role::kPing, style, patience));
  SKERRY_ASSIGN_OR_RETURN(Player pong,
                          Player::Create(far.device, far.domain, Role::kPong, style, patience));
  SKERRY_RETURN_IF_ERROR(Connect(ping.queue_pair(), pong.queue_pair(), connection));

  SKERRY_ASSIGN_OR_RETURN(const Score ping_before, ReadScore(ping, near.device));
  SKERRY_ASSIGN_OR_RETURN(const Score pong_before, ReadScore(pong, far.device));
  SKERRY_RETURN_IF_ERROR(Play(ping, pong, CheckNotStopped));
  SKERRY_ASSIGN_OR_RETURN(const Score ping_score, FinalScore(ping, near, ping_before));
  SKERRY_ASSIGN_OR_RETURN(const Score pong_score, FinalScore(pong, far, pong_before));
  return std::array{ping_score, pong_score};
}

double RoundTripNanoseconds(std::span<const std::uint32_t, PINGPONG_ROUNDS> times_ns) {
  constexpr std::size_t kFirst = 8;
  constexpr std::size_t kLast = PINGPONG_ROUNDS - 2;  // The one after it is not answered.
  double total = 0;
  for (std::size_t round = kFirst; round < kLast; ++round) {
    total += times_ns[round + 1] - times_ns[round];  // The times wrap after 4 s.
  }
  return total / (kLast - kFirst);
}

}  // namespace skerry::cli
