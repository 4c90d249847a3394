#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/timeline/records.h"

namespace skerry::sim::timeline {

// The moments of one request, as they become known, and the stages that they add up to.
struct Progress {
  // One copy of its last packet.
  struct Delivery {
    Time left{0};
    Time arrived{0};
    int nic = kNoStation;
  };

  bool awaits_responses() const;
  // `frame` is one of its request packets. `ends_message` is true of the last.
  void NoteSending(const FrameRecord& frame, bool ends_message);
  void NoteDelivery(Delivery delivery);
  // Whether nothing more will be learnt of it.
  bool IsOver() const;
  // The finished record. One that is not over is cut off at `now`, with that ending.
  Request Conclude(Request::Ending otherwise, Time now) const;

  Request request{};  // Without its ending and its spans.
  std::uint64_t index = 0;
  bool signalled = true;
  bool has_frames = false;  // False for binds and invalidations, and for what is looped back.
  bool looped = false;

  std::optional<Interval> fetch{};
  std::optional<DeviceAddress> first_line{};  // Of its payload, if that is in host memory.
  std::optional<Interval> gather{};
  bool all_sent = false;
  Time furthest{0};                      // When its latest new packet had left.
  Time last_packet_left{0};              // The latest copy of it.
  Time last_resend{0};                   // Of any of its packets.
  std::vector<Interval> setbacks;        // Between two new packets, with resends between them.
  std::array<Delivery, 2> deliveries{};  // The latest first.
  std::uint32_t responses = 0;           // That arrived in order.
  Time answer_began{0};
  std::optional<Time> passed{};  // When a later request showed that this one has ended.
  std::optional<Interval> completion{};
};

}  // namespace skerry::sim::timeline
