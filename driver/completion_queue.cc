#include "driver/completion_queue.h"

#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/completion_ring.h"

namespace skerry {

Result<CompletionQueue> CompletionQueue::Create(Device& device,
                                                const CompletionQueueOptions& options) {
  if (!device.control_) {
    return internal::Gone("device");
  }
  SKERRY_ASSIGN_OR_RETURN(auto ring, internal::CompletionRing::Create(device.control_, options));
  return CompletionQueue(std::move(ring));
}

CompletionQueue::CompletionQueue(std::shared_ptr<internal::CompletionRing> ring)
    : ring_(std::move(ring)) {}
CompletionQueue::CompletionQueue(CompletionQueue&&) noexcept = default;
CompletionQueue& CompletionQueue::operator=(CompletionQueue&&) noexcept = default;
CompletionQueue::~CompletionQueue() = default;

Result<void> CompletionQueue::Close() {
  if (!ring_) {
    return internal::Gone("completion queue");
  }
  if (ring_.use_count() > 1) {
    return Error(ErrorCode::kBusy, "a queue pair still uses the completion queue");
  }
  return std::exchange(ring_, nullptr)->Close();
}

ObjectId CompletionQueue::id() const { return ring_ ? ring_->id() : ObjectId{}; }

std::uint32_t CompletionQueue::depth() const { return ring_ ? ring_->depth() : 0; }

std::size_t CompletionQueue::Poll(std::span<Completion> completions) {
  return ring_ ? ring_->Poll(completions) : 0;
}

std::optional<Completion> CompletionQueue::Poll() {
  Completion completion;
  return Poll({&completion, 1}) == 1 ? std::optional(completion) : std::nullopt;
}

std::size_t CompletionQueue::Wait(std::span<Completion> completions,
                                  std::chrono::nanoseconds timeout) {
  return ring_ ? ring_->Wait(completions, timeout) : 0;
}

std::optional<Completion> CompletionQueue::Wait(std::chrono::nanoseconds timeout) {
  Completion completion;
  return Wait({&completion, 1}, timeout) == 1 ? std::optional(completion) : std::nullopt;
}

void CompletionQueue::Arm(ArmFor what, ArmFrom from) {
  if (ring_) {
    ring_->Arm(what, from);
  }
}

Result<void> CompletionQueue::Resize(std::uint32_t depth) {
  return ring_ ? ring_->Resize(depth) : internal::Gone("completion queue");
}

Result<ExportedCompletionQueue> CompletionQueue::Export(const Placement& placement) {
  return ring_ ? ring_->Export(placement) : internal::Gone("completion queue");
}

}  // namespace skerry
