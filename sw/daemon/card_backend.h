#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "driver/vfio/vfio_bus.h"
#include "sw/daemon/backend.h"

namespace skerry::daemon {

// One card, which works by itself. It must outlive the server, and the bus must outlive it.
class CardBackend final : public Backend {
 public:
  CardBackend(vfio::VfioBus& bus, DeviceOptions options)
      : bus_(bus), options_(std::move(options)) {}

  int nics() const override { return 1; }
  Bus& bus(int /*nic*/) override { return bus_; }
  DeviceOptions options(int /*nic*/) const override { return options_; }

  std::shared_ptr<ClientMemory> MemoryOf(int nic, std::shared_ptr<ClientProcess> client) override;

  Result<Progress> Work(std::chrono::nanoseconds /*limit*/) override {
    return Progress{.idle = true};
  }
  void PassIdleTime(std::chrono::nanoseconds /*time*/) override {}
  // Also when it is time to look, which finds events without an interrupt, and a card that is gone.
  bool interrupted(int /*nic*/) const override { return look_now_; }
  void Serviced(int nic, std::uint64_t event_count) override;

  std::chrono::nanoseconds Watch(std::vector<pollfd>& watched) const override;
  void Notice(std::span<const pollfd> watched) override;

  remote::Report Report() const override;

 private:
  // Nothing is mapped at them, but the process does not know that they are no longer its own.
  struct HeldAddresses {
    std::shared_ptr<ClientProcess> until_the_end_of;
    std::vector<DeviceAddress> addresses;
  };

  vfio::VfioBus& bus_;
  DeviceOptions options_;
  std::vector<HeldAddresses> held_;

  bool look_now_ = true;
  BusTime next_look_{};
  BusTime last_event_{};
  std::uint64_t event_count_ = 0;
};

}  // namespace skerry::daemon
