#include "sw/examples/pingpong/player.h"

#include <utility>

#include "sw/examples/pingpong/pingpong.elf.h"

namespace skerry::pingpong {
namespace {

constexpr std::chrono::microseconds kTurn{50};

std::string Explain(std::uint64_t outcome, const pingpong_state& state) {
  const std::string found = std::to_string(state.found);
  const std::string expected = std::to_string(state.received);
  switch (outcome) {
    case PINGPONG_WRONG_VALUE:
      return "it received " + found + " where it expected " +
             (state.received < PINGPONG_ROUNDS ? expected : "nothing more");
    case PINGPONG_WRONG_LENGTH:
      return "message " + expected + " has " + found + " bytes instead of 8";
    case PINGPONG_WORK_FAILED:
      return "after " + expected + " messages, a request completed with the status \"" +
             ToString(static_cast<CompletionStatus>(state.found)) + '"';
    default:
      return "after " + expected + " messages, a post was refused with the status " + found;
  }
}

}  // namespace

Result<Player> Player::Create(Device& device, ProtectionDomain& domain, Role role, Style style,
                              std::chrono::nanoseconds patience) {
  SKERRY_ASSIGN_OR_RETURN(auto program, Program::Load(device, firmware::Pingpong(), "pingpong.elf",
                                                      {.watchdog = patience}));
  SKERRY_ASSIGN_OR_RETURN(auto completions, program.CreateCompletionQueue());
  // The send queue has room for the whole game, however late the acknowledgements come.
  SKERRY_ASSIGN_OR_RETURN(
      auto queue_pair,
      program.CreateQueuePair(domain, completions,
                              {.send_depth = PINGPONG_ROUNDS, .receive_depth = PINGPONG_RECEIVES}));
  SKERRY_ASSIGN_OR_RETURN(const auto buffer,
                          program.Allocate(PINGPONG_RECEIVES * sizeof(std::uint64_t)));
  SKERRY_ASSIGN_OR_RETURN(auto inbox, buffer.Register(domain));
  SKERRY_ASSIGN_OR_RETURN(auto inbox_handle, program.Hand(inbox));
  SKERRY_ASSIGN_OR_RETURN(auto outcome, program.CreateEvent());

  const char* function = style == Style::kPolling ? "play_polling" : "play_event_driven";
  SKERRY_ASSIGN_OR_RETURN(auto thread, program.CreateThread(function, 0, sizeof(pingpong_state)));
  SKERRY_RETURN_IF_ERROR(thread.storage().Store(pingpong_state{
      .cq = completions.handle(),
      .qp = queue_pair.handle(),
      .inbox = inbox_handle.address(),
      .outcome = outcome.handle(),
      .step = role == Role::kPing ? 1U : 0U,
  }));
  SKERRY_RETURN_IF_ERROR(program.Call("post_receives", {thread.storage().address()}));
  return Player(role, patience, std::move(queue_pair), std::move(completions), std::move(inbox),
                std::move(inbox_handle), std::move(outcome), std::move(thread), std::move(program));
}

Player::Player(Role role, std::chrono::nanoseconds patience, NicQueuePair queue_pair,
               NicCompletionQueue completions, MemoryRegion inbox, NicBuffer inbox_handle,
               SyncEvent outcome, NicThread thread, Program program)
    : role_(role),
      patience_(patience),
      queue_pair_(std::move(queue_pair)),
      completions_(std::move(completions)),
      inbox_(std::move(inbox)),
      inbox_handle_(std::move(inbox_handle)),
      outcome_(std::move(outcome)),
      thread_(std::move(thread)),
      program_(std::move(program)) {}

Result<void> Player::Start() {
  if (role_ == Role::kPing) {
    SKERRY_RETURN_IF_ERROR(program_.Call("serve", {thread_.storage().address()}));
  }
  return thread_.NotifyOn(completions_);
}

Result<bool> Player::AwaitEnd(std::chrono::nanoseconds timeout) const {
  const Result<std::uint64_t> outcome = outcome_.Wait(PINGPONG_DONE, timeout);
  if (!outcome) {
    if (outcome.error().code() == ErrorCode::kTimeout) {
      return false;
    }
    return Failure(outcome.error().message());
  }
  if (*outcome == PINGPONG_DONE) {
    return true;
  }
  SKERRY_ASSIGN_OR_RETURN(const pingpong_state state, ReadState());
  return Failure(Explain(*outcome, state));
}

Error Player::Failure(const std::string& what) const {
  return {ErrorCode::kProgramFault, (role_ == Role::kPing ? "ping: " : "pong: ") + what};
}

// It waits for the two in turns, as the one that fails leaves the other without a message.
Result<void> Play(Player& ping, Player& pong, const std::function<Result<void>()>& go_on) {
  SKERRY_RETURN_IF_ERROR(pong.Start());
  SKERRY_RETURN_IF_ERROR(ping.Start());
  for (auto left = PINGPONG_ROUNDS * ping.patience(); left.count() > 0; left -= kTurn) {
    SKERRY_ASSIGN_OR_RETURN(const bool ping_ended, ping.AwaitEnd(kTurn));
    SKERRY_ASSIGN_OR_RETURN(const bool pong_ended, pong.AwaitEnd(kTurn));
    if (ping_ended && pong_ended) {
      return {};
    }
    SKERRY_RETURN_IF_ERROR(go_on ? go_on() : Result<void>());
  }
  return Error(ErrorCode::kTimeout, "the players did not signal their end in time");
}

}  // namespace skerry::pingpong
