#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace skerry::sim {

// Memory that DMA cannot reach through a pointer, such as another process's. See
// Fabric::MapForeignDma.
//
// An AXI burst makes one call, or one for each run of bytes if its strobes leave holes. A call
// covers at least one byte, lies inside the mapped buffer and within one 4 KiB page, and comes from
// inside the simulation, so it must not let time pass. False becomes an AXI error and a DMA fault.
class ForeignMemory {
 public:
  ForeignMemory() = default;
  ForeignMemory(const ForeignMemory&) = delete;
  ForeignMemory& operator=(const ForeignMemory&) = delete;
  virtual ~ForeignMemory() = default;

  virtual bool Read(std::uint64_t address, std::span<std::byte> data) = 0;

  // Calls come in the order in which writes must land. Programs poll on a message's last byte, so
  // within a call that byte must not become visible before the others.
  virtual bool Write(std::uint64_t address, std::span<const std::byte> data) = 0;
};

}  // namespace skerry::sim
