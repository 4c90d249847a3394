#include "sw/daemon/client_memory.h"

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

Result<DeviceAddress> ClientMemory::MapRegion(std::uint64_t pointer, std::uint64_t length,
                                              DmaAccess access) {
  SKERRY_RETURN_IF_ERROR(process_->CheckMapped(pointer, length, access));
  return backend_.MapClientMemory(nic_, process_, pointer, length, access);
}

Result<void> ClientMemory::UnmapRegion(DeviceAddress address) {
  return bus_lifetime_.expired() ? Result<void>() : backend_.bus(nic_).UnmapDma(address);
}

}  // namespace skerry::daemon
