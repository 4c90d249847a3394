#include "driver/program_objects.h"

#include <string>
#include <utility>

#include "driver/internal/common.h"
#include "driver/nic/program_parts.h"
#include "driver/nic/queues.h"

namespace skerry {

using internal::Gone;
using internal::ReadValue;
using internal::WriteValue;

SyncEvent::SyncEvent(std::shared_ptr<const internal::EventParts> parts)
    : parts_(std::move(parts)) {}

std::uint32_t SyncEvent::handle() const {
  return parts_ ? runtime::InEventView(parts_->memory.address) : 0;
}

Result<std::uint64_t> SyncEvent::Get() const {
  return parts_ ? ReadValue<std::uint64_t>(parts_->program->nic(), handle()) : Gone("sync event");
}

Result<void> SyncEvent::Set(std::uint64_t value) const {
  return parts_ ? WriteValue(parts_->program->nic(), handle(), value) : Gone("sync event");
}

Result<void> SyncEvent::Add(std::uint64_t value) const {
  return parts_ ? WriteValue(parts_->program->nic(), handle() + sizeof value, value)
                : Gone("sync event");
}

Result<std::uint64_t> SyncEvent::Wait(std::uint64_t threshold,
                                      std::chrono::nanoseconds timeout) const {
  SKERRY_ASSIGN_OR_RETURN(std::uint64_t value, Get());
  const Result<void> waited = parts_->program->Await(
      timeout, "a sync event to reach " + std::to_string(threshold), [&]() -> Result<bool> {
        if (value < threshold) {
          SKERRY_ASSIGN_OR_RETURN(value, Get());
        }
        return value >= threshold;
      });
  if (internal::FailedWith(waited, ErrorCode::kTimeout)) {
    return Error(ErrorCode::kTimeout,
                 waited.error().message() + "; it is " + std::to_string(value));
  }
  SKERRY_RETURN_IF_ERROR(waited);
  return value;
}

Result<MemoryRegion> SyncEvent::Export(ProtectionDomain& domain) const {
  if (!parts_) {
    return Gone("sync event");
  }
  internal::Block view = parts_->memory;
  view.address = handle();
  return internal::NicObjects::Register(
      domain, view, {.remote_write = true, .remote_read = true, .remote_atomic = true});
}

NicCompletionQueue::NicCompletionQueue(std::shared_ptr<const internal::CompletionQueueParts> parts)
    : parts_(std::move(parts)) {}

std::uint32_t NicCompletionQueue::handle() const { return parts_ ? parts_->state.address : 0; }

ObjectId NicCompletionQueue::id() const { return parts_ ? parts_->ring->id() : ObjectId{}; }

NicThread::NicThread(std::shared_ptr<const internal::ThreadParts> parts)
    : parts_(std::move(parts)) {}

std::uint32_t NicThread::handle() const { return parts_ ? parts_->number : runtime::kEventThread; }

const NicBuffer& NicThread::storage() const {
  static const NicBuffer kNone;
  return parts_ ? parts_->storage : kNone;
}

Result<void> NicThread::Notify() const {
  if (!parts_) {
    return Gone("thread");
  }
  SKERRY_RETURN_IF_ERROR(parts_->program->Check());
  return parts_->program->Notify(parts_->number);
}

// As skerry_request_notification does it: watch first, and look afterwards.
Result<void> NicThread::NotifyOn(const NicCompletionQueue& completions) const {
  if (!parts_ || !completions.parts_) {
    return Gone(parts_ ? "completion queue" : "thread");
  }
  if (completions.parts_->program != parts_->program) {
    return Error(ErrorCode::kInvalidArgument, "completions is of another program");
  }
  SKERRY_RETURN_IF_ERROR(parts_->program->Check());
  internal::NicPlane& nic = parts_->program->nic();
  constexpr runtime::Address kWatch = runtime::RegisterAddress(abi::CoreRegister::kWatch);
  SKERRY_ASSIGN_OR_RETURN(const auto queue,
                          ReadValue<runtime::CompletionQueue>(nic, completions.handle()));
  const runtime::Address next = runtime::NextEntry(queue);
  SKERRY_RETURN_IF_ERROR(WriteValue(nic, kWatch, runtime::WatchFor(next, parts_->number)));
  SKERRY_ASSIGN_OR_RETURN(const auto entry, ReadValue<abi::Completion>(nic, next));
  return runtime::IsNext(queue, entry) ? parts_->program->Notify(parts_->number) : Result<void>();
}

Result<bool> NicThread::HasFinished() const {
  return parts_ ? parts_->HasFinished() : Gone("thread");
}

NicQueuePair::NicQueuePair(std::shared_ptr<internal::QueuePairParts> parts)
    : parts_(std::move(parts)) {}

std::uint32_t NicQueuePair::handle() const { return parts_ ? parts_->state.address : 0; }

QueuePair& NicQueuePair::queue_pair() const {
  return parts_ ? *parts_->queue_pair : internal::NicObjects::ClosedQueuePair();
}

}  // namespace skerry
