#include "driver/cm/agent.h"

#include <random>
#include <utility>

#include "driver/congestion/plane.h"
#include "driver/internal/common.h"

namespace skerry::cm {

Result<std::unique_ptr<Agent>> Agent::Open(const std::shared_ptr<internal::ControlPlane>& control,
                                           Bus& bus, internal::Network& network, bool paced) {
  SKERRY_ASSIGN_OR_RETURN(auto queue, ManagementQueue::Open(Device(control)));
  const internal::DeviceInfo& info = control->info();
  Port port{
      .mac = info.mac,
      .addresses = info.addresses,
      .mtu = info.mtu,
      .max_reads = info.limits.reads,
      .lookup = [&bus, &network](
                    std::uint32_t local,
                    const IpAddress& peer) { return network.Lookup(local, peer, bus.Now()); },
      .proposal = [&congestion = control->congestion()] { return congestion.Proposal().value(); }};
  // A peer that outlives this run must not take the next one's requests for duplicates.
  const std::uint32_t seed = paced ? std::random_device()() : Raw(control->NextPsn());
  return std::make_unique<Agent>(std::move(queue), bus, std::move(port), seed, paced);
}

Agent::Agent(std::unique_ptr<ManagementQueue> queue, Bus& bus, Port port, std::uint32_t seed,
             bool paced)
    : queue_(std::move(queue)),
      bus_(bus),
      bus_lifetime_(bus.lifetime()),
      clock_(paced ? std::optional(PacedClock()) : std::nullopt),
      manager_(std::move(port), seed) {}

BusTime Agent::Now() {
  return clock_ ? clock_->Now(bus_.Now(), PacedClock::Wall::now()) : bus_.Now();
}

Result<void> Agent::Service(std::span<const QpNumber> with_traffic) {
  SKERRY_RETURN_IF_ERROR(queue_->ReceiveFor(manager_));
  for (const QpNumber qpn : with_traffic) {
    manager_.NoticeTraffic(qpn);
  }
  manager_.Advance(Now());
  return queue_->SendFor(manager_);
}

BusTime Agent::NextDeadline() {
  const BusTime deadline = manager_.NextDeadline();
  return deadline == BusTime::max() ? deadline
                                    : internal::DeadlineAfter(bus_.Now(), deadline - Now());
}

void Agent::Run(const std::function<void(Manager&)>& call) {
  if (bus_lifetime_.expired()) {
    return call(manager_);
  }
  manager_.Advance(Now());
  call(manager_);
  (void)queue_->SendFor(manager_);  // Service reports a device that has failed.
}

}  // namespace skerry::cm
