#include "driver/internal/local_device.h"

#include <algorithm>
#include <utility>

#include "driver/internal/bring_up.h"
#include "driver/internal/device_core.h"
#include "driver/internal/local_control_plane.h"
#include "driver/internal/paths.h"
#include "driver/network/address_kinds.h"
#include "driver/network/network.h"

namespace skerry::internal {

Result<std::shared_ptr<LocalDevice>> LocalDevice::Open(Bus& bus, const DeviceOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(auto core, BringUp(bus, options));
  auto device = std::make_shared<LocalDevice>(core);
  if (options.address_resolution) {
    SKERRY_ASSIGN_OR_RETURN(device->network_owner_,
                            LocalControlPlane::Create(core, nullptr, nullptr));
    SKERRY_ASSIGN_OR_RETURN(device->network_, Network::Open(device->network_owner_));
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
  {
    const std::lock_guard lock(core_->mutex);
    SKERRY_RETURN_IF_ERROR(core_->events.Fetch());
  }
  if (!network_) {
    return {};
  }
  while (network_owner_->TakeEvent()) {
  }
  return network_->Service(core_->bus.Now());
}

BusTime LocalDevice::NextDeadline() {
  const std::lock_guard lock(network_mutex_);
  if (!network_ || core_->registers.failed()) {
    return BusTime::max();
  }
  // Another owner's call may have taken the network's event out of the device.
  return network_owner_->HasEvent() ? core_->bus.Now() : network_->NextDeadline();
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
