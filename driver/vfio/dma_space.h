#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "driver/bus.h"
#include "driver/result.h"

namespace skerry::vfio {

struct AddressRange {
  DeviceAddress first = 0;
  DeviceAddress last = 0;
};

// Gives each buffer device addresses of its own, with an unmapped page behind them. Not
// thread-safe.
class AddressAllocator {
 public:
  // It uses nothing below `lowest`.
  AddressAllocator(const std::vector<AddressRange>& valid, DeviceAddress lowest);

  // The address has the pointer's offset within a page. Fails with kOutOfMemory.
  Result<DeviceAddress> Take(std::uint64_t pointer, std::uint64_t length);
  // The whole pages of what Take gave. Fails with kNotFound.
  Result<AddressRange> Find(DeviceAddress address) const;
  void Give(DeviceAddress address);

 private:
  std::map<DeviceAddress, DeviceAddress> free_;  // From the first address to the last.
  std::map<DeviceAddress, AddressRange> taken_;
};

// Pins memory of the calling process, and maps it at an address that DmaSpace::Reserve gave for the
// same `pointer` and `length`. Any process that holds the container may call it, and the pages
// count against its own locked-memory limit.
Result<void> MapAt(int container, DeviceAddress address, std::uint64_t pointer,
                   std::uint64_t length, DmaAccess access);
// Unmaps what any process has mapped there, if anything. The address stays reserved.
Result<void> UnmapAt(int container, DeviceAddress address, std::uint64_t length);

// The device addresses of one VFIO container. Every call is thread-safe.
class DmaSpace {
 public:
  // Above 4 GiB, so that a bridge that drops address bits fails at bring-up and not under load.
  static constexpr DeviceAddress kLowest = DeviceAddress{1} << 32;

  // The container must outlive it.
  DmaSpace(int container, const std::vector<AddressRange>& valid, DeviceAddress lowest = kLowest)
      : container_(container), addresses_(valid, lowest) {}

  // Reserve, then MapAt.
  Result<DeviceAddress> Map(std::uint64_t pointer, std::uint64_t length, DmaAccess access);
  Result<DeviceAddress> Reserve(std::uint64_t pointer, std::uint64_t length);
  // Unmaps what any process has mapped at a reserved address, if anything, and frees the address.
  Result<void> Unmap(DeviceAddress address);

 private:
  const int container_;
  std::mutex mutex_;
  AddressAllocator addresses_;
};

}  // namespace skerry::vfio
