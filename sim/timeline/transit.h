#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "sim/timeline/records.h"

namespace skerry::sim::timeline {

// The frames on their way to one NIC. It tells which of them an arrival is, and which will never
// arrive. A resent frame has the bytes of its first copy, so order and time must decide.
class Transit {
 public:
  // Stands for a frame's size and its first Packet::kHeadBytes, as `fate` leaves them, whether a
  // switch marks it or not.
  static std::size_t Fingerprint(std::span<const std::byte> head, std::size_t bytes,
                                 const Fate& fate = {});

  Transit(int nic, Listener& listener) : nic_(nic), listener_(listener) {}

  // Only those of a sender's frames keep their order that have the same `lane`.
  void Expect(const FrameRecord& frame, std::size_t fingerprint, std::uint64_t lane);
  std::optional<FrameRecord> Arrive(std::size_t fingerprint, Interval when);
  void Finish(Time end);

 private:
  struct Expected {
    FrameRecord frame;
    std::size_t fingerprint;
    std::uint64_t lane;
    int copies;
  };

  bool IsOverdue(const Expected& expected, Time now) const;
  void GiveUp(const Expected& expected);

  int nic_;
  Listener& listener_;
  std::deque<Expected> expected_;  // In the order in which they left.
  Time last_arrival_{0};
};

}  // namespace skerry::sim::timeline
