#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "driver/bus.h"
#include "driver/result.h"

namespace skerry::internal {

// How a local control plane gets at the memory of an owner, which may be another process. It is
// called with the device's lock held, and must not call the control plane.
class OwnerMemory {
 public:
  OwnerMemory() = default;
  OwnerMemory(const OwnerMemory&) = delete;
  OwnerMemory& operator=(const OwnerMemory&) = delete;
  virtual ~OwnerMemory() = default;

  // Zeroed, page-aligned memory of this process that the owner sees too, of exactly `size` bytes.
  // The control plane maps it for DMA, and its grants give this very span.
  virtual Result<std::span<std::byte>> AllocateRing(std::size_t size) = 0;
  // Called only once the device cannot reach the ring.
  virtual void FreeRing(std::span<std::byte> ring) = 0;

  // As Bus::MapDma and UnmapDma, for memory of the owner's process. `length` is not 0.
  virtual Result<DeviceAddress> MapRegion(std::uint64_t pointer, std::uint64_t length,
                                          DmaAccess access) = 0;
  virtual Result<void> UnmapRegion(DeviceAddress address) = 0;
};

}  // namespace skerry::internal
