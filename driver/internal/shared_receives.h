#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "driver/internal/control_plane.h"
#include "driver/internal/domain.h"
#include "driver/internal/shared_ledger.h"
#include "driver/shared_receive_queue.h"

namespace skerry::internal {

// What a SharedReceiveQueue holds, together with the queue pairs that use it.
class SharedReceives {
 public:
  static Result<std::shared_ptr<SharedReceives>> Create(std::shared_ptr<Domain> domain,
                                                        const SharedReceiveQueueOptions& options);

  SharedReceives(std::shared_ptr<Domain> domain, const SharedReceiveQueueOptions& options,
                 const SrqRequest& request, const QpSlot& slot);
  ~SharedReceives() { (void)Close(); }

  // The last call before destruction.
  Result<void> Close();

  ControlPlane& control() const { return domain_->control(); }
  ObjectId id() const { return id_; }
  std::uint32_t index() const { return slot_.index; }
  const SharedReceiveQueueOptions& options() const { return options_; }
  SharedLedger& ledger() { return ledger_; }

  PostResult Post(std::span<const ReceiveRequest> chain);

 private:
  PostStatus Append(const ReceiveRequest& request);

  std::shared_ptr<Domain> domain_;  // Null once closed.
  const SharedReceiveQueueOptions options_;
  const Doorbells doorbells_;
  const ObjectId id_;
  const QpSlot slot_;
  const std::uint32_t slots_log2_;
  std::uint16_t next_index_;
  SharedLedger ledger_;
};

}  // namespace skerry::internal
