#include "driver/internal/completion_ring.h"

#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "driver/internal/common.h"

namespace skerry::internal {
namespace {

static_assert(kGrhBytes == abi::kGrhBytes);

constexpr bool SameNumber(CompletionStatus status, abi::Status code) {
  return static_cast<int>(status) == static_cast<int>(code);
}
static_assert(
    SameNumber(CompletionStatus::kSuccess, abi::Status::kSuccess) &&
    SameNumber(CompletionStatus::kLocalLengthError, abi::Status::kLocalLengthError) &&
    SameNumber(CompletionStatus::kLocalOperationError, abi::Status::kLocalOperationError) &&
    SameNumber(CompletionStatus::kLocalProtectionError, abi::Status::kLocalProtectionError) &&
    SameNumber(CompletionStatus::kFlushed, abi::Status::kFlushed) &&
    SameNumber(CompletionStatus::kBindError, abi::Status::kBindError) &&
    SameNumber(CompletionStatus::kBadResponse, abi::Status::kBadResponse) &&
    SameNumber(CompletionStatus::kLocalAccessError, abi::Status::kLocalAccessError) &&
    SameNumber(CompletionStatus::kRemoteInvalidRequest, abi::Status::kRemoteInvalidRequest) &&
    SameNumber(CompletionStatus::kRemoteAccessError, abi::Status::kRemoteAccessError) &&
    SameNumber(CompletionStatus::kRemoteOperationError, abi::Status::kRemoteOperationError) &&
    SameNumber(CompletionStatus::kRetryExceeded, abi::Status::kRetryExceeded) &&
    SameNumber(CompletionStatus::kRnrRetryExceeded, abi::Status::kRnrRetryExceeded));

// What a visit has retired. It becomes room only after the visit's doorbell: a post's doorbell
// could otherwise overtake that one, and overrun a queue that is just deep enough.
class Retired {
 public:
  // Nothing if the subscriber has no such request.
  std::optional<Ledger::Entry> Add(Subscriber& subscriber, std::uint32_t index) {
    if (subscriber.shared != nullptr) {
      SharedLedger::Slot* slot = subscriber.shared->Retire(index);
      if (slot == nullptr) {
        return std::nullopt;
      }
      slot->next = std::exchange(slots_, slot);
      return Ledger::Entry{slot->id, Opcode::kReceive, 0};
    }
    const bool listed = subscriber.ledger->holds_retired();
    const std::optional<Ledger::Entry> request = subscriber.ledger->Retire(index);
    if (request && !listed) {
      subscriber.next_to_free = std::exchange(subscribers_, &subscriber);
    }
    return request;
  }

  void Free() {
    for (; subscribers_ != nullptr; subscribers_ = subscribers_->next_to_free) {
      subscribers_->ledger->FreeRetired();
    }
    SharedLedger::Free(std::exchange(slots_, nullptr));
  }

 private:
  Subscriber* subscribers_ = nullptr;
  SharedLedger::Slot* slots_ = nullptr;
};

}  // namespace

Result<std::shared_ptr<CompletionRing>> CompletionRing::Create(
    std::shared_ptr<ControlPlane> control, const CompletionQueueOptions& options) {
  const DeviceLimits& limits = control->info().limits;
  SKERRY_RETURN_IF_ERROR(CheckRange("depth", options.depth, 1, limits.completion_queue_depth));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("first_index", options.first_index, 0, (1U << abi::kCqIndexBits) - 1));
  SKERRY_ASSIGN_OR_RETURN(Pages subscribers, AllocateSubscribers(*control));
  const CqRequest request{NewObjectId(), CeilLog2(options.depth), options.first_index};
  SKERRY_ASSIGN_OR_RETURN(const CqGrant grant, control->CreateCq(request));
  return std::make_shared<CompletionRing>(std::move(control), request, grant,
                                          std::move(subscribers));
}

Result<Pages> CompletionRing::AllocateSubscribers(const ControlPlane& control) {
  return Pages::Allocate(sizeof(Subscriber*) * 2 * control.info().qp_indices);
}

CompletionRing::CompletionRing(std::shared_ptr<ControlPlane> control, const CqRequest& request,
                               const CqGrant& grant, Pages subscribers)
    : control_(std::move(control)),
      doorbells_(control_->doorbells()),
      id_(request.id),
      index_(grant.index),
      qp_count_(control_->info().qp_indices),
      addresses_(control_->info().addresses),
      entries_(grant.ring),
      subscribers_(std::move(subscribers)),
      consumed_(request.first_index) {}

