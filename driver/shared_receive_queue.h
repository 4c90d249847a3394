#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "driver/memory.h"
#include "driver/result.h"
#include "driver/types.h"
#include "driver/work.h"

namespace skerry {

namespace internal {
class SharedReceives;
class SlotPool;
}  // namespace internal

struct SharedReceiveQueueOptions {
  std::uint32_t depth = 1024;  // Receives that may be outstanding.
  std::uint32_t max_sges = 1;
  // For tests: where the ring's 16-bit counter starts.
  std::uint32_t first_index = 0;
};

// Receives for many queue pairs: see QueuePairOptions::shared_receives. They are taken in the order
// of posting, and each completes on the completion queue of the queue pair that took it. Their keys
// are of this queue's domain.
//
// One thread at a time may post, without allocating, locking or reading a register. Its completions
// may be polled by many.
class SharedReceiveQueue {
 public:
  // Fails with kTableFull when the device has no more queue pairs.
  static Result<SharedReceiveQueue> Create(ProtectionDomain& domain,
                                           const SharedReceiveQueueOptions& options = {});

  SharedReceiveQueue(SharedReceiveQueue&&) noexcept;
  SharedReceiveQueue& operator=(SharedReceiveQueue&&) noexcept;
  ~SharedReceiveQueue();

  // Destroys the queue now, and reports how it went. Fails with kBusy, and changes nothing, while a
  // queue pair or pool uses it.
  Result<void> Close();

  ObjectId id() const;
  const SharedReceiveQueueOptions& options() const;

  // Asks for one EventKind::kSrqLimit, when a receive is taken and fewer than `limit` are left. It
  // may be up to the depth, and 0 takes the request back.
  Result<void> SetLimit(std::uint32_t limit);

  // Posts a chain in order, with one doorbell.
  PostResult PostReceive(std::span<const ReceiveRequest> chain);
  PostResult PostReceive(const ReceiveRequest& request) { return PostReceive({&request, 1}); }

  // How many more requests it takes now.
  std::uint32_t room() const;

 private:
  friend class internal::SlotPool;

  explicit SharedReceiveQueue(std::shared_ptr<internal::SharedReceives> receives);

  std::shared_ptr<internal::SharedReceives> receives_;  // Null once closed or moved from.
};

}  // namespace skerry
