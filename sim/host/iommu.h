#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "driver/bus.h"
#include "driver/result.h"
#include "sim/events.h"

namespace skerry::sim {

// Gives buffers of this process device addresses. As in a real IOMMU, rights cover whole pages; but
// bytes outside the buffer itself are never touched. An address is never used twice, and unmapped
// pages lie between mappings, so that stale and overrunning accesses fault.
class Iommu {
 public:
  static constexpr std::uint64_t kPageBytes = 4096;
  // What a read gets in place of bytes that it may not see.
  static constexpr std::byte kFiller{0xA5};

  struct Access {
    DmaEvent::Outcome outcome = DmaEvent::Outcome::kOk;
    std::span<std::byte> memory;  // The part that lies in a mapped buffer,
    std::size_t offset = 0;       // and where it starts in the access.

    bool refused() const {
      return outcome == DmaEvent::Outcome::kUnmapped || outcome == DmaEvent::Outcome::kReadOnly;
    }
  };

  Result<DeviceAddress> Map(std::span<const std::byte> memory, DmaAccess access);
  Result<void> Unmap(DeviceAddress address);

  // No access crosses a page.
  Access Translate(DeviceAddress address, std::size_t size, bool write) const;
  Access Read(DeviceAddress address, std::span<std::byte> data) const;
  // Stores in ascending order, as other threads see it. `enables` is empty, or holds a byte for
  // each of `data` that is zero if that one is to be left out.
  Access Write(DeviceAddress address, std::span<const std::byte> data,
               std::span<const unsigned char> enables) const;

 private:
  struct Mapping {
    DeviceAddress address;
    std::span<std::byte> memory;
    bool writable;
  };

  // By the end of their last page.
  std::map<DeviceAddress, Mapping> mappings_;
  // Above 4 GiB, and so close below a multiple of it that address arithmetic must carry.
  DeviceAddress next_page_ = 0x12'FFF0'0000;
};

}  // namespace skerry::sim
