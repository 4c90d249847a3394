#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "driver/bus.h"
#include "driver/internal/pages.h"
#include "driver/result.h"

namespace skerry::internal {

// Lets the device reach some memory, until it is destroyed.
class DmaMapping {
 public:
  // Empty memory needs no mapping, and gets address 0.
  static Result<DmaMapping> Map(Bus& bus, std::span<const std::byte> memory, DmaAccess access);

  DmaMapping() = default;
  DmaMapping(DmaMapping&& other) noexcept { Swap(other); }
  DmaMapping& operator=(DmaMapping&& other) noexcept;
  ~DmaMapping() { (void)Unmap(); }

  DeviceAddress address() const { return address_; }

  // If this fails, the device may still reach the memory.
  Result<void> Unmap();

 private:
  void Swap(DmaMapping& other) noexcept;

  Bus* bus_ = nullptr;  // Null when nothing is mapped.
  std::weak_ptr<const void> bus_lifetime_;
  DeviceAddress address_ = 0;
};

// Zeroed memory for a ring, which is freed only once the device cannot reach it.
class DmaBuffer {
 public:
  static Result<std::unique_ptr<DmaBuffer>> Allocate(Bus& bus, std::size_t size, DmaAccess access);

  DmaBuffer(Pages pages, DmaMapping mapping);
  ~DmaBuffer();

  std::span<std::byte> bytes() const { return pages_.bytes(); }
  DeviceAddress address() const { return mapping_.address(); }

 private:
  Pages pages_;
  DmaMapping mapping_;
};

}  // namespace skerry::internal
