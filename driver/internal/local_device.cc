#include "driver/internal/local_device.h"

#include <algorithm>
#include <utility>

#include "driver/cm/agent.h"
#include "driver/internal/bring_up.h"
#include "driver/internal/common.h"
#include "driver/internal/device_core.h"
#include "driver/internal/local_control_plane.h"
#include "driver/internal/paths.h"
#include "driver/network/address_kinds.h"
#include "driver/network/network.h"

namespace skerry::internal {

Result<std::shared_ptr<LocalDevice>> LocalDevice::Open(Bus& bus, const DeviceOptions& options,
                                                       ConnectionManager manager) {
  const bool connects = options.address_resolution && manager != ConnectionManager::kNone;
  const std::uint32_t kept = (options.address_resolution ? 1 : 0) + (connects ? 1 : 0);
  SKERRY_ASSIGN_OR_RETURN(auto core, BringUp(bus, options, kept));
  auto device = std::make_shared<LocalDevice>(core);
  if (options.address_resolution) {
    SKERRY_ASSIGN_OR_RETURN(device->network_owner_,
                            LocalControlPlane::Create(core, nullptr, nullptr));
    SKERRY_ASSIGN_OR_RETURN(device->network_, Network::Open(device->network_owner_));
  }
  if (connects) {
    SKERRY_ASSIGN_OR_RETURN(device->agent_,
                            cm::Agent::Open(device->network_owner_, bus, *device->network_,
                                            manager == ConnectionManager::kPaced));
  }
  return device;
}

LocalDevice::LocalDevice(std::shared_ptr<DeviceCore> core) : core_(std::move(core)) {}
LocalDevice::~LocalDevice() = default;

const DeviceInfo& LocalDevice::info() const { return core_->info; }

Result<std::shared_ptr<LocalControlPlane>> LocalDevice::AddOwner(
    std::shared_ptr<OwnerMemory> memory) {
  return LocalControlPlane::Create(core_, shared_from_this(), std::move(memory));
}

Result<void> LocalDevice::Service() {
  const std::lock_guard network_lock(network_mutex_);
  std::vector<QpNumber> with_traffic;
  {
    const std::lock_guard lock(core_->mutex);
    SKERRY_RETURN_IF_ERROR(core_->events.Fetch());
    for (const std::uint32_t index : core_->events.TakeEstablished()) {
      with_traffic.push_back(QpNumber{core_->qps[index].config.qpn()});
    }
  }
  if (!network_) {
    return {};
  }
  while (network_owner_->TakeEvent()) {
  }
  SKERRY_RETURN_IF_ERROR(network_->Service(core_->bus.Now()));
  return agent_ ? agent_->Service(with_traffic) : Result<void>();
}

BusTime LocalDevice::NextDeadline() {
  const std::lock_guard lock(network_mutex_);
  if (!network_ || core_->registers.failed()) {
    return BusTime::max();
  }
  // Another owner's call may have taken the network's event out of the device.
  if (network_owner_->HasEvent()) {
    return core_->bus.Now();
  }
  return std::min(network_->NextDeadline(), agent_ ? agent_->NextDeadline() : BusTime::max());
}

std::uint64_t LocalDevice::EventCount() {
  const std::lock_guard lock(core_->mutex);
  return core_->events.fetched();
}

Result<void> LocalDevice::ServeUntil(std::chrono::nanoseconds timeout,
                                     const std::function<bool()>& done) {
  // Another thread may move an event out of the device, and so lower the interrupt before this one
  // sees it. Hence no sleep lasts much longer than the wait has so far.
  BusTime longest_sleep = std::chrono::milliseconds{1};
  std::optional<BusTime> deadline;
  while (true) {
    SKERRY_RETURN_IF_ERROR(Service());
    const BusTime now = core_->bus.Now();
    deadline = deadline.value_or(DeadlineAfter(now, timeout));
    if (done() || now >= *deadline) {
      return {};
    }
    core_->bus.WaitForInterrupt(
        std::min({*deadline, DeadlineAfter(now, longest_sleep), std::max(now, NextDeadline())}));
    longest_sleep = std::min<BusTime>(2 * longest_sleep, std::chrono::seconds{1});
  }
}

void LocalDevice::WithAgent(const std::function<void(cm::Agent&)>& call) {
  const std::lock_guard lock(network_mutex_);
  call(*agent_);
}

std::vector<std::uint64_t> LocalDevice::ConnectionCounters() {
  const std::lock_guard lock(network_mutex_);
  return agent_ ? agent_->manager().counters().values() : std::vector<std::uint64_t>();
}

Result<std::optional<MacAddress>> LocalDevice::Lookup(const IpAddress& peer,
                                                      std::uint32_t local_address) {
  const std::vector<LocalAddress>& addresses = info().addresses;
  SKERRY_RETURN_IF_ERROR(ChooseLocalAddress(addresses, peer, local_address));
  if (peer.is_multicast()) {
    return GroupMac(peer);
  }
  if (std::ranges::any_of(addresses, [&](const LocalAddress& own) {
        return own.ip == peer && own.vlan == addresses[local_address].vlan;
      })) {
    return info().mac;
  }
  const std::lock_guard lock(network_mutex_);
  if (!network_) {
    return Error(ErrorCode::kUnsupported, "the device was opened without address_resolution");
  }
  return network_->Lookup(local_address, peer, core_->bus.Now());
}

}  // namespace skerry::internal
