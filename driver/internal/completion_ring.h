#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/completion_queue.h"
#include "driver/internal/control_plane.h"
#include "driver/internal/cq_entries.h"
#include "driver/internal/ledger.h"
#include "driver/internal/pages.h"
#include "driver/internal/placed.h"
#include "driver/internal/shared_ledger.h"

namespace skerry::internal {

enum class QueueSide { kSend, kReceive };

// A send or receive queue, as the completion queue that serves it sees it.
struct Subscriber {
  Ledger* ledger = nullptr;
  QueueSide side{};
  QpNumber qpn{};
  ObjectId id{};
  SharedLedger* shared = nullptr;  // Instead of `ledger`, for a shared receive queue.
  bool datagrams = false;
  // Its completions are dropped, but still free their slots in a shared receive queue.
  std::atomic<bool> leaving{false};
  Subscriber* next_to_free = nullptr;  // The ring's.
};

// A completion queue's ring. Positions in it count on from its first index and never wrap.
class CompletionRing {
 public:
  static Result<std::shared_ptr<CompletionRing>> Create(std::shared_ptr<ControlPlane> control,
                                                        const CompletionQueueOptions& options);

  static Result<Pages> AllocateSubscribers(const ControlPlane& control);

  CompletionRing(std::shared_ptr<ControlPlane> control, const CqRequest& request,
                 const CqGrant& grant, Pages subscribers);
  ~CompletionRing() { (void)Close(); }

  Result<void> Close();

  const ControlPlane* control() const { return control_.get(); }
  ObjectId id() const { return id_; }
  std::uint32_t index() const { return index_; }
  std::uint32_t depth() const { return entries_.size(); }

  std::size_t Poll(std::span<Completion> completions);
  std::size_t Wait(std::span<Completion> completions, std::chrono::nanoseconds timeout);
  void Arm(ArmFor what, ArmFrom from);
  Result<void> Resize(std::uint32_t depth);
  Result<ExportedCompletionQueue> Export(const Placement& placement);

  // Any thread may call these three while another polls.
  void Subscribe(Subscriber& subscriber);
  // Once it returns, no poll touches the subscriber.
  void Unsubscribe(Subscriber& subscriber);
  // Removes the completions whose subscriber is gone or leaving, and gives their room back to the
  // device. It is the only call that a poll may have to wait for.
  void Sweep();

 private:
  void ConsumeUpTo(std::uint64_t position);
  void BeginVisit();
  void EndVisit() { ++visit_epoch_; }

  std::atomic_ref<Subscriber*> SubscriberAt(QpNumber qpn, QueueSide side) const;
  // Null if the entry is stale, or makes no sense.
  Subscriber* SubscriberOf(const abi::Completion& entry) const;
  Completion Describe(const abi::Completion& entry, const Ledger::Entry& request,
                      const Subscriber& subscriber) const;

  std::shared_ptr<ControlPlane> control_;  // Null once closed.
  const Doorbells doorbells_;
  const ObjectId id_;
  const std::uint32_t index_;
  const std::uint32_t qp_count_;
  const std::span<const LocalAddress> addresses_;
  CqEntries entries_;
  const Pages subscribers_;  // Two pointers for each QP index.
  std::atomic<bool> exported_{false};
  Placed placed_;

  std::atomic<std::uint64_t> consumed_;
  std::atomic<std::uint64_t> visit_epoch_{
      0};  // Odd while a poll, arming, sweep or resize has the ring.
};

}  // namespace skerry::internal
