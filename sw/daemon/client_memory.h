#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "driver/internal/owner_memory.h"
#include "sw/daemon/backend.h"
#include "sw/daemon/client_process.h"
#include "sw/daemon/shared_memory.h"

namespace skerry::daemon {

// One client's memory as one NIC reaches it: rings that are shared, and regions that stay its own.
class ClientMemory final : public internal::OwnerMemory {
 public:
  ClientMemory(Backend& backend, int nic, std::shared_ptr<ClientProcess> process)
      : backend_(backend),
        nic_(nic),
        bus_lifetime_(backend.bus(nic).lifetime()),
        process_(std::move(process)) {}

  Result<std::span<std::byte>> AllocateRing(std::size_t size) override;
  void FreeRing(std::span<std::byte> ring) override { rings_.erase(ring.data()); }
  // Once for each ring, to be sent to the client.
  remote::Descriptor TakeFile(std::span<std::byte> ring);

  Result<DeviceAddress> MapRegion(std::uint64_t pointer, std::uint64_t length,
                                  DmaAccess access) override;
  Result<void> UnmapRegion(DeviceAddress address) override;

 private:
  Backend& backend_;
  int nic_;
  std::weak_ptr<const void> bus_lifetime_;
  std::shared_ptr<ClientProcess> process_;
  std::map<std::byte*, SharedMemory> rings_;
};

}  // namespace skerry::daemon
