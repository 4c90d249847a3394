#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "driver/internal/owner_memory.h"
#include "sw/daemon/request.h"
#include "sw/daemon/shared_memory.h"

namespace skerry::daemon {

// One client's memory as one NIC reaches it. Rings are shared. Regions stay the client's own, and
// each backend has its way to them.
class ClientMemory : public internal::OwnerMemory {
 public:
  Result<std::span<std::byte>> AllocateRing(std::size_t size) final;
  void FreeRing(std::span<std::byte> ring) final { rings_.erase(ring.data()); }
  // Once for each ring, to be sent to the client.
  remote::Descriptor TakeFile(std::span<std::byte> ring);

  // Sees each request before the control plane does, and answers those of card_calls.h. By default,
  // it says that the NIC is no card.
  virtual void Serve(Request& request, std::uint32_t doorbell_page);

 private:
  std::map<std::byte*, SharedMemory> rings_;
};

}  // namespace skerry::daemon
