#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "driver/device.h"
#include "driver/internal/registers.h"
#include "driver/result.h"

namespace skerry::internal {

// One owner's events. It holds each at most once, so it is as bounded as the owner's objects.
class EventQueue {
 public:
  bool empty() const { return waiting_.empty(); }

  void Push(const Event& event);
  std::optional<Event> Take();
  void Forget(ObjectId source);

 private:
  std::deque<Event> waiting_;
};

struct EventSource {
  EventQueue* queue = nullptr;  // Null is nobody.
  ObjectId id{};
  bool is_srq = false;
};

// The device names an event's source by its index, and indices are reused. This turns them into
// ids, hands them to their owners, and sees to it that no event outlives its source. Not
// thread-safe.
class EventRouter {
 public:
  EventRouter(Registers& registers, std::uint32_t qps, std::uint32_t cqs)
      : registers_(registers), qps_(qps), cqs_(cqs) {}

  EventSource& qp(std::uint32_t index) { return qps_[index]; }
  EventSource& cq(std::uint32_t index) { return cqs_[index]; }

  // Moves every event from the device to its owner.
  Result<void> Fetch();
  // How many there have been.
  std::uint64_t fetched() const { return fetched_; }
  // The indices that have raised kQpEstablished since the last call.
  std::set<std::uint32_t> TakeEstablished() { return std::exchange(established_, {}); }

  // Drops the events that an object has raised so far, and keeps those of others.
  void Forget(const EventSource& source);
  // The same for one that has been destroyed.
  void Remove(EventSource& source);

 private:
  Registers& registers_;
  std::vector<EventSource> qps_;
  std::vector<EventSource> cqs_;
  std::set<std::uint32_t> established_;
  std::uint64_t fetched_ = 0;
};

}  // namespace skerry::internal
