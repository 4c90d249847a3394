#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "hw/abi/abi.h"
#include "sim/nic/pins.h"
#include "sim/timeline/address_space.h"
#include "sim/timeline/progress.h"
#include "sim/timeline/records.h"

namespace skerry::sim::timeline {

// Follows the requests of one send ring from their doorbells to their ends. It holds no more than
// the ring does, even if it never sees a descriptor or a completion.
class SendQueue {
 public:
  struct Surroundings {
    int nic;
    const abi::QpConfig& config;  // These change while the queue lives.
    const abi::Path& path;
    const std::uint64_t& own_mac;
    AddressSpace& memory;
    Listener& listener;
  };

  explicit SendQueue(const Surroundings& around);

  void StartAt(std::uint32_t psn) { next_psn_ = unsent_psn_ = psn; }
  void OnNote(std::uint16_t index, std::uint64_t id);
  void OnDoorbell(Time time, std::uint16_t index);
  void OnUnitRead(std::size_t place, const Beat& unit, Interval when);
  // The last that was posted.
  void OnUnitPushed(const Beat& unit, Time time);
  // Fills in what the queue knows of a request packet or a raw frame.
  void OnSending(FrameRecord& frame);
  void OnDelivered(const FrameRecord& frame, int nic, Time arrived);
  void OnAnswer(const FrameRecord& frame, Time arrived);
  void OnCompletion(const abi::Completion& entry, Interval when);
  // Reports all that is outstanding.
  void Close(Request::Ending ending, Time now);

 private:
  struct Doorbell {
    std::uint64_t index;
    Time time;
  };
  struct Note {
    std::uint16_t index;
    std::uint64_t id;
  };

  std::uint64_t ring_units() const { return std::uint64_t{1} << around_.config.send_ring_log2(); }
  bool is_reliable() const { return around_.config.service() == abi::Service::kReliable; }
  // The latest unit before the producer that has this ring index.
  std::uint64_t Unwrap(std::uint16_t index) const;
  Time PostingTime(std::uint64_t index) const;
  Progress Begin(std::uint64_t index);
  void AddDescriptor(Interval fetch);
  // For descriptors that were posted and never seen.
  void AddUnseenBefore(std::uint64_t index);

  std::deque<Progress>::iterator FindByPsn(std::uint32_t psn);
  std::deque<Progress>::iterator FindUnsent(const FrameRecord& frame);
  void MarkResend(FrameRecord& frame);
  void Acknowledge(const FrameRecord& frame, Time arrived);
  void RetireOldest(Request::Ending otherwise, Time now);
  void RetireWhatIsOver();

  Surroundings around_;
  // Indices here do not wrap.
  std::uint64_t producer_;
  std::uint64_t next_unit_;  // Where the first descriptor that has not been seen begins.
  std::deque<Doorbell> doorbells_;
  std::deque<Note> notes_;
  std::vector<std::byte> descriptor_;  // As much of that one as has been read.
  std::deque<Progress> requests_;
  std::uint64_t unanswered_ = 0;  // Every request before this index has had its answer.

  std::uint32_t next_psn_ = 0;    // Of the next descriptor.
  std::uint32_t unsent_psn_ = 0;  // The first that has never left.
  std::optional<std::uint32_t> latest_psn_;
  RetryCause next_cause_ = RetryCause::kTimeout;
  bool went_back_ = false;  // For a missing response: once, until progress or a time-out.
};

}  // namespace skerry::sim::timeline
