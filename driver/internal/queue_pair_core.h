#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "driver/internal/completion_ring.h"
#include "driver/internal/placed.h"
#include "driver/internal/slot_pool.h"
#include "driver/internal/work_queues.h"
#include "driver/queue_pair.h"

namespace skerry::internal {

// What a QueuePair holds. It stays in one place, as completion queues point into it.
class QueuePairCore {
 public:
  static Result<std::unique_ptr<QueuePairCore>> Create(const std::shared_ptr<SlotPool>& slots,
                                                       std::shared_ptr<CompletionRing> send_cq,
                                                       std::shared_ptr<CompletionRing> receive_cq);

  QueuePairCore(std::shared_ptr<SlotPool> slots, const QpSlot& slot, ObjectId id, QpNumber number,
                std::shared_ptr<CompletionRing> send_cq,
                std::shared_ptr<CompletionRing> receive_cq);
  ~QueuePairCore();

  // The last call before destruction.
  Result<void> Close();

  ControlPlane& control() const { return slots_->domain().control(); }
  std::uint32_t index() const { return slot_.index; }
  const SlotPool& slots() const { return *slots_; }
  ObjectId id() const { return id_; }
  QpNumber number() const { return number_; }
  const QueuePairAttributes& attributes() const { return attributes_; }
  const DeviceInfo& device() const { return control().info(); }
  Endpoint endpoint() const;
  CongestionTerms TermsWith(const QueuePairAttributes& attributes) const;

  // Whether Connect would take these.
  Result<void> CheckConnect(const QueuePairAttributes& attributes) const;
  Result<void> Connect(const QueuePairAttributes& attributes);
  Result<void> Modify(QpState state, const QueuePairAttributes& attributes);
  Result<QpState> QueryState();
  Result<void> Attach(const IpAddress& group) { return control().AttachQp(slot_.index, group); }
  Result<void> Detach(const IpAddress& group) { return control().DetachQp(slot_.index, group); }
  Result<void> Steer(const SteeringRule& rule) { return control().Steer(slot_.index, rule); }
  Result<void> Unsteer(const SteeringRule& rule) { return control().Unsteer(slot_.index, rule); }
  Result<ExportedSendQueue> ExportSends(const Placement& placement);

  PostResult PostSend(std::span<const SendRequest> chain);
  PostResult PostReceive(std::span<const ReceiveRequest> chain);
  std::uint32_t send_room() { return sends_.ledger().room(); }
  std::uint32_t receive_room() { return receives_.ledger().room(); }

 private:
  bool on_nic() const { return slot_.send_ring.empty(); }
  // A life lasts from creation or a reset to the next reset or destruction.
  void BeginLife();
  // Comes before the command that ends it, and EndLife after.
  void SetLeaving(bool leaving);
  void EndLife(bool device_answers);
  Result<void> CheckFor(QpState state, const QueuePairAttributes& attributes) const;

  const std::shared_ptr<SlotPool> slots_;
  const QpSlot slot_;
  const ObjectId id_;
  const QpNumber number_;
  const std::shared_ptr<CompletionRing> send_cq_;
  const std::shared_ptr<CompletionRing> receive_cq_;

  SendQueue sends_;
  ReceiveQueue receives_;
  Subscriber send_subscriber_;
  Subscriber receive_subscriber_;

  // The device may have gone on to kError, where it takes the same doorbells or more.
  std::atomic<QpState> last_known_state_{QpState::kReset};
  QueuePairAttributes attributes_;
  CongestionTerms proposal_;  // The device's, when this life began.
  bool closed_ = false;
  bool exported_ = false;
  Placed placed_;
};

}  // namespace skerry::internal
