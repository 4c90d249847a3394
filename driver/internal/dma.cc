#include "driver/internal/dma.h"

#include <utility>

namespace skerry::internal {

Result<DmaMapping> DmaMapping::Map(Bus& bus, std::span<const std::byte> memory, DmaAccess access) {
  DmaMapping mapping;
  if (!memory.empty()) {
    SKERRY_ASSIGN_OR_RETURN(mapping.address_, bus.MapDma(memory, access));
    mapping.bus_ = &bus;
    mapping.bus_lifetime_ = bus.lifetime();
  }
  return mapping;
}

DmaMapping& DmaMapping::operator=(DmaMapping&& other) noexcept {
  DmaMapping taken(std::move(other));
  Swap(taken);
  return *this;
}

void DmaMapping::Swap(DmaMapping& other) noexcept {
  std::swap(bus_, other.bus_);
  std::swap(bus_lifetime_, other.bus_lifetime_);
  std::swap(address_, other.address_);
}

Result<void> DmaMapping::Unmap() {
  Bus* bus = std::exchange(bus_, nullptr);
  if (bus == nullptr || bus_lifetime_.expired()) {
    return {};
  }
  return bus->UnmapDma(address_);
}

Result<std::unique_ptr<DmaBuffer>> DmaBuffer::Allocate(Bus& bus, std::size_t size,
                                                       DmaAccess access) {
  SKERRY_ASSIGN_OR_RETURN(Pages pages, Pages::Allocate(size));
  SKERRY_ASSIGN_OR_RETURN(DmaMapping mapping, DmaMapping::Map(bus, pages.bytes(), access));
  return std::make_unique<DmaBuffer>(std::move(pages), std::move(mapping));
}

DmaBuffer::DmaBuffer(Pages pages, DmaMapping mapping)
    : pages_(std::move(pages)), mapping_(std::move(mapping)) {}

DmaBuffer::~DmaBuffer() {
  if (!mapping_.Unmap().ok()) {
    pages_.Abandon();
  }
}

}  // namespace skerry::internal
