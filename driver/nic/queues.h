#pragma once

#include <cstdint>
#include <memory>

#include "driver/internal/common.h"
#include "driver/internal/completion_ring.h"
#include "driver/internal/domain.h"
#include "driver/memory.h"
#include "driver/nic/block.h"
#include "driver/queue_pair.h"

namespace skerry::internal {

// Makes the driver's usual objects out of the NIC's memory.
struct NicObjects {
  static Result<std::shared_ptr<ControlPlane>> ControlOf(Device& device);
  static Result<std::shared_ptr<Domain>> DomainOf(ProtectionDomain& domain);

  // The region keeps the block alive. Its addresses are the block's, unless `options` has others.
  static Result<MemoryRegion> Register(ProtectionDomain& domain, const Block& block,
                                       const MemoryOptions& options);

  // For these two, the caller keeps the rings alive. The host can neither poll nor post.
  static Result<std::shared_ptr<CompletionRing>> CreateCq(const Block& ring,
                                                          std::uint32_t entries_log2);
  static Result<QueuePair> CreateQp(ProtectionDomain& domain, const QueuePairOptions& options,
                                    const Block& send_ring, const Block& receive_ring,
                                    std::shared_ptr<CompletionRing> send_cq,
                                    std::shared_ptr<CompletionRing> receive_cq);
  static QueuePair& ClosedQueuePair();
};

// Of a queue pair whose every descriptor is one unit.
QueuePairOptions OneUnitOptions(Service service, std::uint32_t send_depth,
                                std::uint32_t receive_depth, std::uint32_t max_reads_in);

}  // namespace skerry::internal
