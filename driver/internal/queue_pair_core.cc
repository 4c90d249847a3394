#include "driver/internal/queue_pair_core.h"

#include <algorithm>
#include <string>
#include <utility>

#include "driver/congestion/plane.h"
#include "driver/internal/common.h"
#include "driver/internal/paths.h"
#include "driver/internal/posting.h"

namespace skerry::internal {

Result<std::unique_ptr<QueuePairCore>> QueuePairCore::Create(
    const std::shared_ptr<SlotPool>& slots, std::shared_ptr<CompletionRing> send_cq,
    std::shared_ptr<CompletionRing> receive_cq) {
  ControlPlane& control = slots->domain().control();
  if (send_cq->control() != &control || receive_cq->control() != &control) {
    return Error(ErrorCode::kInvalidArgument,
                 "the completion queue and the protection domain are of different devices");
  }
  SKERRY_ASSIGN_OR_RETURN(const QpSlot slot, slots->Take());
  const SharedReceives* shared = slots->shared_receives();
  const QpRequest request{NewObjectId(), slots->domain().number(), send_cq->index(),
                          receive_cq->index(), shared != nullptr ? shared->index() : 0};
  const Result<QpNumber> number = control.CreateQp(slot.index, request);
  if (!number.ok()) {
    slots->Give(slot);
    return number.error();
  }
  return std::make_unique<QueuePairCore>(slots, slot, request.id, *number, std::move(send_cq),
                                         std::move(receive_cq));
}

QueuePairCore::QueuePairCore(std::shared_ptr<SlotPool> slots, const QpSlot& slot, ObjectId id,
                             QpNumber number, std::shared_ptr<CompletionRing> send_cq,
                             std::shared_ptr<CompletionRing> receive_cq)
    : slots_(std::move(slots)),
      slot_(slot),
      id_(id),
      number_(number),
      send_cq_(std::move(send_cq)),
      receive_cq_(std::move(receive_cq)),
      sends_(control().doorbells(), slot, slots_->options(), slots_->shape(), number,
             slots_->domain().windows()),
      receives_(control().doorbells(), slot, slots_->options(), slots_->shape()),
      send_subscriber_{&sends_.ledger(), QueueSide::kSend, number, id},
      receive_subscriber_{&receives_.ledger(), QueueSide::kReceive, number, id} {
  if (SharedReceives* shared = slots_->shared_receives()) {
    receive_subscriber_.shared = &shared->ledger();
  }
  receive_subscriber_.datagrams = slots_->shape().service == Service::kDatagram;
  BeginLife();
}

QueuePairCore::~QueuePairCore() {
  if (!closed_) {
    (void)Close();
  }
}

Result<void> QueuePairCore::Close() {
  closed_ = true;
  SetLeaving(true);
  Result<void> destroyed = control().DestroyQp(slot_.index);
  EndLife(destroyed.ok());
  slots_->Give(slot_);
  return destroyed;
}

void QueuePairCore::BeginLife() {
  const QueuePairOptions& options = slots_->options();
  attributes_ = {.send_psn = options.first_psn ? *options.first_psn : control().NextPsn()};
  attributes_.connection.max_reads_in =
      std::min(attributes_.connection.max_reads_in, options.max_reads_in);
  proposal_ = {.slot = kNoSlot};
  if (IsConnection(options.service)) {
    // If the device has failed, the next call says so.
    const Result<CongestionTerms> proposal = control().congestion().Proposal();
    proposal_ = proposal ? *proposal : CongestionTerms{};
  }
  sends_.Restart();
  receives_.Restart();
  SetLeaving(false);
  send_cq_->Subscribe(send_subscriber_);
  receive_cq_->Subscribe(receive_subscriber_);
}

void QueuePairCore::SetLeaving(bool leaving) {
  send_subscriber_.leaving = leaving;
  receive_subscriber_.leaving = leaving;
}

void QueuePairCore::EndLife(bool device_answers) {
  if (device_answers && !sends_.ledger().empty()) {
    send_cq_->Sweep();
  }
  if (device_answers && (receive_subscriber_.shared != nullptr || !receives_.ledger().empty())) {
    receive_cq_->Sweep();
  }
  send_cq_->Unsubscribe(send_subscriber_);
  receive_cq_->Unsubscribe(receive_subscriber_);
}

Endpoint QueuePairCore::endpoint() const {
  Endpoint own{.mac = device().mac,
               .ip = device().ip,
               .qpn = number_,
               .psn = attributes_.send_psn,
               .congestion = proposal_};
  if (const std::optional<std::uint32_t> index = attributes_.connection.local_address) {
    own.ip = device().addresses[*index].ip;
  } else if (const auto fitting = ChooseLocalAddress(device().addresses, attributes_.peer.ip, {});
             fitting.ok()) {
    own.ip = device().addresses[*fitting].ip;
  }
  return own;
}

CongestionTerms QueuePairCore::TermsWith(const QueuePairAttributes& attributes) const {
  const CongestionTerms& theirs = attributes.peer.congestion;
  const bool stands = proposal_.slot == kNoSlot || proposal_.slot == theirs.slot;
  return {attributes.connection.congestion_slot.value_or(stands ? proposal_.slot : kBuiltInSlot),
          attributes.connection.probes.value_or(proposal_.probes && theirs.probes)};
}

Result<void> QueuePairCore::CheckConnect(const QueuePairAttributes& attributes) const {
  const QpState state = last_known_state_;
  if (state != QpState::kReset && state != QpState::kInit) {
    return Error(ErrorCode::kWrongState, std::string("the queue pair's state is ") +
                                             ToString(state) + ": reset it before connecting it");
  }
  return CheckFor(QpState::kReadyToSend, attributes);
}

Result<void> QueuePairCore::CheckFor(QpState state, const QueuePairAttributes& attributes) const {
  const QueuePairOptions& options = slots_->options();
  return CheckAttributes(device(), options.service, options.max_reads_in, state, attributes);
}

Result<void> QueuePairCore::Connect(const QueuePairAttributes& attributes) {
  SKERRY_RETURN_IF_ERROR(CheckConnect(attributes));
  if (last_known_state_ == QpState::kReset) {
    SKERRY_RETURN_IF_ERROR(Modify(QpState::kInit, attributes));
  }
  SKERRY_RETURN_IF_ERROR(Modify(QpState::kReadyToReceive, attributes));
  return Modify(QpState::kReadyToSend, attributes);
}

Result<void> QueuePairCore::Modify(QpState state, const QueuePairAttributes& attributes) {
  const QpState from = last_known_state_;
  SKERRY_RETURN_IF_ERROR(CheckTransition(from, state));
  if (on_nic() && state == QpState::kReset && from != QpState::kReset) {
    return Error(ErrorCode::kUnsupported,
                 "a queue pair on the NIC cannot be reset, as the program keeps its indices");
  }
  if (exported_ && state == QpState::kReset && from != QpState::kReset) {
    return Error(ErrorCode::kUnsupported,
                 "an exported queue pair cannot be reset, as its driver keeps its indices");
  }
  if (TakesAttributes(state)) {
    SKERRY_RETURN_IF_ERROR(CheckFor(state, attributes));
    SKERRY_RETURN_IF_ERROR(CheckChange(from, attributes_, attributes));
  }
  const QueuePairAttributes next = TakesAttributes(state) ? attributes : attributes_;
  const CongestionTerms terms = TermsWith(next);
  QueuePairAttributes agreed = next;
  agreed.connection.congestion_slot = terms.slot;
  agreed.connection.probes = terms.probes;
  SetLeaving(state == QpState::kReset);
  if (Result<void> modified = control().ModifyQp(slot_.index, state, agreed); !modified.ok()) {
    SetLeaving(false);
    if (FailedWith(modified, ErrorCode::kWrongState)) {
      // The device has moved on by itself: say where to.
      SKERRY_ASSIGN_OR_RETURN(const QpState actual, QueryState());
      SKERRY_RETURN_IF_ERROR(CheckTransition(actual, state));
    }
    return modified;
  }
  attributes_ = next;
  sends_.SetMtu(MtuInEffect(device(), slots_->shape().service, next.connection.mtu));
  last_known_state_ = state;
  if (state == QpState::kReset) {
    EndLife(/*device_answers=*/true);
    BeginLife();
  }
  return {};
}

Result<QpState> QueuePairCore::QueryState() {
  SKERRY_ASSIGN_OR_RETURN(const QpState state, control().QueryQp(slot_.index));
  last_known_state_ = state;
  return state;
}

Result<ExportedSendQueue> QueuePairCore::ExportSends(const Placement& placement) {
  if (exported_ || on_nic()) {
    return Error(ErrorCode::kWrongState, "the send ring has been handed over already");
  }
  if (!sends_.ledger().empty()) {
    return Error(ErrorCode::kBusy, "the queue pair has sends outstanding");
  }
  void* ring = slot_.send_ring.data();
  if (placement.region != nullptr) {
    SKERRY_ASSIGN_OR_RETURN(Placed placed,
                            Placed::At(placement, slot_.send_ring.size(), control()));
    SKERRY_RETURN_IF_ERROR(control().PlaceSendRing(slot_.index, placed.place));
    placed_ = std::move(placed);
    ring = placed_.start;
  }
  exported_ = true;
  return ExportedSendQueue{ring, 1U << slots_->shape().send_ring_log2, sends_.next_index(),
                           Raw(number_),
                           control().doorbells().Export(abi::Doorbell::kSend, slot_.index)};
}

PostResult QueuePairCore::PostSend(std::span<const SendRequest> chain) {
  const QpState state = last_known_state_.load(std::memory_order_acquire);
  if ((!Sends(state) && state != QpState::kError) || on_nic() || exported_) {
    return RefuseChain(chain);
  }
  return sends_.Post(chain);
}

PostResult QueuePairCore::PostReceive(std::span<const ReceiveRequest> chain) {
  if (receive_subscriber_.shared != nullptr) {
    return RefuseChain(chain, PostStatus::kSharedReceives);
  }
  if (last_known_state_.load(std::memory_order_acquire) == QpState::kReset || on_nic()) {
    return RefuseChain(chain);
  }
  return receives_.Post(chain);
}

}  // namespace skerry::internal
