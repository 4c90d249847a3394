#include "sw/cli/bench/round_trip.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "sw/cli/base/errors.h"
#include "sw/cli/demo/game.h"

namespace skerry::cli {
namespace {

using Value = std::uint64_t;

// Does on a host what pingpong.c does on a core, in the same order.
struct HostPlayer {
  static Result<HostPlayer> Create(Testbed& testbed, Node& node, Value step) {
    SKERRY_ASSIGN_OR_RETURN(auto inbox, testbed.Allocate(node, PINGPONG_RECEIVES * sizeof(Value)));
    SKERRY_ASSIGN_OR_RETURN(auto completions, CompletionQueue::Create(node.device));
    SKERRY_ASSIGN_OR_RETURN(auto queue_pair,
                            QueuePair::Create(node.domain, completions,
                                              {.send_depth = PINGPONG_ROUNDS,
                                               .receive_depth = PINGPONG_RECEIVES,
                                               .max_send_sges = 1,
                                               .max_inline_bytes = sizeof(Value)}));
    return HostPlayer{std::move(inbox), std::move(completions), std::move(queue_pair), step};
  }

  PostResult Send(Value value) {
    return queue_pair.PostSend({.inline_data = std::as_bytes(std::span(&value, 1)),
                                .signalled = value == PINGPONG_ROUNDS - 1});
  }

  PostResult PostReceive(std::uint64_t slot) {
    return queue_pair.PostReceive(
        {.id = slot, .local = inbox.Slice(slot * sizeof(Value), sizeof(Value))});
  }

  Result<void> Take(const Completion& completion) {
    if (completion.opcode != Opcode::kReceive) {
      last_send_done = true;
      return {};
    }
    Value value = 0;
    std::memcpy(&value, &inbox.bytes()[completion.id * sizeof value], sizeof value);
    if (completion.length != sizeof value || value != received || value == PINGPONG_ROUNDS) {
      return Failed("the bytes that arrived are not those that were sent");
    }
    if (value + step < PINGPONG_ROUNDS) {
      SKERRY_RETURN_IF_ERROR(Send(value + step));
    }
    times_ns[received++] = static_cast<std::uint32_t>(completion.timestamp.count());
    SKERRY_RETURN_IF_ERROR(PostReceive(completion.id));
    return {};
  }

  bool done() const { return received == PINGPONG_ROUNDS && last_send_done; }

  MemoryRegion inbox;
  CompletionQueue completions;
  QueuePair queue_pair;
  Value step;
  Value received = 0;
  bool last_send_done = false;
  std::array<std::uint32_t, PINGPONG_ROUNDS> times_ns{};
};

// Deals with the next completion of either player, at the moment that it lands.
Result<void> TakeTurn(Testbed& testbed, HostPlayer& ping, HostPlayer& pong) {
  HostPlayer* player = nullptr;
  std::optional<Completion> completion;
  const auto poll = [&](HostPlayer& each) {
    player = &each;
    completion = each.completions.Poll();
    return completion.has_value();
  };
  SKERRY_RETURN_IF_ERROR(testbed.Await([&] { return completion || poll(ping) || poll(pong); }));
  SKERRY_RETURN_IF_ERROR(testbed.CheckSuccess(*completion));
  return player->Take(*completion);
}

}  // namespace

Result<double> MeasureNicRoundTrip(Testbed& testbed) {
  SKERRY_ASSIGN_OR_RETURN(const auto scores, PlayOnCores(testbed, pingpong::Style::kPolling));
  return RoundTripNanoseconds(scores.front().state.times_ns);
}

Result<double> MeasureHostRoundTrip(Testbed& testbed) {
  SKERRY_ASSIGN_OR_RETURN(HostPlayer ping, HostPlayer::Create(testbed, testbed.node(0), 1));
  SKERRY_ASSIGN_OR_RETURN(HostPlayer pong, HostPlayer::Create(testbed, testbed.node(1), 0));
  SKERRY_RETURN_IF_ERROR(Connect(ping.queue_pair, pong.queue_pair, testbed.Fit(kGameConnection)));
  for (std::uint64_t slot = 0; slot < PINGPONG_RECEIVES; ++slot) {
    SKERRY_RETURN_IF_ERROR(ping.PostReceive(slot));
    SKERRY_RETURN_IF_ERROR(pong.PostReceive(slot));
  }
  SKERRY_RETURN_IF_ERROR(ping.Send(0));
  while (!ping.done() || !pong.done()) {
    SKERRY_RETURN_IF_ERROR(TakeTurn(testbed, ping, pong));
  }
  return RoundTripNanoseconds(ping.times_ns);
}

}  // namespace skerry::cli
