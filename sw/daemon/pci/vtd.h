#pragma once

#include <cstdint>

#include "driver/result.h"
#include "sw/daemon/pci/guest_ram.h"

// The translation that Intel's IOMMU makes in its legacy mode.
namespace skerry::daemon::pci {

// All that a translation needs besides the guest's RAM.
struct DmaRoute {
  bool translating() const { return global_status >> 31 != 0; }

  std::uint8_t bus = 0;
  std::uint8_t device_function = 0;
  std::uint32_t global_status = 0;  // These two are the IOMMU's registers.
  std::uint64_t root_table = 0;
};

// Gives the physical address, or the cause of the fault. It walks the tables anew each time: we
// never hear of the guest's invalidations.
Result<std::uint64_t> Translate(const GuestRam& ram, const DmaRoute& route, std::uint64_t address,
                                bool write);

}  // namespace skerry::daemon::pci