Result<void> CompletionRing::Close() {
  const std::shared_ptr<ControlPlane> control = std::exchange(control_, nullptr);
  return control ? control->DestroyCq(index_) : Gone("completion queue");
}

std::atomic_ref<Subscriber*> CompletionRing::SubscriberAt(QpNumber qpn, QueueSide side) const {
  auto* table = reinterpret_cast<Subscriber**>(subscribers_.bytes().data());
  return std::atomic_ref(table[2 * IndexOf(qpn) + (side == QueueSide::kSend ? 0 : 1)]);
}

Subscriber* CompletionRing::SubscriberOf(const abi::Completion& entry) const {
  if (IndexOf(QpNumber{entry.qpn()}) >= qp_count_) {
    return nullptr;
  }
  const QpNumber qpn{entry.qpn()};
  const bool of_send = entry.kind() == abi::CompletionKind::kSendQueue;
  Subscriber* subscriber =
      SubscriberAt(qpn, of_send ? QueueSide::kSend : QueueSide::kReceive).load();
  return subscriber != nullptr && subscriber->qpn == qpn ? subscriber : nullptr;
}

Completion CompletionRing::Describe(const abi::Completion& entry, const Ledger::Entry& request,
                                    const Subscriber& subscriber) const {
  Completion completion{.id = request.id,
                        .status = static_cast<CompletionStatus>(entry.status()),
                        .opcode = request.opcode,
                        .qpn = QpNumber{entry.qpn()},
                        .queue_pair = subscriber.id,
                        .timestamp = std::chrono::nanoseconds(entry.timestamp())};
  if (!completion.ok()) {
    return completion;
  }
  completion.length = entry.length();
  completion.solicited = entry.solicited();
  if (entry.kind() == abi::CompletionKind::kWriteWithImmediate) {
    completion.opcode = Opcode::kReceiveWriteWithImmediate;
    completion.immediate = entry.immediate();
  } else if (entry.kind() == abi::CompletionKind::kReceiveWithImmediate) {
    completion.immediate = entry.immediate();
  } else if (entry.kind() == abi::CompletionKind::kReceiveWithInvalidate) {
    completion.invalidated = RemoteKey{entry.immediate()};
  }
  if (subscriber.datagrams && entry.local_address() < addresses_.size()) {
    const LocalAddress& address = addresses_[entry.local_address()];
    completion.source = DatagramSource{.qpn = QpNumber{entry.source_qpn()},
                                       .local_address = entry.local_address(),
                                       .vlan = address.vlan,
                                       .ipv4 = address.ip.is_ipv4()};
  }
  return completion;
}

void CompletionRing::ConsumeUpTo(std::uint64_t position) {
  consumed_.store(position, std::memory_order_release);
  RingBeforeDoorbellBarrier();
  doorbells_.Ring(abi::Doorbell::kCqConsumed, index_, static_cast<std::uint32_t>(position));
}

void CompletionRing::BeginVisit() {
  while (visit_epoch_.fetch_or(1) % 2 == 1) {
    std::this_thread::yield();
  }
}

std::size_t CompletionRing::Poll(std::span<Completion> completions) {
  if (completions.empty() || exported_.load(std::memory_order_relaxed) ||
      !entries_.Landed(consumed_.load(std::memory_order_acquire))) {
    return 0;
  }
  BeginVisit();
  std::uint64_t position = consumed_.load(std::memory_order_relaxed);
  std::size_t count = 0;
  Retired retired;
  const std::uint64_t lap_end = position + entries_.size();
  for (; count < completions.size() && position < lap_end && entries_.Landed(position);
       ++position) {
    const abi::Completion entry = entries_.Load(position);
    if (Subscriber* subscriber = SubscriberOf(entry)) {
      const std::optional<Ledger::Entry> request = retired.Add(*subscriber, entry.index());
      if (request && !subscriber->leaving) {
        completions[count++] = Describe(entry, *request, *subscriber);
      }
    }
  }
  ConsumeUpTo(position);
  retired.Free();
  EndVisit();
  return count;
}

std::size_t CompletionRing::Wait(std::span<Completion> completions,
                                 std::chrono::nanoseconds timeout) {
  std::size_t count = Poll(completions);
  if (count > 0 || completions.empty()) {
    return count;
  }
  const BusTime deadline = DeadlineAfter(doorbells_.Now(), timeout);
  for (bool late = false; count == 0 && !late && !doorbells_.failed();) {
    late = !doorbells_.Pause(deadline) || doorbells_.Now() >= deadline;
    count = Poll(completions);
  }
  return count;
}

