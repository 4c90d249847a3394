#pragma once

#include <memory>
#include <span>
#include <vector>

#include "driver/result.h"
#include "sim/fabric.h"
#include "sw/daemon/listener.h"
#include "sw/daemon/pci/proxy.h"
#include "sw/daemon/simulated_backend.h"

namespace skerry::daemon::pci {

// A fabric whose last NICs are cards of QEMU guests. The server shares only the others.
class PresentingBackend final : public SimulatedBackend {
 public:
  PresentingBackend(sim::Fabric& fabric, std::span<const std::unique_ptr<SocketPort>> ports)
      : SimulatedBackend(fabric, ports), fabric_(fabric) {}

  // Once, before a server starts. It gives a NIC to each listener, and those must outlive it.
  Result<void> Present(std::span<const std::unique_ptr<Listener>> listeners, const Log& log);

  int nics() const override { return fabric_.nics() - static_cast<int>(cards_.size()); }

  // Of a card. Only for the end of a run: a guest that reads a counter meanwhile may get it wrong.
  Result<std::vector<Counter>> ReadCounters(int nic);

  std::chrono::nanoseconds Watch(std::vector<pollfd>& watched) const override;
  void Notice(std::span<const pollfd> watched) override;

 private:
  sim::Fabric& fabric_;
  std::vector<Proxy> cards_;
};

}  // namespace skerry::daemon::pci
