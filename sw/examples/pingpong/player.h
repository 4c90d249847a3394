#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "driver/skerry.h"
#include "sw/examples/pingpong/state.h"

// The host's side of pingpong.c.
namespace skerry::pingpong {

enum class Role { kPing, kPong };
enum class Style { kPolling, kEventDriven };

// The firmware on one NIC, with its receives posted and its thread asleep.
class Player {
 public:
  // `patience` is the longest that it waits for one message.
  static Result<Player> Create(Device& device, ProtectionDomain& domain, Role role, Style style,
                               std::chrono::nanoseconds patience);

  QueuePair& queue_pair() const { return queue_pair_.queue_pair(); }
  std::chrono::nanoseconds patience() const { return patience_; }

  // Once it is connected. Ping serves, and the thread is activated by the first completion.
  Result<void> Start();
  // Whether it has signalled a good end within `timeout`. A bad end is an error that says why.
  Result<bool> AwaitEnd(std::chrono::nanoseconds timeout) const;
  Result<pingpong_state> ReadState() const { return thread_.storage().Load<pingpong_state>(); }

 private:
  Player(Role role, std::chrono::nanoseconds patience, NicQueuePair queue_pair,
         NicCompletionQueue completions, MemoryRegion inbox, NicBuffer inbox_handle,
         SyncEvent outcome, NicThread thread, Program program);

  Error Failure(const std::string& what) const;

  Role role_;
  std::chrono::nanoseconds patience_;
  NicQueuePair queue_pair_;
  NicCompletionQueue completions_;
  MemoryRegion inbox_;
  NicBuffer inbox_handle_;
  SyncEvent outcome_;
  NicThread thread_;
  Program program_;
};

// Starts both, and waits until both have ended well or one has failed. `go_on` is asked now and
// then, and its error ends the wait.
Result<void> Play(Player& ping, Player& pong, const std::function<Result<void>()>& go_on = {});

}  // namespace skerry::pingpong
