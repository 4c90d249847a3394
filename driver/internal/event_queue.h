#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "driver/device.h"
#include "driver/internal/registers.h"
#include "driver/result.h"

namespace skerry::internal {

// The device names an event's source by its index, and indices are reused. This turns them into
// ids, and sees to it that no event outlives its source. Not thread-safe.
class EventQueue {
 public:
  EventQueue(Registers& registers, const DeviceLimits& limits)
      : registers_(registers), qps_(limits.queue_pairs), cqs_(limits.completion_queues) {}

  // Id 0 is nobody.
  void SetQp(std::uint32_t index, ObjectId id) { qps_[index] = id; }
  void SetCq(std::uint32_t index, ObjectId id) { cqs_[index] = id; }

  // Drops the events that an object has raised so far, and keeps those of others.
  void Forget(ObjectId source);

  Result<std::optional<Event>> Take();

 private:
  // Moves events from the device to `waiting_`: all of them, or until one is waiting.
  Result<void> Fetch(bool all);

  Registers& registers_;
  std::vector<ObjectId> qps_;
  std::vector<ObjectId> cqs_;
  std::deque<Event> waiting_;
};

}  // namespace skerry::internal
