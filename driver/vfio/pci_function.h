#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "driver/remote/descriptor.h"
#include "driver/result.h"
#include "driver/vfio/dma_space.h"
#include "driver/vfio/host.h"

namespace skerry::vfio {

// Where a BAR starts in the device's file.
Result<std::uint64_t> BarOffset(int device, std::uint32_t bar);

// Part of a BAR, mapped into this process.
class Window {
 public:
  // Any process that holds the device's descriptor may call it. `offset` is a multiple of 4.
  static Result<Window> Map(int device, std::uint32_t bar, std::uint64_t offset,
                            std::uint64_t bytes);
  // A view of a mapping that the caller keeps.
  static Window Over(void* start);

  Window() = default;

  std::uint32_t Read(std::uint32_t offset) const { return words_[offset / 4]; }
  // Follows every earlier write to memory.
  void Write(std::uint32_t offset, std::uint32_t value) const;
  volatile std::uint32_t* AddressOf(std::uint32_t offset) const { return &words_[offset / 4]; }

 private:
  std::shared_ptr<void> pages_;
  volatile std::uint32_t* words_ = nullptr;
};

// Any PCI function, taken from vfio-pci into a container of its own. Linux resets it, if it can be
// reset, when it is opened and when its last descriptor is closed, which also ends its DMA.
class PciFunction {
 public:
  // Fails with kBusy if another process has it. Where the host lacks something, the error says how
  // to mend it.
  static Result<PciFunction> Open(const Host& host, const FunctionInfo& function);

  int container_fd() const { return container_.get(); }
  int device_fd() const { return device_.get(); }

  // What the IOMMU can map.
  Result<std::vector<AddressRange>> ValidAddresses() const;

  // Without it the function can neither reach memory nor send an MSI.
  Result<void> SetBusMaster(bool on) const;

 private:
  PciFunction() = default;

  remote::Descriptor container_;
  remote::Descriptor group_;
  remote::Descriptor device_;
};

}  // namespace skerry::vfio
