#include "driver/raw_receive_queue.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "driver/completion_queue.h"
#include "driver/internal/common.h"
#include "driver/internal/cq_entries.h"
#include "driver/internal/placed.h"
#include "driver/internal/queue_pair_core.h"

namespace skerry {
namespace {

Error Closed() { return internal::Gone("raw receive queue"); }

Result<void> Check(const RawReceiveOptions& options) {
  SKERRY_RETURN_IF_ERROR(internal::CheckRange("slots", options.slots, 1, 1U << abi::kMaxRingLog2));
  if (!std::has_single_bit(options.slots)) {
    return Error(ErrorCode::kInvalidArgument,
                 "slots is " + std::to_string(options.slots) + ", which is no power of two");
  }
  if (options.slot_bytes % abi::kUnitBytes != 0) {
    return Error(
        ErrorCode::kInvalidArgument,
        "slot_bytes is " + std::to_string(options.slot_bytes) + ", which is no multiple of 64");
  }
  return internal::CheckRange("slot_bytes", options.slot_bytes, abi::kUnitBytes,
                              abi::kMaxFrameBytes);
}

// Descriptor n is slot n for good, so only doorbells are needed from here on.
PostResult PostSlots(QueuePair& qp, const MemoryRegion& region, const RawReceiveOptions& options) {
  const std::size_t start = options.buffer.region != nullptr ? options.buffer.offset : 0;
  std::vector<ReceiveRequest> slots;
  slots.reserve(options.slots);
  for (std::size_t slot = 0; slot < options.slots; ++slot) {
    slots.push_back({slot, region.Slice(start + slot * options.slot_bytes, options.slot_bytes)});
  }
  return qp.PostReceive(slots);
}

}  // namespace

struct RawReceiveQueue::Parts {
  void FreeTaken() {
    if (std::exchange(freed, taken) != taken) {
      const auto position = static_cast<std::uint32_t>(taken);
      RingDoorbell(rings.completions.consumed, position);
      RingDoorbell(rings.posted, position + rings.completions.entries);
    }
  }

  ReceivedFrame Describe(const abi::Completion& entry) const {
    const std::size_t slot = taken % rings.completions.entries;
    const auto* start = static_cast<const std::byte*>(rings.buffer) + slot * rings.slot_bytes;
    return {.bytes = {start, std::min(entry.length(), rings.slot_bytes)},
            .status = static_cast<CompletionStatus>(entry.status()),
            .timestamp = std::chrono::nanoseconds(entry.timestamp()),
            .overflows = entry.source_qpn()};
  }

  // The queue pair goes first, and with it all DMA.
  std::optional<MemoryRegion> own_buffer;
  internal::Placed placed_buffer;
  QueuePair qp;

