#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "driver/bus.h"
#include "driver/result.h"
#include "sim/events.h"
#include "sim/foreign_memory.h"

namespace skerry::sim {

// Gives buffers device addresses. As in a real IOMMU, rights cover whole pages; but
// bytes outside the buffer itself are never touched. An address is never used twice, and unmapped
// pages lie between mappings, so that stale and overrunning accesses fault.
class Iommu {
 public:
  static constexpr std::uint64_t kPageBytes = 4096;
  // What a read gets in place of bytes that it may not see.
  static constexpr std::byte kFiller{0xA5};

  struct Access {
    DmaEvent::Outcome outcome = DmaEvent::Outcome::kOk;
    std::size_t size = 0;    // Of the part that lies in a mapped buffer,
    std::size_t offset = 0;  // and where it starts in the access.
    // That part is either in this process, or at an address in foreign memory.
    std::span<std::byte> memory{};
    ForeignMemory* foreign = nullptr;
    std::uint64_t foreign_address = 0;

    bool refused() const {
      return outcome != DmaEvent::Outcome::kOk && outcome != DmaEvent::Outcome::kOutsideBuffer;
    }
  };

  Result<DeviceAddress> Map(std::span<const std::byte> memory, DmaAccess access);
  Result<DeviceAddress> Map(std::shared_ptr<ForeignMemory> memory, std::uint64_t address,
                            std::uint64_t size, DmaAccess access);
  // Maps every address to the same one in `memory`.
  Result<void> PassThrough(std::shared_ptr<ForeignMemory> memory);
  Result<void> Unmap(DeviceAddress address);

  // No access crosses a page. `enables` is empty, or holds a byte for each of the write's that is
  // zero if that one is to be left out.
  Access Translate(DeviceAddress address, std::size_t size, bool write) const;
  Access TranslateWrite(DeviceAddress address, std::size_t size,
                        std::span<const unsigned char> enables) const;
  static Access Load(Access access, std::span<std::byte> data);
  Access Read(DeviceAddress address, std::span<std::byte> data) const;
  // Stores in ascending order, as other threads see it.
  Access Write(DeviceAddress address, std::span<const std::byte> data,
               std::span<const unsigned char> enables) const;

 private:
  struct Mapping {
    DeviceAddress address = 0;
    std::uint64_t size = 0;
    bool writable = false;
    std::byte* memory = nullptr;
    std::shared_ptr<ForeignMemory> foreign{};
    std::uint64_t foreign_address = 0;
  };

  Result<DeviceAddress> Add(Mapping mapping, std::uint64_t host_address);

  // By the end of their last page.
  std::map<DeviceAddress, Mapping> mappings_;
  // Above 4 GiB, and so close below a multiple of it that address arithmetic must carry.
  DeviceAddress next_page_ = 0x12'FFF0'0000;
};

}  // namespace skerry::sim
