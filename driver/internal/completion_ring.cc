#include "driver/internal/completion_ring.h"

#include <iterator>
#include <thread>
#include <utility>

#include "driver/internal/common.h"

namespace skerry::internal {
namespace {

constexpr std::size_t kPhaseWord = abi::Completion::kPhaseOffset / 64;
constexpr std::uint32_t kQpIndexMask = (1U << abi::kQpIndexBits) - 1;

constexpr bool SameNumber(CompletionStatus status, abi::Status code) {
  return static_cast<int>(status) == static_cast<int>(code);
}
static_assert(
    SameNumber(CompletionStatus::kSuccess, abi::Status::kSuccess) &&
    SameNumber(CompletionStatus::kLocalLengthError, abi::Status::kLocalLengthError) &&
    SameNumber(CompletionStatus::kLocalOperationError, abi::Status::kLocalOperationError) &&
    SameNumber(CompletionStatus::kLocalProtectionError, abi::Status::kLocalProtectionError) &&
    SameNumber(CompletionStatus::kFlushed, abi::Status::kFlushed) &&
    SameNumber(CompletionStatus::kBadResponse, abi::Status::kBadResponse) &&
    SameNumber(CompletionStatus::kLocalAccessError, abi::Status::kLocalAccessError) &&
    SameNumber(CompletionStatus::kRemoteInvalidRequest, abi::Status::kRemoteInvalidRequest) &&
    SameNumber(CompletionStatus::kRemoteAccessError, abi::Status::kRemoteAccessError) &&
    SameNumber(CompletionStatus::kRemoteOperationError, abi::Status::kRemoteOperationError) &&
    SameNumber(CompletionStatus::kRetryExceeded, abi::Status::kRetryExceeded) &&
    SameNumber(CompletionStatus::kRnrRetryExceeded, abi::Status::kRnrRetryExceeded));

Completion Describe(const abi::Completion& entry, const Ledger::Entry& request, ObjectId source) {
  Completion completion{.id = request.id,
                        .status = static_cast<CompletionStatus>(entry.status()),
                        .opcode = request.opcode,
                        .qpn = QpNumber{entry.qpn()},
                        .queue_pair = source,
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
  }
  return completion;
}

}  // namespace

Result<std::shared_ptr<CompletionRing>> CompletionRing::Create(
    std::shared_ptr<ControlPlane> control, const CompletionQueueOptions& options) {
  const DeviceLimits& limits = control->info().limits;
  SKERRY_RETURN_IF_ERROR(CheckRange("depth", options.depth, 1, limits.completion_queue_depth));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("first_index", options.first_index, 0, (1U << abi::kCqIndexBits) - 1));
  SKERRY_ASSIGN_OR_RETURN(Pages subscribers,
                          Pages::Allocate(sizeof(Subscriber*) * 2 * limits.queue_pairs));
  const CqRequest request{NewObjectId(), CeilLog2(options.depth), options.first_index};
  SKERRY_ASSIGN_OR_RETURN(const CqGrant grant, control->CreateCq(request));
  return std::make_shared<CompletionRing>(std::move(control), request, grant,
                                          std::move(subscribers));
}

CompletionRing::CompletionRing(std::shared_ptr<ControlPlane> control, const CqRequest& request,
                               const CqGrant& grant, Pages subscribers)
    : control_(std::move(control)),
      doorbells_(control_->doorbells()),
      id_(request.id),
      index_(grant.index),
      qp_count_(control_->info().limits.queue_pairs),
      entries_(reinterpret_cast<abi::Completion*>(grant.ring.data()),
               std::size_t{1} << request.entries_log2),
      subscribers_(std::move(subscribers)),
      consumed_(request.first_index) {
  // Where the first lap's phase is 0, a zeroed entry would pass for a completion.
  for (std::uint64_t offset = 0; offset < entries_.size(); ++offset) {
    if (const std::uint64_t position = request.first_index + offset; !PhaseAt(position)) {
      EntryAt(position).set_phase(true);
    }
  }
}

Result<void> CompletionRing::Close() {
  const std::shared_ptr<ControlPlane> control = std::exchange(control_, nullptr);
  return control ? control->DestroyCq(index_) : Gone("completion queue");
}

