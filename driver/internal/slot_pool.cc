#include "driver/internal/slot_pool.h"

#include <string>
#include <utility>

#include "driver/internal/common.h"

namespace skerry::internal {
namespace {

// The caller's SharedReceiveQueue may move or go.
QueuePairOptions AsKept(QueuePairOptions options) {
  if (std::exchange(options.shared_receives, nullptr) != nullptr) {
    options.receive_depth = 0;
    options.max_receive_sges = 0;
  }
  return options;
}

}  // namespace

Result<std::shared_ptr<SlotPool>> SlotPool::Reserve(std::shared_ptr<Domain> domain,
                                                    std::size_t size,
                                                    const QueuePairOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const QpShape shape, ShapeFor(options));
  if (const SharedReceiveQueue* shared = options.shared_receives) {
    if (!shared->receives_) {
      return Gone("shared receive queue");
    }
    if (&shared->receives_->control() != &domain->control()) {
      return Error(ErrorCode::kInvalidArgument,
                   "shared_receives and the protection domain are of different devices");
    }
  }
  auto pool = std::make_shared<SlotPool>(std::move(domain), size, options, shape);
  while (pool->free_.size() < size) {
    SKERRY_ASSIGN_OR_RETURN(const QpSlot slot, pool->domain().control().ReserveQpSlot(shape));
    pool->free_.push_back(slot);
  }
  return pool;
}

SlotPool::SlotPool(std::shared_ptr<Domain> domain, std::size_t size,
                   const QueuePairOptions& options, const QpShape& shape)
    : domain_(std::move(domain)),
      shared_receives_(shape.shared_receives ? options.shared_receives->receives_ : nullptr),
      size_(size),
      options_(AsKept(options)),
      shape_(shape) {}

std::size_t SlotPool::available() const {
  const std::lock_guard lock(mutex_);
  return free_.size();
}

Result<QpSlot> SlotPool::Take() {
  const std::lock_guard lock(mutex_);
  if (free_.empty()) {
    return Error(ErrorCode::kTableFull,
                 "all " + std::to_string(size_) + " queue pairs of the pool are in use");
  }
  const QpSlot slot = free_.front();
  free_.pop_front();
  return slot;
}

void SlotPool::Give(const QpSlot& slot) {
  const std::lock_guard lock(mutex_);
  if (dissolved_) {
    domain_->control().FreeQpSlot(slot.index);
  } else {
    free_.push_back(slot);
  }
}

void SlotPool::Dissolve() {
  const std::lock_guard lock(mutex_);
  dissolved_ = true;
  for (const QpSlot& slot : free_) {
    domain_->control().FreeQpSlot(slot.index);
  }
  free_.clear();
}

}  // namespace skerry::internal
