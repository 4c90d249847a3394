#include "driver/stream_port.h"

#include <algorithm>
#include <array>
#include <utility>

#include "driver/internal/common.h"
#include "driver/nic/block.h"
#include "driver/nic/queues.h"

namespace skerry {

using internal::Block;
using internal::NicObjects;
using internal::StreamLayout;

struct StreamPort::Parts {
  Block memory;
  MemoryRegion slots;
  QueuePair queue_pair;
  internal::StreamStart start;
};

namespace {

// The port's descriptors name offsets in the NIC's memory.
std::uint32_t OffsetOf(const Block& memory, std::uint32_t offset) {
  return memory.address - abi::kCoreMemory + offset;
}

Result<void> FillReceiveRing(const Block& memory, const StreamLayout& layout, LocalKey key) {
  std::array<std::array<abi::Sge, abi::kUnitBytes / sizeof(abi::Sge)>, abi::kStreamSlots> ring{};
  for (std::uint32_t slot = 0; slot < abi::kStreamSlots; ++slot) {
    ring[slot][0]
        .set_address(OffsetOf(memory, layout.receive_slots() + (slot << layout.slot_log2)))
        .set_length(1U << layout.slot_log2)
        .set_key(Raw(key));
  }
  return WriteValue(memory.control->nic(), memory.address + StreamLayout::kReceiveRing, ring);
}

}  // namespace

Result<StreamPort> StreamPort::Open(Device& device, const StreamPortOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const auto control, NicObjects::ControlOf(device));
  SKERRY_RETURN_IF_ERROR(internal::CheckRange("max_message_bytes", options.max_message_bytes, 1,
                                              1U << StreamLayout::kMaxSlotLog2));
  const StreamLayout layout{
      std::max(internal::CeilLog2(options.max_message_bytes), StreamLayout::kMinSlotLog2)};
  SKERRY_ASSIGN_OR_RETURN(const Block memory,
                          Block::Allocate(control, internal::NicUse::kStream, layout.bytes()));
  const auto page = [&memory](std::uint32_t at) { return memory.Part(at, abi::kPageBytes); };

  SKERRY_ASSIGN_OR_RETURN(ProtectionDomain domain, ProtectionDomain::Create(device));
  const Block all_slots =
      memory.Part(StreamLayout::kSendSlots, layout.bytes() - StreamLayout::kSendSlots);
  SKERRY_ASSIGN_OR_RETURN(
      MemoryRegion slots,
      NicObjects::Register(domain, all_slots, {.virtual_address = OffsetOf(all_slots, 0)}));
  SKERRY_RETURN_IF_ERROR(FillReceiveRing(memory, layout, slots.lkey()));

  const std::uint32_t entries_log2 = internal::CeilLog2(abi::kStreamSlots);
  SKERRY_ASSIGN_OR_RETURN(const auto send_cq,
                          NicObjects::CreateCq(page(StreamLayout::kSendCompletions), entries_log2));
  SKERRY_ASSIGN_OR_RETURN(
      const auto receive_cq,
      NicObjects::CreateCq(page(StreamLayout::kReceiveCompletions), entries_log2));
  SKERRY_ASSIGN_OR_RETURN(
      QueuePair queue_pair,
      NicObjects::CreateQp(
          domain,
          internal::OneUnitOptions(options.service, abi::kStreamSlots, abi::kStreamSlots, 0),
          page(StreamLayout::kSendRing), page(StreamLayout::kReceiveRing), send_cq, receive_cq));

  const internal::StreamStart start{layout.slot_log2, internal::IndexOf(queue_pair.number()),
                                    send_cq->index(), receive_cq->index(), Raw(slots.lkey())};
  return StreamPort(
      std::make_unique<Parts>(memory, std::move(slots), std::move(queue_pair), start));
}

StreamPort::StreamPort(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
StreamPort::StreamPort(StreamPort&&) noexcept = default;
StreamPort& StreamPort::operator=(StreamPort&&) noexcept = default;
StreamPort::~StreamPort() = default;

Endpoint StreamPort::endpoint() const {
  return parts_ ? parts_->queue_pair.endpoint() : Endpoint{};
}

Result<void> StreamPort::Connect(const Endpoint& remote, const ConnectionOptions& options) {
  if (!parts_) {
    return internal::Gone("stream port");
  }
  ConnectionOptions messages_only = options;
  messages_only.max_reads_in = 0;
  messages_only.remote_write = messages_only.remote_read = messages_only.remote_atomic = false;
  SKERRY_RETURN_IF_ERROR(parts_->queue_pair.Connect(remote, messages_only));
  return parts_->memory.control->nic().StartStream(parts_->start);
}

Result<QpState> StreamPort::QueryState() const {
  return parts_ ? parts_->queue_pair.QueryState() : internal::Gone("stream port");
}

}  // namespace skerry
