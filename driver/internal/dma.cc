#include "driver/internal/dma.h"

#include <utility>

#include "driver/internal/pages.h"

namespace skerry::internal {

Result<std::span<std::byte>> ProcessMemory::AllocateRing(std::size_t size) {
  SKERRY_ASSIGN_OR_RETURN(Pages pages, Pages::Allocate(size));
  return pages.Abandon();
}

void ProcessMemory::FreeRing(std::span<std::byte> ring) { const Pages freed(ring); }

Result<DeviceAddress> ProcessMemory::MapRegion(std::uint64_t pointer, std::uint64_t length,
                                               DmaAccess access) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return bus_.MapDma({reinterpret_cast<const std::byte*>(pointer), length}, access);
}

Result<void> ProcessMemory::UnmapRegion(DeviceAddress address) {
  return bus_lifetime_.expired() ? Result<void>() : bus_.UnmapDma(address);
}

Result<DmaMapping> DmaMapping::Map(OwnerMemory& memory, std::uint64_t pointer, std::uint64_t length,
                                   DmaAccess access) {
  DmaMapping mapping;
  if (length != 0) {
    SKERRY_ASSIGN_OR_RETURN(mapping.address_, memory.MapRegion(pointer, length, access));
    mapping.memory_ = &memory;
  }
  return mapping;
}

DmaMapping& DmaMapping::operator=(DmaMapping&& other) noexcept {
  DmaMapping taken(std::move(other));
  Swap(taken);
  return *this;
}

void DmaMapping::Swap(DmaMapping& other) noexcept {
  std::swap(memory_, other.memory_);
  std::swap(address_, other.address_);
}

Result<void> DmaMapping::Unmap() {
  OwnerMemory* memory = std::exchange(memory_, nullptr);
  return memory != nullptr ? memory->UnmapRegion(address_) : Result<void>();
}

Result<std::unique_ptr<DmaBuffer>> DmaBuffer::Allocate(ProcessMemory& process, OwnerMemory& source,
                                                       std::size_t size, DmaAccess access) {
  std::span<std::byte> bytes;
  if (size != 0) {
    SKERRY_ASSIGN_OR_RETURN(bytes, source.AllocateRing(size));
  }
  auto buffer = std::make_unique<DmaBuffer>(source, bytes);
  SKERRY_ASSIGN_OR_RETURN(
      buffer->mapping_,
      DmaMapping::Map(process, reinterpret_cast<std::uintptr_t>(bytes.data()), size, access));
  return buffer;
}

Result<std::unique_ptr<DmaBuffer>> DmaBuffer::Over(OwnerMemory& memory, std::uint64_t pointer,
                                                   std::size_t size) {
  auto buffer = std::make_unique<DmaBuffer>(memory, std::span<std::byte>());
  SKERRY_ASSIGN_OR_RETURN(buffer->mapping_,
                          DmaMapping::Map(memory, pointer, size, DmaAccess::kReadWrite));
  return buffer;
}

DmaBuffer::~DmaBuffer() {
  if (mapping_.Unmap().ok() && !bytes_.empty()) {
    source_.FreeRing(bytes_);
  }
}

}  // namespace skerry::internal
