#include "sw/daemon/client_memory.h"

#include <optional>
#include <utility>

#include "driver/remote/card_calls.h"

namespace skerry::daemon {

Result<std::span<std::byte>> ClientMemory::AllocateRing(std::size_t size) {
  SKERRY_ASSIGN_OR_RETURN(SharedMemory memory, SharedMemory::Create("skerry-ring", size));
  const std::span<std::byte> ring = memory.bytes();
  rings_.emplace(ring.data(), std::move(memory));
  return ring;
}

remote::Descriptor ClientMemory::TakeFile(std::span<std::byte> ring) {
  return rings_.at(ring.data()).TakeFile();
}

void ClientMemory::Serve(Request& request, std::uint32_t /*doorbell_page*/) {
  request.On(remote::card_call::kOpen, [] { return std::optional<std::uint64_t>(); });
}

}  // namespace skerry::daemon
