#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "driver/bus.h"
#include "driver/cm/management_queue.h"
#include "driver/cm/manager.h"
#include "driver/cm/timing.h"
#include "driver/internal/control_plane.h"
#include "driver/network/network.h"
#include "driver/result.h"

namespace skerry::cm {

// A Manager at work on a device: on QP 1, with the port's neighbours and a clock. No call waits.
// One thread at a time may call, and that thread has the network to itself.
class Agent {
 public:
  // Takes a domain, a key, a completion queue and QP 1 from `control`, the network's owner. Each
  // event of that owner asks for a call of Service. Sends no frame. With `paced`, it goes by a
  // PacedClock, and its numbers differ from run to run.
  static Result<std::unique_ptr<Agent>> Open(const std::shared_ptr<internal::ControlPlane>& control,
                                             Bus& bus, internal::Network& network, bool paced);

  Agent(std::unique_ptr<ManagementQueue> queue, Bus& bus, Port port, std::uint32_t seed,
        bool paced);

  // Call it after the network's, with the queue pairs that have raised kQpEstablished. With nothing
  // to do, it does not touch the device. Fails only if the device does.
  Result<void> Service(std::span<const QpNumber> with_traffic);
  // On the bus's clock.
  BusTime NextDeadline();

  // Runs an owner's call, and sends what comes of it. Only this may outlast the bus.
  void Run(const std::function<void(Manager&)>& call);

  const Manager& manager() const { return manager_; }

 private:
  BusTime Now();

  const std::unique_ptr<ManagementQueue> queue_;
  Bus& bus_;
  const std::weak_ptr<const void> bus_lifetime_;
  std::optional<PacedClock> clock_;
  Manager manager_;
};

}  // namespace skerry::cm
