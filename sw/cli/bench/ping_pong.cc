#include "sw/cli/bench/ping_pong.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>
#include <vector>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/testbed.h"

namespace skerry::cli {
namespace {

using Ball = std::array<std::byte, 8>;
using Clock = Host::Clock;

constexpr std::size_t kLeastSamples = 31;
constexpr std::chrono::milliseconds kLeastTime{250};
constexpr std::uint64_t kSpinsBetweenChecks = 4096;
constexpr std::chrono::microseconds kNap{20};

// The last byte lands last, and differs from that of the round before.
Ball BallOf(std::uint64_t round) {
  Ball ball{};
  FillWithPattern(ball, round);
  ball.back() = static_cast<std::byte>(1 + round % 255);
  return ball;
}

struct Player {
  Host& host;
  MemoryRegion memory;
  CompletionQueue completions;
  QueuePair queue_pair;
  RemoteBuffer remote{};

  // Returns the time at which the WRITE completed.
  Result<std::chrono::nanoseconds> AwaitOwn() {
    SKERRY_ASSIGN_OR_RETURN(const Completion completion, host.AwaitSuccess(completions));
    return completion.timestamp;
  }

  Result<void> Hit(std::uint64_t round) {
    const Ball ball = BallOf(round);
    SKERRY_RETURN_IF_ERROR(queue_pair.PostSend(
        {.opcode = Opcode::kWrite, .inline_data = ball, .remote = remote.At(0)}));
    return {};
  }

  // False if the peer has something to say instead.
  Result<bool> AwaitBall(std::uint64_t round) {
    const Ball ball = BallOf(round);
    const std::atomic_ref last(memory.bytes().back());
    const bool naps = host.device().doorbells_relayed();
    const auto since = Clock::now();
    for (std::uint64_t spins = 1; last.load(std::memory_order_acquire) != ball.back(); ++spins) {
      if (naps || spins % kSpinsBetweenChecks == 0) {
        if (host.peer().has_message()) {
          return false;
        }
        SKERRY_RETURN_IF_ERROR(host.CheckWait(since));
        naps ? std::this_thread::sleep_for(kNap) : std::this_thread::yield();
      }
    }
    if (!std::ranges::equal(memory.bytes(), ball)) {
      return Failed("the bytes that arrived are not those that were sent");
    }
    return true;
  }
};

Result<double> Serve(Player& player) {
  std::vector<std::chrono::nanoseconds> samples;
  std::chrono::nanoseconds before{};
  const auto start = Clock::now();
  for (std::uint64_t round = 0; samples.size() < kLeastSamples || Clock::now() - start < kLeastTime;
       ++round) {
    SKERRY_RETURN_IF_ERROR(player.Hit(round));
    SKERRY_ASSIGN_OR_RETURN(const auto completed, player.AwaitOwn());
    if (round > 0) {
      samples.push_back(completed - before);
    }
    before = completed;
    SKERRY_ASSIGN_OR_RETURN(const bool returned, player.AwaitBall(round));
    if (!returned) {
      return BrokenProtocol("it spoke in the middle of a round");
    }
  }
  std::ranges::sort(samples);
  const double half = static_cast<double>(samples[samples.size() / 2].count()) / 2;
  player.host.peer().Send({Kind::kResult, {std::bit_cast<std::uint64_t>(half)}});
  return half;
}

Result<double> Return(Player& player) {
  for (std::uint64_t round = 0; true; ++round) {
    SKERRY_ASSIGN_OR_RETURN(const bool came, player.AwaitBall(round));
    if (!came) {
      break;
    }
    SKERRY_RETURN_IF_ERROR(player.Hit(round));
    SKERRY_RETURN_IF_ERROR(player.AwaitOwn());
  }
  SKERRY_ASSIGN_OR_RETURN(const Message result, player.host.Receive(Kind::kResult));
  const auto half = std::bit_cast<double>(result.numbers[0]);
  if (!std::isfinite(half) || half <= 0) {
    return BrokenProtocol("its figure is no time");
  }
  return half;
}

}  // namespace

Result<double> MeasurePingPong(Host& host) {
  SKERRY_ASSIGN_OR_RETURN(auto memory, host.Allocate(sizeof(Ball)));
  SKERRY_ASSIGN_OR_RETURN(auto completions, CompletionQueue::Create(host.device()));
  SKERRY_ASSIGN_OR_RETURN(auto queue_pair, QueuePair::Create(host.domain(), completions));
  Player player{host, std::move(memory), std::move(completions), std::move(queue_pair)};
  SKERRY_ASSIGN_OR_RETURN(player.remote, host.Connect({&player.queue_pair, 1}, player.memory, {}));
  SKERRY_RETURN_IF_ERROR(host.Synchronise());
  SKERRY_ASSIGN_OR_RETURN(const double half, host.leads() ? Serve(player) : Return(player));
  // The last WRITE's acknowledgement needs both queue pairs.
  SKERRY_RETURN_IF_ERROR(host.Synchronise());
  return half;
}

}  // namespace skerry::cli
