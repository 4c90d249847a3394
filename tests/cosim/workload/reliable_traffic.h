#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "tests/cosim/workload/grant.h"
#include "tests/cosim/workload/traffic.h"

namespace skerry::cosim {

// Random requests of every kind on reliable connections, in both directions, checked against a
// shadow of every byte of memory. WRITEs, READs and atomics overlap each other at the responder,
// and some go through windows; what could overtake a READ is fenced. Receives are sometimes posted
// late, send queues are drained, and completion queues are resized.
class ReliableTraffic final : public Traffic {
 public:
  enum class Victim {
    kQueuePair,  // With its completion queue.
    kReset,      // The QP moves to that state.
    kError,
    kSource,  // The region that it sends from.
    kTarget,  // The region that everything lands in.
    kWindow,
  };

  ReliableTraffic(Nic& one, Nic& other, const WorkloadOptions& options);

  bool Step() override;
  bool Done() const override;
  void FailIfWaiting() override;
  void Finish() override;
  void WindDown() override;

  // One end loses this while both have requests outstanding. That waits until every end has made
  // progress, so that it hides no hang. Requests may then fail, and the QPs that are left are
  // flushed a while later. Each request must still complete once and in order, and leave no byte
  // but its own.
  void Doom(Victim victim);

 private:
  enum class Phase { kSound, kStruck, kFlushing };

  struct Request {
    SendRequest posted{};  // Without its lists.
    Bytes data{};
    Piece remote{};
    Bytes replaced{};              // What the shadow held there before a WRITE or an atomic.
    std::vector<Piece> landing{};  // Of a READ or an atomic, or of its receive.
    Grant* uses = nullptr;
    Grant* changes = nullptr;
  };

  // A side's memory is the area that the peer addresses, then a slot for each READ, then one for
  // each receive.
  struct End {
    End(Nic& nic, const SideOptions& options, const WorkloadOptions& workload);

    std::optional<MemoryRegion> backing;  // Keeps the memory when the side's region is destroyed.
    Side side;
    std::span<const std::byte> memory;
    std::array<Grant, 2> grants;
    Bytes shadow;
    End* peer = nullptr;
    int to_post;
    int posted = 0;
    int receives_posted = 0;
    bool draining = false;
    // Since its QP was last modified. Another command before then could wake it, and hide a hang.
    bool has_completed = true;
    std::deque<Request> requests;
    std::deque<Request> awaiting_receive;
    std::deque<Request> receives;
    std::size_t polled = 0;
    std::size_t delivered = 0;  // Its requests that took a receive and succeeded.
    std::size_t received = 0;

    bool moved = false;               // A request has completed since Doom.
    bool gone = false;                // Its QP is destroyed or reset.
    std::vector<Request> unfinished;  // Requests that failed,
    std::vector<Request> unfilled;    // and receives.
    // The bytes that only a destroyed window led to, as it left them.
    std::map<std::size_t, std::byte> sealed;
  };

  std::size_t SlotStart(std::size_t slot) const;
  std::optional<Request> NextEdit(End& end);
  Request NextMessage(End& end, std::vector<Sge>& sges);
  void Aim(End& end, Request& request);
  void ApplyAtomic(End& end, Request& request);
  void PostRequests(End& end);
  void PostReceives(End& end);
  void Disturb(End& end);
  bool Poll(End& end);
  void CompleteRequests(End& end, const Completion& completion);
  void CompleteReceive(End& end, const Completion& completion);
  static void Land(End& end, const Request& request);

  void StepTowardsWreck();
  bool Strike(End& end);
  static void DestroyTarget(End& end);
  bool DestroyWindow(End& end);
  static void Flush(End& end);
  void Abandon(End& end, std::deque<Request>& queue, std::vector<Request>& abandoned,
               const Completion& completion);
  static void ExcuseUnfinished(End& end);
  void FinishWreck();

  Random& random_;
  WorkloadOptions options_;
  // A late duplicate of a READ is checked again, and would rightly fail once its window is gone.
  bool reads_through_windows_;
  std::deque<End> ends_;
  std::optional<Victim> victim_;
  Phase phase_ = Phase::kSound;
  Time flush_at_{};
  std::vector<Quarantine::Hold> holds_;
};

}  // namespace skerry::cosim
