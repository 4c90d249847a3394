#include "driver/queue_pair_pool.h"

#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/queue_pair_core.h"
#include "driver/internal/slot_pool.h"

namespace skerry {

Result<QueuePairPool> QueuePairPool::Create(ProtectionDomain& domain, std::size_t size,
                                            const QueuePairOptions& options) {
  if (!domain.domain_) {
    return internal::Gone("protection domain");
  }
  if (size == 0) {
    return Error(ErrorCode::kInvalidArgument, "size is 0, and a pool needs a queue pair");
  }
  SKERRY_ASSIGN_OR_RETURN(auto slots, internal::SlotPool::Reserve(domain.domain_, size, options));
  return QueuePairPool(std::move(slots));
}

QueuePairPool::QueuePairPool(std::shared_ptr<internal::SlotPool> slots)
    : slots_(std::move(slots)) {}

QueuePairPool::QueuePairPool(QueuePairPool&&) noexcept = default;

QueuePairPool& QueuePairPool::operator=(QueuePairPool&& other) noexcept {
  QueuePairPool taken(std::move(other));
  std::swap(slots_, taken.slots_);
  return *this;
}

QueuePairPool::~QueuePairPool() {
  if (slots_) {
    slots_->Dissolve();
  }
}

Result<QueuePair> QueuePairPool::Acquire(CompletionQueue& send_completions,
                                         CompletionQueue& receive_completions) {
  if (!slots_) {
    return internal::Gone("pool");
  }
  return QueuePair::Start(slots_, send_completions, receive_completions);
}

Result<void> QueuePairPool::Release(QueuePair& queue_pair) {
  if (queue_pair.core_ && &queue_pair.core_->slots() != slots_.get()) {
    return Error(ErrorCode::kInvalidArgument, "the queue pair is not from this pool");
  }
  return queue_pair.Close();
}

std::size_t QueuePairPool::size() const { return slots_ ? slots_->size() : 0; }

std::size_t QueuePairPool::available() const { return slots_ ? slots_->available() : 0; }

}  // namespace skerry
