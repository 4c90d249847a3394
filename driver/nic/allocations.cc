#include "driver/nic/allocations.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "driver/internal/common.h"
#include "driver/internal/device_core.h"

namespace skerry::internal {
namespace {

constexpr DeviceAddress kNicMemory = DeviceAddress{1} << abi::kNicMemoryBit;
constexpr DeviceAddress kEventView = DeviceAddress{1} << abi::kEventViewBit;
constexpr std::uint32_t kNobody = UINT32_MAX;

const char* NameOf(NicUse use) { return use == NicUse::kProgram ? "program" : "stream port"; }

std::uint64_t InMemoryView(std::uint64_t address) {
  return address >= abi::kCoreEvents ? address - abi::kCoreEvents + abi::kCoreMemory : address;
}

}  // namespace

Result<NicInfo> NicAllocations::Info() {
  SKERRY_RETURN_IF_ERROR(core_.registers.CheckAlive());
  if (!info_) {
    NicInfo info;
    SKERRY_ASSIGN_OR_RETURN(info.cores, core_.registers.Read(abi::kRegCoreCount));
    SKERRY_ASSIGN_OR_RETURN(info.code_bytes, core_.registers.Read(abi::kRegCodeBytes));
    SKERRY_ASSIGN_OR_RETURN(info.memory_bytes, core_.registers.Read(abi::kRegNicMemoryBytes));
    if (info.cores > abi::kMaxCores || info.memory_bytes > abi::kCoreRegisters - abi::kCoreMemory) {
      return core_.registers.Fail("the device reports more cores or memory than it can have");
    }
    heap_ = Heap(abi::kCoreMemory, info.memory_bytes);
    info_ = info;
  }
  return *info_;
}

// Everything else goes at the top, to leave the bottom for a program.
Result<CoreAddress> NicAllocations::Place(NicUse use, std::uint64_t bytes) {
  const bool lowest = use == NicUse::kProgram;
  const std::uint32_t room = lowest ? heap_.FreeFrom(abi::kCoreMemory) : heap_.largest();
  if (bytes > room) {
    return Error(ErrorCode::kOutOfMemory,
                 std::to_string(bytes) + " bytes of the NIC's memory are needed, and " +
                     std::to_string(room) + " of its " + std::to_string(info_->memory_bytes) +
                     " are free in one piece");
  }
  const std::uint64_t size = AlignUp(bytes, abi::kPageBytes);
  return *(lowest ? heap_.TakeLowest(size, abi::kPageBytes)
                  : heap_.TakeHighest(size, abi::kPageBytes));
}

Result<CoreAddress> NicAllocations::Allocate(std::uint32_t owner, NicUse use, std::uint64_t bytes) {
  SKERRY_ASSIGN_OR_RETURN(const NicInfo info, Info());
  if (info.cores == 0) {
    return Error(ErrorCode::kUnsupported,
                 "this NIC was built without cores, so it has no memory or stream port either");
  }
  SKERRY_RETURN_IF_ERROR(CheckRange("size", bytes, 1, UINT64_MAX));
  SKERRY_RETURN_IF_ERROR(CheckRange("use", static_cast<std::uint8_t>(use), 0,
                                    static_cast<std::uint8_t>(NicUse::kStream)));
  const auto has_it = [use](const auto& entry) { return entry.second.use == use; };
  if (use != NicUse::kBuffer && std::ranges::any_of(allocations_, has_it)) {
    return Error(ErrorCode::kBusy, std::string("the NIC has one ") + NameOf(use) +
                                       ", and it or something that was made from it still lives");
  }

  SKERRY_ASSIGN_OR_RETURN(const CoreAddress address, Place(use, bytes));
  Allocation allocation{address, static_cast<std::uint32_t>(AlignUp(bytes, abi::kPageBytes)), owner,
                        use};
  if (use != NicUse::kBuffer) {
    const Result<std::uint32_t> index = core_.owners.Take(0);
    if (!index.ok()) {
      heap_.Give(address, allocation.bytes);
      return index.error();
    }
    allocation.doorbell_page = *index + 1;
    core_.owners[*index] = {.owner = allocation.doorbell_page};
  }
  for (std::uint32_t offset = 0; offset < allocation.bytes; offset += abi::kPageBytes) {
    core_.bus.WriteRegister(abi::kRegNicMemoryClear, address - abi::kCoreMemory + offset);
  }
  allocations_[address] = allocation;
  return address;
}

void NicAllocations::Free(const Allocation& allocation) {
  if (allocation.use != NicUse::kBuffer && !core_.registers.bus_gone()) {
    const bool program = allocation.use == NicUse::kProgram;
    core_.bus.WriteRegister(program ? abi::kRegProgramRun : abi::kRegStreamRun, 0);
  }
  allocations_[allocation.address].owner = 0;
  ForgetIfUnused(allocation);
}

void NicAllocations::FreeAll(std::uint32_t owner) {
  std::vector<const Allocation*> owned;
  for (const auto& [address, allocation] : allocations_) {
    if (allocation.owner == owner) {
      owned.push_back(&allocation);
    }
  }
  for (const Allocation* allocation : owned) {
    Free(*allocation);
  }
}

void NicAllocations::ForgetIfUnused(const Allocation& allocation) {
  if (allocation.owner != 0 || allocation.mappings != 0) {
    return;
  }
  if (allocation.doorbell_page != 0) {
    core_.owners.Give(allocation.doorbell_page - 1);
  }
  heap_.Give(allocation.address, allocation.bytes);
  allocations_.erase(CoreAddress{allocation.address});
}

Allocation* NicAllocations::Holding(std::uint64_t address) {
  const auto behind =
      allocations_.upper_bound(static_cast<CoreAddress>(std::min<std::uint64_t>(address, kNobody)));
  if (behind == allocations_.begin()) {
    return nullptr;
  }
  Allocation& allocation = std::prev(behind)->second;
  return address - allocation.address < allocation.bytes ? &allocation : nullptr;
}

Result<const Allocation*> NicAllocations::Find(std::uint32_t owner, std::uint64_t address,
                                               std::uint64_t size) {
  SKERRY_RETURN_IF_ERROR(core_.registers.CheckAlive());
  const std::uint64_t start = InMemoryView(address);
  const Allocation* found = Holding(start);
  if (found == nullptr || found->owner != owner || size > found->address + found->bytes - start) {
    return Error(ErrorCode::kNotFound, std::to_string(size) + " bytes at " + Hex(address, 8) +
                                           " are not in this process's part of the NIC's memory");
  }
  return found;
}

Result<const Allocation*> NicAllocations::Find(std::uint32_t owner, NicUse use) {
  SKERRY_RETURN_IF_ERROR(core_.registers.CheckAlive());
  for (const auto& [address, allocation] : allocations_) {
    if (allocation.owner == owner && allocation.use == use) {
      return &allocation;
    }
  }
  return Error(ErrorCode::kNotFound, std::string("this process has no ") + NameOf(use));
}

Result<std::unique_ptr<DmaBuffer>> NicAllocations::PrivateRing(std::size_t size) {
  if (size == 0) {
    return DmaBuffer::Over(*this, 0, 0);
  }
  SKERRY_ASSIGN_OR_RETURN(const CoreAddress address, Allocate(kNobody, NicUse::kBuffer, size));
  Result<std::unique_ptr<DmaBuffer>> ring = DmaBuffer::Over(*this, address, size);
  Free(allocations_[address]);
  return ring;
}

Result<std::span<std::byte>> NicAllocations::AllocateRing(std::size_t /*size*/) {
  return Error(ErrorCode::kUnsupported, "the host cannot map the NIC's memory");
}

Result<DeviceAddress> NicAllocations::MapRegion(std::uint64_t pointer, std::uint64_t /*length*/,
                                                DmaAccess /*access*/) {
  const std::uint64_t address = InMemoryView(pointer);
  ++Holding(address)->mappings;
  return kNicMemory | (address != pointer ? kEventView : 0) | (address - abi::kCoreMemory);
}

Result<void> NicAllocations::UnmapRegion(DeviceAddress address) {
  Allocation& allocation = *Holding((address & ~kNicMemory & ~kEventView) + abi::kCoreMemory);
  --allocation.mappings;
  ForgetIfUnused(allocation);
  return {};
}

}  // namespace skerry::internal
