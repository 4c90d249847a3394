#include "driver/nic/queues.h"

#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/queue_pair_core.h"
#include "driver/internal/slot_pool.h"

namespace skerry::internal {
namespace {

Result<void> CheckSameDevice(const Domain& domain, const Block& block) {
  if (&domain.control() != block.control.get()) {
    return Error(ErrorCode::kInvalidArgument, "the protection domain is of another device");
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<ControlPlane>> NicObjects::ControlOf(Device& device) {
  if (!device.control_) {
    return Gone("device");
  }
  return device.control_;
}

Result<std::shared_ptr<Domain>> NicObjects::DomainOf(ProtectionDomain& domain) {
  if (!domain.domain_) {
    return Gone("protection domain");
  }
  return domain.domain_;
}

Result<MemoryRegion> NicObjects::Register(ProtectionDomain& domain, const Block& block,
                                          const MemoryOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const auto home, DomainOf(domain));
  SKERRY_RETURN_IF_ERROR(CheckSameDevice(*home, block));
  return MemoryRegion::RegisterOnNic(domain, block.address, block.size, block.keeper, options);
}

Result<std::shared_ptr<CompletionRing>> NicObjects::CreateCq(const Block& ring,
                                                             std::uint32_t entries_log2) {
  const CqRequest request{NewObjectId(), entries_log2};
  SKERRY_ASSIGN_OR_RETURN(Pages subscribers, CompletionRing::AllocateSubscribers(*ring.control));
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index,
                          ring.control->nic().CreateCq(request, ring.address));
  return std::make_shared<CompletionRing>(ring.control, request, CqGrant{index},
                                          std::move(subscribers));
}

Result<QueuePair> NicObjects::CreateQp(ProtectionDomain& domain, const QueuePairOptions& options,
                                       const Block& send_ring, const Block& receive_ring,
                                       std::shared_ptr<CompletionRing> send_cq,
                                       std::shared_ptr<CompletionRing> receive_cq) {
  SKERRY_ASSIGN_OR_RETURN(auto home, DomainOf(domain));
  SKERRY_RETURN_IF_ERROR(CheckSameDevice(*home, send_ring));
  SKERRY_ASSIGN_OR_RETURN(const QpShape shape, ShapeFor(options));
  SKERRY_ASSIGN_OR_RETURN(
      const std::uint32_t index,
      home->control().nic().ReserveQpSlot(shape, send_ring.address, receive_ring.address));
  const auto slots = std::make_shared<SlotPool>(std::move(home), 1, options, shape);
  slots->Give(QpSlot{index});
  SKERRY_ASSIGN_OR_RETURN(auto core,
                          QueuePairCore::Create(slots, std::move(send_cq), std::move(receive_cq)));
  return QueuePair(std::move(core));
}

QueuePair& NicObjects::ClosedQueuePair() {
  static QueuePair closed(nullptr);
  return closed;
}

QueuePairOptions OneUnitOptions(Service service, std::uint32_t send_depth,
                                std::uint32_t receive_depth, std::uint32_t max_reads_in) {
  return {.service = service,
          .send_depth = send_depth,
          .receive_depth = receive_depth,
          .max_send_sges = 1,
          .max_receive_sges = 1,
          .max_inline_bytes = abi::kUnitBytes - sizeof(abi::SendHeader),
          .max_reads_in = max_reads_in};
}

}  // namespace skerry::internal
