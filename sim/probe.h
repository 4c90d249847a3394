#pragma once

#include <span>

#include "driver/bus.h"
#include "driver/result.h"
#include "sim/events.h"
#include "sim/identity.h"
#include "sim/nic/pins.h"
#include "sim/options.h"

namespace skerry::sim {

// Watches a fabric from power-up, live or in a replay, and changes nothing. Calls come from inside
// the simulation, one at a time. A NIC's cycles come in order, but up to 10 ns ahead of other
// calls.
class Probe {
 public:
  Probe() = default;
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  virtual ~Probe() = default;

  virtual void OnStart(std::span<const NicIdentity> /*nics*/, int /*outside_ports*/) {}

  // Each evaluated cycle after reset: the pins just before the edge at `time`, so that valid and
  // ready together are a handshake. Cycles in which a NIC is idle may be left out.
  virtual void OnCycle(int /*nic*/, Time /*time*/, const Inputs& /*in*/, const Outputs& /*out*/) {}

  // As a FrameObserver.
  virtual void OnFrame(const Frame& /*frame*/, const Fate& /*fate*/) {}

  // A program has posted a request, and is about to ring its doorbell.
  virtual void OnWork(int /*nic*/, Time /*time*/, const WorkNote& /*note*/) {}

  // The last call: at Fabric::Finish, a failure of the run, or the fabric's destruction.
  virtual Result<void> Finish(Time /*end*/) { return {}; }
};

}  // namespace skerry::sim