bool CompletionRing::Landed(std::uint64_t position) const {
  // The phase lands last, and the rest of the entry is read only after it.
  abi::Completion probe;
  probe.words[kPhaseWord] =
      std::atomic_ref(EntryAt(position).words[kPhaseWord]).load(std::memory_order_acquire);
  return probe.phase() == PhaseAt(position);
}

std::atomic_ref<Subscriber*> CompletionRing::SubscriberAt(QpNumber qpn, QueueSide side) const {
  auto* table = reinterpret_cast<Subscriber**>(subscribers_.bytes().data());
  return std::atomic_ref(table[2 * (Raw(qpn) & kQpIndexMask) + (side == QueueSide::kSend ? 0 : 1)]);
}

Subscriber* CompletionRing::SubscriberOf(const abi::Completion& entry) const {
  if ((entry.qpn() & kQpIndexMask) >= qp_count_) {
    return nullptr;
  }
  const QpNumber qpn{entry.qpn()};
  const bool of_send = entry.kind() == abi::CompletionKind::kSendQueue;
  Subscriber* subscriber =
      SubscriberAt(qpn, of_send ? QueueSide::kSend : QueueSide::kReceive).load();
  return subscriber != nullptr && subscriber->qpn == qpn ? subscriber : nullptr;
}

void CompletionRing::Store(std::uint64_t position, abi::Completion entry) {
  entry.set_phase(PhaseAt(position));
  for (std::size_t word = 0; word < std::size(entry.words); ++word) {
    // A poll may be looking at the phase.
    std::atomic_ref(EntryAt(position).words[word]).store(entry.words[word]);
  }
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
  if (completions.empty() || !Landed(consumed_.load(std::memory_order_acquire))) {
    return 0;
  }
  BeginVisit();
  std::uint64_t position = consumed_.load(std::memory_order_relaxed);
  std::size_t count = 0;
  Subscriber* to_free = nullptr;
  const std::uint64_t lap_end = position + entries_.size();
  for (; count < completions.size() && position < lap_end && Landed(position); ++position) {
    const abi::Completion entry = EntryAt(position);
    Subscriber* subscriber = SubscriberOf(entry);
    if (subscriber == nullptr) {
      continue;
    }
    const bool listed = subscriber->ledger->holds_retired();
    if (const std::optional<Ledger::Entry> request = subscriber->ledger->Retire(entry.index())) {
      completions[count++] = Describe(entry, *request, subscriber->id);
      if (!listed) {
        subscriber->next_to_free = std::exchange(to_free, subscriber);
      }
    }
  }
  ConsumeUpTo(position);

  // Only now may another thread post into the freed room. Its doorbell could otherwise overtake the
  // one above, and overrun a queue that is just deep enough.
  for (; to_free != nullptr; to_free = to_free->next_to_free) {
    to_free->ledger->FreeRetired();
  }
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
  for (bool late = false; count == 0 && !late;) {
    late = !doorbells_.Pause(deadline) || doorbells_.Now() >= deadline;
    count = Poll(completions);
  }
  return count;
}

void CompletionRing::Arm() {
  // A sweep's doorbell must not overtake this one, or the device would drop it as going back.
  BeginVisit();
  doorbells_.Ring(abi::Doorbell::kCqArm, index_,
                  static_cast<std::uint32_t>(consumed_.load(std::memory_order_relaxed)));
  EndVisit();
}

void CompletionRing::Sweep() {
  BeginVisit();
  const std::uint64_t start = consumed_.load(std::memory_order_relaxed);
  std::uint64_t end = start;
  while (end < start + entries_.size() && Landed(end)) {
    ++end;
  }
  // The device appends meanwhile, so what stays moves towards the end.
  std::uint64_t first_kept = end;
  for (std::uint64_t position = end; position > start; --position) {
    if (const abi::Completion entry = EntryAt(position - 1); SubscriberOf(entry) != nullptr) {
      Store(--first_kept, entry);
    }
  }
  if (first_kept != start) {
    ConsumeUpTo(first_kept);
  }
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
