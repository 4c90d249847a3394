#include "driver/shared_receive_queue.h"

#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/posting.h"
#include "driver/internal/shared_receives.h"

namespace skerry {
namespace {

Error Closed() { return internal::Gone("shared receive queue"); }

}  // namespace

Result<SharedReceiveQueue> SharedReceiveQueue::Create(ProtectionDomain& domain,
                                                      const SharedReceiveQueueOptions& options) {
  if (!domain.domain_) {
    return internal::Gone("protection domain");
  }
  SKERRY_ASSIGN_OR_RETURN(auto receives, internal::SharedReceives::Create(domain.domain_, options));
  return SharedReceiveQueue(std::move(receives));
}

SharedReceiveQueue::SharedReceiveQueue(std::shared_ptr<internal::SharedReceives> receives)
    : receives_(std::move(receives)) {}
SharedReceiveQueue::SharedReceiveQueue(SharedReceiveQueue&&) noexcept = default;
SharedReceiveQueue& SharedReceiveQueue::operator=(SharedReceiveQueue&&) noexcept = default;
SharedReceiveQueue::~SharedReceiveQueue() = default;

Result<void> SharedReceiveQueue::Close() {
  if (!receives_) {
    return Closed();
  }
  if (receives_.use_count() > 1) {
    return Error(ErrorCode::kBusy, "a queue pair still uses the shared receive queue");
  }
  return std::exchange(receives_, nullptr)->Close();
}

ObjectId SharedReceiveQueue::id() const { return receives_ ? receives_->id() : ObjectId{}; }

const SharedReceiveQueueOptions& SharedReceiveQueue::options() const {
  static constexpr SharedReceiveQueueOptions kNone;
  return receives_ ? receives_->options() : kNone;
}

Result<void> SharedReceiveQueue::SetLimit(std::uint32_t limit) {
  if (!receives_) {
    return Closed();
  }
  SKERRY_RETURN_IF_ERROR(internal::CheckRange("limit", limit, 0, options().depth));
  return receives_->control().SetSrqLimit(receives_->index(), limit);
}

PostResult SharedReceiveQueue::PostReceive(std::span<const ReceiveRequest> chain) {
  return receives_ ? receives_->Post(chain) : internal::RefuseChain(chain);
}

std::uint32_t SharedReceiveQueue::room() const {
  return receives_ ? receives_->ledger().room() : 0;
}

}  // namespace skerry
