#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>

#include "hw/abi/abi.h"
#include "sim/timeline/records.h"

namespace skerry::sim::timeline {

// The ids and the doorbells of a receive queue's requests, shared or not.
class ReceiveQueue {
 public:
  explicit ReceiveQueue(const abi::QpConfig& config)
      : depth_(std::size_t{1} << config.receive_ring_log2()),
        producer_(static_cast<std::uint16_t>(config.first_index())) {}

  void OnNote(std::uint16_t index, std::uint64_t id);
  void OnDoorbell(Time time, std::uint16_t index);
  // Fills in its id and when it was posted.
  void Take(std::uint16_t index, Receive& receive);

 private:
  struct Posted {
    std::uint64_t id;
    std::optional<Time> time;
  };

  std::size_t depth_;
  std::uint16_t producer_;
  std::unordered_map<std::uint16_t, Posted> posted_;
  std::deque<std::uint16_t> unrung_;
};

// The messages that have reached one QP, until receives complete with them.
class Inbox {
 public:
  explicit Inbox(const abi::QpConfig& config) : config_(config) {}

  void StartAt(std::uint32_t psn) { expected_psn_ = unanswered_psn_ = psn; }
  // A request packet, or a raw frame.
  void OnArrived(const FrameRecord& frame, Interval when);
  // Hears of NAKs, and marks responses that are sent again.
  void OnAnswering(FrameRecord& frame);
  // Fills in when its message arrived.
  void Take(Receive& receive);

 private:
  struct Message {
    Interval when;
    std::uint32_t bytes = 0;
    std::uint32_t last_psn = 0;
  };

  void Add(const Message& message);

  const abi::QpConfig& config_;
  std::uint32_t expected_psn_ = 0;
  std::uint32_t unanswered_psn_ = 0;  // Behind the highest of any response.
  Message open_;
  std::deque<Message> messages_;
};

}  // namespace skerry::sim::timeline