void CompletionRing::Arm(ArmFor what, ArmFrom from) {
  if (exported_) {
    return;
  }
  // A sweep's doorbell must not overtake this one, or the device would drop it as going back.
  BeginVisit();
  const std::uint64_t consumed = consumed_.load(std::memory_order_relaxed);
  const std::uint64_t first = from == ArmFrom::kNew ? entries_.EndOfLanded(consumed) : consumed;
  doorbells_.Ring(
      what == ArmFor::kSolicited ? abi::Doorbell::kCqArmSolicited : abi::Doorbell::kCqArm, index_,
      static_cast<std::uint32_t>(first));
  EndVisit();
}

Result<void> CompletionRing::Resize(std::uint32_t depth) {
  if (exported_) {
    return Error(ErrorCode::kWrongState, "an exported completion queue cannot be resized");
  }
  SKERRY_RETURN_IF_ERROR(
      CheckRange("depth", depth, 1, control_->info().limits.completion_queue_depth));
  BeginVisit();
  const std::uint64_t start = consumed_.load(std::memory_order_relaxed);
  const std::uint64_t waiting = entries_.EndOfLanded(start) - start;
  const Result<CqGrant> grant =
      waiting <= depth
          ? control_->ResizeCq(index_, CeilLog2(depth), static_cast<std::uint32_t>(start))
          : Error(ErrorCode::kInvalidArgument, "depth is " + std::to_string(depth) + ", and " +
                                                   std::to_string(waiting) +
                                                   " completions are waiting");
  if (grant.ok()) {
    entries_ = CqEntries(grant->ring);
  }
  EndVisit();
  SKERRY_RETURN_IF_ERROR(grant);
  return {};
}

Result<ExportedCompletionQueue> CompletionRing::Export(const Placement& placement) {
  if (exported_) {
    return Error(ErrorCode::kWrongState, "the completion queue has been exported already");
  }
  void* ring = entries_.data();
  if (placement.region != nullptr) {
    // Zeros pass for an empty ring only from index 0 on.
    if (consumed_ != 0) {
      return Error(ErrorCode::kWrongState, "a completion queue cannot be placed once it was used");
    }
    SKERRY_ASSIGN_OR_RETURN(Placed placed,
                            Placed::At(placement, depth() * sizeof(abi::Completion), *control_));
    SKERRY_RETURN_IF_ERROR(control_->PlaceCq(index_, placed.place));
    placed_ = std::move(placed);
    ring = placed_.start;
  }
  exported_ = true;
  return ExportedCompletionQueue{ring, depth(), static_cast<std::uint32_t>(consumed_),
                                 doorbells_.Export(abi::Doorbell::kCqConsumed, index_)};
}

void CompletionRing::Sweep() {
  if (exported_) {
    return;
  }
  BeginVisit();
  const std::uint64_t start = consumed_.load(std::memory_order_relaxed);
  const std::uint64_t end = entries_.EndOfLanded(start);
  // The device appends meanwhile, so what stays moves towards the end.
  std::uint64_t first_kept = end;
  Retired retired;
  for (std::uint64_t position = end; position > start; --position) {
    const abi::Completion entry = entries_.Load(position - 1);
    Subscriber* subscriber = SubscriberOf(entry);
    if (subscriber != nullptr && !subscriber->leaving) {
      entries_.Store(--first_kept, entry);
    } else if (subscriber != nullptr && subscriber->shared != nullptr) {
      retired.Add(*subscriber, entry.index());
    }
  }
  if (first_kept != start) {
    ConsumeUpTo(first_kept);
  }
  retired.Free();
  EndVisit();
}

void CompletionRing::Subscribe(Subscriber& subscriber) {
  SubscriberAt(subscriber.qpn, subscriber.side).store(&subscriber);
}

void CompletionRing::Unsubscribe(Subscriber& subscriber) {
  SubscriberAt(subscriber.qpn, subscriber.side).store(nullptr);
  // A visit that began before the store may hold the pointer. It takes at most one lap.
  const std::uint64_t epoch = visit_epoch_.load();
  while (epoch % 2 == 1 && visit_epoch_.load() == epoch) {
    std::this_thread::yield();
  }
}

}  // namespace skerry::internal
