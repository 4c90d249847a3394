#include "driver/nic_memory.h"

#include "driver/internal/common.h"
#include "driver/nic/block.h"
#include "driver/nic/queues.h"

namespace skerry {

using internal::Block;
using internal::NicObjects;

Result<CoreLimits> QueryCores(Device& device) {
  SKERRY_ASSIGN_OR_RETURN(const auto control, NicObjects::ControlOf(device));
  SKERRY_ASSIGN_OR_RETURN(const internal::NicInfo info, control->nic().Info());
  return CoreLimits{info.cores, info.code_bytes, info.memory_bytes};
}

Result<NicBuffer> NicBuffer::Allocate(Device& device, std::size_t size) {
  SKERRY_ASSIGN_OR_RETURN(const auto control, NicObjects::ControlOf(device));
  SKERRY_ASSIGN_OR_RETURN(const Block block,
                          Block::Allocate(control, internal::NicUse::kBuffer, size));
  return NicBuffer(block);
}

NicBuffer::NicBuffer(const Block& block) : block_(std::make_shared<Block>(block)) {}

std::uint32_t NicBuffer::address() const { return block_ ? block_->address : 0; }

std::size_t NicBuffer::size() const { return block_ ? block_->size : 0; }

Result<void> NicBuffer::CheckBounds(std::size_t offset, std::size_t length) const {
  if (!block_) {
    return internal::Gone("NIC buffer");
  }
  SKERRY_RETURN_IF_ERROR(internal::CheckRange("offset", offset, 0, size()));
  return internal::CheckRange("the number of bytes", length, 0, size() - offset);
}

Result<void> NicBuffer::Write(std::size_t offset, std::span<const std::byte> bytes) const {
  SKERRY_RETURN_IF_ERROR(CheckBounds(offset, bytes.size()));
  return WriteBytes(block_->control->nic(), address() + static_cast<std::uint32_t>(offset), bytes);
}

Result<void> NicBuffer::Read(std::size_t offset, std::span<std::byte> bytes) const {
  SKERRY_RETURN_IF_ERROR(CheckBounds(offset, bytes.size()));
  return ReadBytes(block_->control->nic(), address() + static_cast<std::uint32_t>(offset), bytes);
}

Result<MemoryRegion> NicBuffer::Register(ProtectionDomain& domain,
                                         const MemoryOptions& options) const {
  SKERRY_RETURN_IF_ERROR(CheckBounds(0, 0));
  return NicObjects::Register(domain, *block_, options);
}

}  // namespace skerry
