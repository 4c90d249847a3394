#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "driver/internal/dma.h"
#include "driver/nic/heap.h"
#include "driver/nic/plane.h"

namespace skerry::internal {

struct DeviceCore;

struct Allocation {
  CoreAddress address = 0;
  std::uint32_t bytes = 0;
  std::uint32_t owner = 0;  // 0 once it has been freed.
  NicUse use{};
  std::uint32_t doorbell_page = 0;  // Not of a buffer.
  std::uint32_t mappings = 0;
};

// Who has which pages of a device's own memory. As an OwnerMemory it "maps" them, which keeps them
// taken. Every call needs the device's lock.
class NicAllocations final : public OwnerMemory {
 public:
  explicit NicAllocations(DeviceCore& core) : core_(core) {}

  Result<NicInfo> Info();

  Result<CoreAddress> Allocate(std::uint32_t owner, NicUse use, std::uint64_t bytes);
  void Free(const Allocation& allocation);
  void FreeAll(std::uint32_t owner);

  // The owner's allocation that holds these bytes, of memory or in the event view.
  Result<const Allocation*> Find(std::uint32_t owner, std::uint64_t address, std::uint64_t size);
  Result<const Allocation*> Find(std::uint32_t owner, NicUse use);

  // A ring that no owner can reach.
  Result<std::unique_ptr<DmaBuffer>> PrivateRing(std::size_t size);

 private:
  Result<std::span<std::byte>> AllocateRing(std::size_t size) override;
  void FreeRing(std::span<std::byte> /*ring*/) override {}
  // For bytes that Find has found.
  Result<DeviceAddress> MapRegion(std::uint64_t pointer, std::uint64_t length,
                                  DmaAccess access) override;
  Result<void> UnmapRegion(DeviceAddress address) override;

  Result<CoreAddress> Place(NicUse use, std::uint64_t bytes);
  Allocation* Holding(std::uint64_t address);
  void ForgetIfUnused(const Allocation& allocation);

  DeviceCore& core_;
  std::optional<NicInfo> info_;
  Heap heap_;
  std::map<CoreAddress, Allocation> allocations_;
};

}  // namespace skerry::internal
