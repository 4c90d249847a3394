#include "driver/internal/shared_receives.h"

#include <algorithm>
#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/posting.h"

namespace skerry::internal {

Result<std::shared_ptr<SharedReceives>> SharedReceives::Create(
    std::shared_ptr<Domain> domain, const SharedReceiveQueueOptions& options) {
  const DeviceLimits& limits = domain->control().info().limits;
  SKERRY_RETURN_IF_ERROR(CheckRange("depth", options.depth, 1, limits.receive_depth));
  SKERRY_RETURN_IF_ERROR(CheckRange("max_sges", options.max_sges, 0, limits.receive_sges));
  const SrqRequest request{.id = NewObjectId(),
                           .domain = domain->number(),
                           .slots_log2 = CeilLog2(options.depth),
                           .sges = std::max(options.max_sges, 1U),
                           .first_index = options.first_index};
  SKERRY_ASSIGN_OR_RETURN(const QpSlot slot, domain->control().CreateSrq(request));
  return std::make_shared<SharedReceives>(std::move(domain), options, request, slot);
}

SharedReceives::SharedReceives(std::shared_ptr<Domain> domain,
                               const SharedReceiveQueueOptions& options, const SrqRequest& request,
                               const QpSlot& slot)
    : domain_(std::move(domain)),
      options_(options),
      doorbells_(control().doorbells()),
      id_(request.id),
      slot_(slot),
      slots_log2_(request.slots_log2),
      next_index_(static_cast<std::uint16_t>(options.first_index)),
      ledger_(options.depth) {}

Result<void> SharedReceives::Close() {
  const std::shared_ptr<Domain> domain = std::exchange(domain_, nullptr);
  return domain ? domain->control().DestroySrq(slot_.index) : Gone("shared receive queue");
}

PostResult SharedReceives::Post(std::span<const ReceiveRequest> chain) {
  const PostResult result = AppendChain(
      doorbells_, chain, [this](const ReceiveRequest& request) { return Append(request); });
  if (result.posted > 0) {
    RingBeforeDoorbellBarrier();
    doorbells_.Ring(abi::Doorbell::kReceive, slot_.index, next_index_);
  }
  return result;
}

PostStatus SharedReceives::Append(const ReceiveRequest& request) {
  const std::span<const Sge> sges = request.local.view();
  if (sges.size() > options_.max_sges) {
    return PostStatus::kTooManySges;
  }
  if (ledger_.room() == 0) {
    return PostStatus::kQueueFull;
  }
  const std::uint16_t number = ledger_.Take(request.id);
  doorbells_.Note(WorkNote::Queue::kSharedReceive, slot_.index, number, request.id);
  const std::size_t stride = slot_.receive_ring.size() >> slots_log2_;
  PutReceive(slot_.receive_ring.subspan(number * stride, stride), sges);
  Put(&slot_.send_ring[sizeof(number) * (next_index_ & ((1U << slots_log2_) - 1))], number);
  ++next_index_;
  return PostStatus::kOk;
}

}  // namespace skerry::internal
