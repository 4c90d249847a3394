#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "driver/bus.h"
#include "driver/internal/control_plane.h"
#include "driver/internal/owner_memory.h"

namespace skerry::cm {
class Agent;
}

namespace skerry::internal {

struct DeviceCore;
class LocalControlPlane;
class Network;

// A connection manager needs address resolution, and takes as much again.
enum class ConnectionManager {
  kNone,
  kOnBusClock,
  kPaced,  // For peers and programs that go by the wall clock: see cm::PacedClock.
};

// A NIC that this process has to itself, and may share among owners. Every call is thread-safe, and
// only ServeUntil waits for more than the device's own commands.
class LocalDevice : public std::enable_shared_from_this<LocalDevice> {
 public:
  static Result<std::shared_ptr<LocalDevice>> Open(
      Bus& bus, const DeviceOptions& options, ConnectionManager manager = ConnectionManager::kNone);

  explicit LocalDevice(std::shared_ptr<DeviceCore> core);
  ~LocalDevice();

  const DeviceInfo& info() const;

  // Without `memory`, the owner is this process. Fails with kTableFull when no doorbell page is
  // free.
  Result<std::shared_ptr<LocalControlPlane>> AddOwner(
      std::shared_ptr<OwnerMemory> memory = nullptr);

  // Hands the device's events to their owners, which lowers the interrupt, answers and asks
  // neighbours, and runs the connection manager. Call it when the interrupt is high, and at
  // NextDeadline.
  Result<void> Service();
  // BusTime::max() if there is none.
  BusTime NextDeadline();
  // How many events have been taken from the device so far.
  std::uint64_t EventCount();
  // Services the device until `done` says so or `timeout` has passed.
  Result<void> ServeUntil(std::chrono::nanoseconds timeout, const std::function<bool()>& done);

  // Device::Resolve without the wait: empty while the question is open. Ask again after Service.
  Result<std::optional<MacAddress>> Lookup(const IpAddress& peer, std::uint32_t local_address);

  // The connection manager's. WithAgent needs one, and runs `call` while no other thread is in it.
  bool has_agent() const { return agent_ != nullptr; }
  void WithAgent(const std::function<void(cm::Agent&)>& call);
  std::vector<std::uint64_t> ConnectionCounters();

  // As in ControlPlane.
  Result<PortInspection> InspectPort();
  Result<QpInspections> InspectQps(std::uint32_t first_index);
  Result<std::uint64_t> ReadCounter(abi::Counter counter);

 private:
  const std::shared_ptr<DeviceCore> core_;

  std::mutex network_mutex_;  // Taken before the core's.
  // Both are null without address resolution.
  std::shared_ptr<LocalControlPlane> network_owner_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<cm::Agent> agent_;  // Shares the network's owner and its mutex.
};

}  // namespace skerry::internal