  ExportedReceiveQueue rings;
  bool is_placed = false;
  bool exported = false;
  std::uint64_t taken = 0;
  std::uint64_t freed = 0;
};

Result<RawReceiveQueue> RawReceiveQueue::Create(Device& device, ProtectionDomain& domain,
                                                const RawReceiveOptions& options) {
  SKERRY_RETURN_IF_ERROR(Check(options));
  SKERRY_ASSIGN_OR_RETURN(auto cq, CompletionQueue::Create(device, {.depth = options.slots}));
  SKERRY_ASSIGN_OR_RETURN(const auto completions, cq.Export(options.completions));
  SKERRY_ASSIGN_OR_RETURN(
      auto qp,
      QueuePair::Create(
          domain, cq, {.service = Service::kRaw, .send_depth = 0, .receive_depth = options.slots}));
  internal::ControlPlane& control = qp.core_->control();
  const ExportedDoorbell posted =
      control.doorbells().Export(abi::Doorbell::kReceive, qp.core_->index());
  auto parts = std::make_unique<Parts>(Parts{
      .qp = std::move(qp),
      .rings = {.slot_bytes = options.slot_bytes, .completions = completions, .posted = posted},
      .is_placed = options.buffer.region != nullptr || options.completions.region != nullptr});

  const std::size_t size = std::size_t{options.slots} * options.slot_bytes;
  const MemoryRegion* region = options.buffer.region;
  if (region != nullptr) {
    SKERRY_ASSIGN_OR_RETURN(parts->placed_buffer,
                            internal::Placed::At(options.buffer, size, control));
    parts->rings.buffer = parts->placed_buffer.start;
  } else {
    SKERRY_ASSIGN_OR_RETURN(parts->own_buffer, MemoryRegion::Allocate(domain, size));
    region = &*parts->own_buffer;
    parts->rings.buffer = region->bytes().data();
  }
  SKERRY_RETURN_IF_ERROR(parts->qp.Activate());
  SKERRY_RETURN_IF_ERROR(PostSlots(parts->qp, *region, options));
  return RawReceiveQueue(std::move(parts));
}

RawReceiveQueue::RawReceiveQueue(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
RawReceiveQueue::RawReceiveQueue(RawReceiveQueue&&) noexcept = default;
RawReceiveQueue& RawReceiveQueue::operator=(RawReceiveQueue&&) noexcept = default;
RawReceiveQueue::~RawReceiveQueue() = default;

Result<void> RawReceiveQueue::Steer(const SteeringRule& rule) {
  return parts_ ? parts_->qp.Steer(rule) : Closed();
}

Result<void> RawReceiveQueue::Unsteer(const SteeringRule& rule) {
  return parts_ ? parts_->qp.Unsteer(rule) : Closed();
}

Result<std::size_t> RawReceiveQueue::Receive(std::span<ReceivedFrame> frames,
                                             std::chrono::nanoseconds timeout) {
  if (!parts_) {
    return Closed();
  }
  if (parts_->exported || parts_->is_placed) {
    return Error(
        ErrorCode::kWrongState,
        "the raw receive queue is exported, or placed in memory that the driver leaves alone");
  }
  parts_->FreeTaken();
  const ExportedCompletionQueue& ring = parts_->rings.completions;
  const internal::CqEntries entries(
      {static_cast<std::byte*>(ring.ring), ring.entries * sizeof(abi::Completion)});
  const internal::Doorbells bus = parts_->qp.core_->control().doorbells();
  const BusTime deadline = internal::DeadlineAfter(bus.Now(), timeout);
  const std::size_t most = std::min<std::size_t>(frames.size(), ring.entries);
  std::size_t count = 0;
  for (bool late = timeout <= BusTime::zero();;
       late = !bus.Pause(deadline) || bus.Now() >= deadline) {
    for (; count < most && entries.Landed(parts_->taken); ++parts_->taken) {
      frames[count++] = parts_->Describe(entries.Load(parts_->taken));
    }
    if (count == 0 && bus.failed()) {
      return Error(ErrorCode::kDeviceFailure, "the device has failed");
    }
    if (count == most || late || bus.failed()) {
      return count;
    }
  }
}

Result<std::uint32_t> RawReceiveQueue::ReadOverflows() const {
  if (!parts_) {
    return Closed();
  }
  const internal::QueuePairCore& core = *parts_->qp.core_;
  SKERRY_ASSIGN_OR_RETURN(const auto found, core.control().InspectQps(core.index()));
  if (found.qps.empty() || !found.qps[0].receive.valid()) {
    return Error(ErrorCode::kTimeout, "the device waits for the host, and gives no count");
  }
  return found.qps[0].receive.expected_psn();
}

Result<ExportedReceiveQueue> RawReceiveQueue::Export() {
  if (!parts_) {
    return Closed();
  }
  if (std::exchange(parts_->exported, true)) {
    return Error(ErrorCode::kWrongState, "the raw receive queue has been exported already");
  }
  parts_->FreeTaken();
  parts_->rings.completions.next = static_cast<std::uint32_t>(parts_->taken);
  return parts_->rings;
}

}  // namespace skerry
