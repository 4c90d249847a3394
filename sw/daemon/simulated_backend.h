#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sim/fabric.h"
#include "sw/daemon/backend.h"
#include "sw/daemon/socket_port.h"

namespace skerry::daemon {

// The NICs of a fabric, with a socket at each of its outside ports. The sockets must outlive the
// fabric.
class SimulatedBackend : public Backend {
 public:
  SimulatedBackend(sim::Fabric& fabric, std::span<const std::unique_ptr<SocketPort>> ports);

  int nics() const override { return fabric_.nics(); }
  Bus& bus(int nic) override { return fabric_.bus(nic); }
  DeviceOptions options(int nic) const override;

  std::shared_ptr<ClientMemory> MemoryOf(int nic, std::shared_ptr<ClientProcess> client) override;

  Result<Progress> Work(std::chrono::nanoseconds limit) override;
  void PassIdleTime(std::chrono::nanoseconds time) override { fabric_.RunFor(time); }
  bool interrupted(int nic) const override { return fabric_.interrupted(nic); }

  std::chrono::nanoseconds Watch(std::vector<pollfd>& watched) const override;
  void Notice(std::span<const pollfd> watched) override;

  remote::Report Report() const override;

 private:
  sim::Fabric& fabric_;
  std::span<const std::unique_ptr<SocketPort>> ports_;
};

}  // namespace skerry::daemon
