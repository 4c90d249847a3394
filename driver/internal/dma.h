#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/bus.h"
#include "driver/internal/owner_memory.h"
#include "driver/result.h"

namespace skerry::internal {

// The memory of this process.
class ProcessMemory final : public OwnerMemory {
 public:
  explicit ProcessMemory(Bus& bus) : bus_(bus), bus_lifetime_(bus.lifetime()) {}

  Result<std::span<std::byte>> AllocateRing(std::size_t size) override;
  void FreeRing(std::span<std::byte> ring) override;
  Result<DeviceAddress> MapRegion(std::uint64_t pointer, std::uint64_t length,
                                  DmaAccess access) override;
  Result<void> UnmapRegion(DeviceAddress address) override;

 private:
  Bus& bus_;
  std::weak_ptr<const void> bus_lifetime_;
};

// Lets the device reach some of an owner's memory, until it is destroyed.
class DmaMapping {
 public:
  // Empty memory needs no mapping, and gets address 0.
  static Result<DmaMapping> Map(OwnerMemory& memory, std::uint64_t pointer, std::uint64_t length,
                                DmaAccess access);

  // Takes over a mapping that `memory` can end.
  DmaMapping(OwnerMemory& memory, DeviceAddress address) : memory_(&memory), address_(address) {}
  DmaMapping() = default;
  DmaMapping(DmaMapping&& other) noexcept { Swap(other); }
  DmaMapping& operator=(DmaMapping&& other) noexcept;
  ~DmaMapping() { (void)Unmap(); }

  DeviceAddress address() const { return address_; }

  // If this fails, the device may still reach the memory.
  Result<void> Unmap();

 private:
  void Swap(DmaMapping& other) noexcept;

  OwnerMemory* memory_ = nullptr;  // Null when nothing is mapped.
  DeviceAddress address_ = 0;
};

// Zeroed memory for a ring, which is freed only once the device cannot reach it.
class DmaBuffer {
 public:
  // A ring of no bytes has address 0.
  static Result<std::unique_ptr<DmaBuffer>> Allocate(ProcessMemory& process, OwnerMemory& source,
                                                     std::size_t size, DmaAccess access);
  // A ring that is not this process's memory, so that its bytes() are empty.
  static Result<std::unique_ptr<DmaBuffer>> Over(OwnerMemory& memory, std::uint64_t pointer,
                                                 std::size_t size);

  DmaBuffer(OwnerMemory& source, std::span<std::byte> bytes) : source_(source), bytes_(bytes) {}
  DmaBuffer(const DmaBuffer&) = delete;
  DmaBuffer& operator=(const DmaBuffer&) = delete;
  ~DmaBuffer();

  std::span<std::byte> bytes() const { return bytes_; }
  DeviceAddress address() const { return mapping_.address(); }

 private:
  OwnerMemory& source_;
  std::span<std::byte> bytes_;
  DmaMapping mapping_;
};

}  // namespace skerry::internal
