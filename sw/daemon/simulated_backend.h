#pragma once

#include "sim/fabric.h"
#include "sw/daemon/backend.h"

namespace skerry::daemon {

// The NICs of a fabric, which must outlive it.
class SimulatedBackend final : public Backend {
 public:
  explicit SimulatedBackend(sim::Fabric& fabric) : fabric_(fabric) {}

  int nics() const override { return fabric_.nics(); }
  Bus& bus(int nic) override { return fabric_.bus(nic); }
  DeviceOptions options(int nic) const override;

  Result<DeviceAddress> MapClientMemory(int nic, std::shared_ptr<ClientProcess> client,
                                        std::uint64_t address, std::uint64_t size,
                                        DmaAccess access) override;

  Result<Progress> Work(std::chrono::nanoseconds limit) override;
  void PassIdleTime(std::chrono::nanoseconds time) override { fabric_.RunFor(time); }
  bool interrupted(int nic) const override { return fabric_.interrupted(nic); }

  remote::Report Report() const override;

 private:
  sim::Fabric& fabric_;
};

}  // namespace skerry::daemon
