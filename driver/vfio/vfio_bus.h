#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "driver/bus.h"
#include "driver/vfio/dma_space.h"
#include "driver/vfio/host.h"
#include "driver/vfio/interrupt.h"
#include "driver/vfio/name.h"
#include "driver/vfio/pci_function.h"

namespace skerry::vfio {

// Bus::Pause on std::chrono::steady_clock.
bool SpinThenNap(BusTime deadline);

// What a card answers to Bus::MapDmabuf.
Error NoDmabufs();

// The bus of a card. Its clock is std::chrono::steady_clock.
class VfioBus final : public Bus {
 public:
  // Writes nothing until the card has shown that it is a Skerry NIC of this version, and fails as
  // Device::Open does otherwise. Then it enables DMA, the interrupt and the shell's MAC. It does
  // not wait for the link.
  static Result<std::unique_ptr<VfioBus>> Open(const BusSettings& settings,
                                               const Host& host = Host());

  ~VfioBus() override;

  std::uint32_t ReadRegister(std::uint32_t offset) override;
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override;
  Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) override;
  Result<DeviceAddress> MapDmabuf(int descriptor, std::uint64_t offset, std::uint64_t length,
                                  DmaAccess access) override;
  Result<void> UnmapDma(DeviceAddress address) override;
  BusTime Now() override;
  bool WaitForInterrupt(BusTime deadline) override;
  bool Pause(BusTime deadline) override;
  volatile std::uint32_t* RegisterAddress(std::uint32_t offset) override;
  bool LinkIsUp() override;

  // The rest is for a daemon. Its clients map their doorbell page and their own memory.
  const BusSettings& settings() const { return settings_; }
  int container_fd() const { return function_.container_fd(); }
  int device_fd() const { return function_.device_fd(); }
  DmaSpace& dma() { return *dma_; }
  Interrupt& interrupt() { return *interrupt_; }
  // How long to sleep at most before looking for events, even if no interrupt comes.
  std::chrono::nanoseconds poll_interval() const;

 private:
  VfioBus(BusSettings settings, PciFunction function, Window engine);

  Result<void> Start();

  const BusSettings settings_;
  const PciFunction function_;
  const Window engine_;
  std::optional<Window> shell_;
  std::optional<DmaSpace> dma_;
  std::unique_ptr<Interrupt> interrupt_;
  bool started_ = false;
};

}  // namespace skerry::vfio
