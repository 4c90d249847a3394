#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

#include "driver/internal/control_plane.h"
#include "driver/internal/domain.h"
#include "driver/internal/qp_rules.h"
#include "driver/internal/shared_receives.h"

namespace skerry::internal {

// Reserved slots of one shape. Every queue pair has its slot from one of these: one that was
// created alone, from a pool of one that ends with it. Thread-safe.
class SlotPool {
 public:
  static Result<std::shared_ptr<SlotPool>> Reserve(std::shared_ptr<Domain> domain, std::size_t size,
                                                   const QueuePairOptions& options);

  SlotPool(std::shared_ptr<Domain> domain, std::size_t size, const QueuePairOptions& options,
           const QpShape& shape);
  ~SlotPool() { Dissolve(); }

  Domain& domain() const { return *domain_; }
  SharedReceives* shared_receives() const { return shared_receives_.get(); }
  const QueuePairOptions& options() const { return options_; }
  const QpShape& shape() const { return shape_; }
  std::size_t size() const { return size_; }
  std::size_t available() const;

  Result<QpSlot> Take();
  void Give(const QpSlot& slot);

  // Returns the free slots to the device now, and the others as they come back.
  void Dissolve();

 private:
  const std::shared_ptr<Domain> domain_;
  const std::shared_ptr<SharedReceives> shared_receives_;  // May be null.
  const std::size_t size_;
  const QueuePairOptions options_;
  const QpShape shape_;

  mutable std::mutex mutex_;
  std::deque<QpSlot> free_;
  bool dissolved_ = false;
};

}  // namespace skerry::internal
