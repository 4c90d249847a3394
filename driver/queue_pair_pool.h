#pragma once

#include <cstddef>
#include <memory>

#include "driver/completion_queue.h"
#include "driver/memory.h"
#include "driver/queue_pair.h"
#include "driver/result.h"

namespace skerry {

// Queue pairs whose place in the device and whose rings are set aside once, so that acquiring and
// releasing take constant time. Every call is thread-safe.
//
// Each acquisition is a new queue pair in kReset, with a new id, number and first PSN. It inherits
// nothing, and the NIC drops packets that were meant for an earlier one.
class QueuePairPool {
 public:
  // Fails with kTableFull, and keeps nothing, if the device has fewer than `size` left.
  static Result<QueuePairPool> Create(ProtectionDomain& domain, std::size_t size,
                                      const QueuePairOptions& options = {});

  QueuePairPool(QueuePairPool&&) noexcept;
  QueuePairPool& operator=(QueuePairPool&&) noexcept;
  // Queue pairs that are still out keep working.
  ~QueuePairPool();

  // The queue pair returns to the pool when it is destroyed or closed. The place that has been free
  // longest is used first. Fails with kTableFull when all are out.
  Result<QueuePair> Acquire(CompletionQueue& send_completions,
                            CompletionQueue& receive_completions);
  Result<QueuePair> Acquire(CompletionQueue& completions) {
    return Acquire(completions, completions);
  }

  // Closes `queue_pair`. Fails with kNotFound if it was already released, and with kInvalidArgument
  // if it is not from this pool.
  Result<void> Release(QueuePair& queue_pair);

  std::size_t size() const;
  std::size_t available() const;

 private:
  explicit QueuePairPool(std::shared_ptr<internal::SlotPool> slots);

  std::shared_ptr<internal::SlotPool> slots_;  // Null once moved from.
};

}  // namespace skerry
