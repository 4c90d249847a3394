#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "driver/vfio/vfio_bus.h"
#include "sw/daemon/client_memory.h"

namespace skerry::daemon {

// The daemon's side of card_calls.h: a client pins its regions itself, at addresses from here.
class CardMemory final : public ClientMemory {
 public:
  // Takes the addresses that are still reserved in the end, as the client may still act on them.
  using Heir = std::function<void(std::vector<DeviceAddress>)>;

  CardMemory(vfio::VfioBus& bus, Heir heir) : bus_(bus), heir_(std::move(heir)) {}
  ~CardMemory() override;

  void Serve(Request& request, std::uint32_t doorbell_page) override;

  Result<DeviceAddress> MapRegion(std::uint64_t pointer, std::uint64_t length,
                                  DmaAccess access) override;
  Result<void> UnmapRegion(DeviceAddress address) override;

 private:
  struct Reservation {
    std::uint64_t pointer = 0;
    std::uint64_t length = 0;
    DeviceAddress address = 0;
  };

  Result<std::optional<std::uint64_t>> ShareCard(Request& request, std::uint32_t doorbell_page);
  void Retire(std::optional<Reservation>& unused);

  vfio::VfioBus& bus_;
  Heir heir_;
  std::optional<Reservation> reserved_;             // By the request in hand.
  std::optional<Reservation> offered_;              // By the one before, and not used yet.
  std::map<DeviceAddress, std::uint64_t> lengths_;  // Of the regions.
  std::vector<DeviceAddress> retired_;              // Unmapped, and free from the next request on.
};

}  // namespace skerry::daemon
