#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/bus.h"
#include "sim/fabric.h"
#include "sw/gpu/processor.h"

namespace skerry::gpu {

// The bus of a simulated NIC, whose DMA also reaches a processor's GPU memory. Open the device on
// it.
class GpuBus final : public Bus {
 public:
  GpuBus(sim::Fabric& fabric, int nic, Processor& processor)
      : fabric_(fabric), nic_(nic), bus_(fabric.bus(nic)), processor_(processor) {}

  Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) override {
    if (!processor_.IsGpuMemory(memory.data())) {
      return bus_.MapDma(memory, access);
    }
    ++processor_.gpu_mappings_;
    return fabric_.MapForeignDma(nic_, std::make_shared<GpuMemory>(processor_),
                                 reinterpret_cast<std::uintptr_t>(memory.data()), memory.size(),
                                 access);
  }

  Result<DeviceAddress> MapDmabuf(int descriptor, std::uint64_t offset, std::uint64_t length,
                                  DmaAccess access) override {
    return bus_.MapDmabuf(descriptor, offset, length, access);
  }
  Result<void> UnmapDma(DeviceAddress address) override { return bus_.UnmapDma(address); }
  std::uint32_t ReadRegister(std::uint32_t offset) override { return bus_.ReadRegister(offset); }
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override {
    bus_.WriteRegister(offset, value);
  }
  BusTime Now() override { return bus_.Now(); }
  bool WaitForInterrupt(BusTime deadline) override { return bus_.WaitForInterrupt(deadline); }
  bool Pause(BusTime deadline) override { return bus_.Pause(deadline); }
  bool wants_notes() const override { return bus_.wants_notes(); }
  void Note(const WorkNote& note) override { bus_.Note(note); }
  bool LinkIsUp() override { return bus_.LinkIsUp(); }

 private:
  class GpuMemory final : public sim::ForeignMemory {
   public:
    explicit GpuMemory(Processor& processor) : processor_(processor) {}

    bool Read(std::uint64_t address, std::span<std::byte> data) override {
      return processor_.Read(reinterpret_cast<const void*>(address), data);
    }
    bool Write(std::uint64_t address, std::span<const std::byte> data) override {
      return processor_.Write(reinterpret_cast<void*>(address), data);
    }

   private:
    Processor& processor_;
  };

  sim::Fabric& fabric_;
  int nic_;
  Bus& bus_;
  Processor& processor_;
};

}  // namespace skerry::gpu
