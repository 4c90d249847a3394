#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "driver/bus.h"
#include "driver/internal/control_plane.h"
#include "driver/internal/owner_memory.h"

namespace skerry::internal {

struct DeviceCore;
class LocalControlPlane;
class Network;

// A NIC that this process has to itself, and may share among owners. Every call is thread-safe, and
// none waits for more than the device's own commands.
class LocalDevice : public std::enable_shared_from_this<LocalDevice> {
 public:
  static Result<std::shared_ptr<LocalDevice>> Open(Bus& bus, const DeviceOptions& options);

  explicit LocalDevice(std::shared_ptr<DeviceCore> core);
  ~LocalDevice();

  const DeviceInfo& info() const;

  // Without `memory`, the owner is this process. Fails with kTableFull when no doorbell page is
  // free.
  Result<std::shared_ptr<LocalControlPlane>> AddOwner(
      std::shared_ptr<OwnerMemory> memory = nullptr);

  // Hands the device's events to their owners, which lowers the interrupt, and answers and asks
  // neighbours. Call it when the interrupt is high, and at NextDeadline.
  Result<void> Service();
  // BusTime::max() if there is none.
  BusTime NextDeadline();

  // Device::Resolve without the wait: empty while the question is open. Ask again after Service.
  Result<std::optional<MacAddress>> Lookup(const IpAddress& peer, std::uint32_t local_address);

 private:
  const std::shared_ptr<DeviceCore> core_;

  std::mutex network_mutex_;  // Taken before the core's.
  // Both are null without address resolution.
  std::shared_ptr<LocalControlPlane> network_owner_;
  std::unique_ptr<Network> network_;
};

}  // namespace skerry::internal
