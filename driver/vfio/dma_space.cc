#include "driver/vfio/dma_space.h"

#include <linux/vfio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <string>

#include "driver/internal/common.h"
#include "driver/remote/descriptor.h"
#include "driver/vfio/host.h"

namespace skerry::vfio {
namespace {

constexpr std::uint64_t kHugePage = 2 << 20;
// Beyond any process and any IOMMU, and far from overflow.
constexpr std::uint64_t kAddressLimit = std::uint64_t{1} << 60;

std::uint64_t PageBytes() { return static_cast<std::uint64_t>(getpagesize()); }
std::uint64_t PageOf(std::uint64_t address) { return address - address % PageBytes(); }
std::uint64_t RoundUp(std::uint64_t address) { return PageOf(address + PageBytes() - 1); }
std::uint64_t BytesOfPages(std::uint64_t pointer, std::uint64_t length) {
  return RoundUp(pointer % PageBytes() + length);
}

Error MapFailure(std::uint64_t length) {
  const int cause = errno;
  const std::string action = "map " + std::to_string(length) + " bytes for DMA";
  if (cause == EFAULT) {
    return {ErrorCode::kInvalidArgument,
            "cannot " + action + ": the buffer is not all there, or is not writable"};
  }
  if (cause == ENOSPC) {
    return {ErrorCode::kTableFull,
            "cannot " + action + ": there are as many mappings as the parameter dma_entry_limit " +
                "of the module vfio_iommu_type1 allows"};
  }
  if (const auto limit = LockedMemoryLimit(); cause == ENOMEM && limit) {
    const Obstacle obstacle = LockedMemoryObstacle(*limit);
    return {ErrorCode::kOutOfMemory,
            "cannot " + action + ": " + obstacle.what + ". " + obstacle.remedy};
  }
  errno = cause;
  return remote::SystemError(action);
}

}  // namespace

AddressAllocator::AddressAllocator(const std::vector<AddressRange>& valid, DeviceAddress lowest) {
  for (const AddressRange& range : valid) {
    const DeviceAddress first = RoundUp(std::min(std::max(range.first, lowest), kAddressLimit));
    const DeviceAddress end = PageOf(std::min(range.last, kAddressLimit) + 1);
    if (first < end) {
      free_.emplace(first, end - 1);
    }
  }
}

Result<DeviceAddress> AddressAllocator::Take(std::uint64_t pointer, std::uint64_t length) {
  SKERRY_RETURN_IF_ERROR(internal::CheckRange("the buffer's length", length, 1, kAddressLimit));
  const std::uint64_t bytes = BytesOfPages(pointer, length);
  // A large buffer also keeps its place in a huge page, so that the IOMMU can use those.
  const std::uint64_t alignment = bytes >= kHugePage ? kHugePage : PageBytes();
  for (auto gap = free_.begin(); gap != free_.end(); ++gap) {
    const auto [gap_first, gap_last] = *gap;
    const DeviceAddress first = gap_first + (PageOf(pointer) - gap_first) % alignment;
    const DeviceAddress end = first + bytes + PageBytes();
    if (end - 1 > gap_last) {
      continue;
    }
    free_.erase(gap);
    if (gap_first < first) {
      free_.emplace(gap_first, first - 1);
    }
    if (end <= gap_last) {
      free_.emplace(end, gap_last);
    }
    const DeviceAddress address = first + pointer % PageBytes();
    taken_[address] = {first, first + bytes - 1};
    return address;
  }
  return Error(ErrorCode::kOutOfMemory,
               "the IOMMU has no free addresses for " + std::to_string(length) + " bytes");
}

Result<AddressRange> AddressAllocator::Find(DeviceAddress address) const {
  const auto found = taken_.find(address);
  if (found == taken_.end()) {
    return Error(ErrorCode::kNotFound, "nothing is mapped at " + internal::Hex(address, 1));
  }
  return found->second;
}

void AddressAllocator::Give(DeviceAddress address) {
  const auto taken = taken_.extract(address);
  if (!taken) {
    return;
  }
  auto gap = free_.emplace(taken.mapped().first, taken.mapped().last + PageBytes()).first;
  if (const auto next = std::next(gap); next != free_.end() && next->first == gap->second + 1) {
    gap->second = next->second;
    free_.erase(next);
  }
  if (gap != free_.begin() && std::prev(gap)->second + 1 == gap->first) {
    std::prev(gap)->second = gap->second;
    free_.erase(gap);
  }
}

Result<void> MapAt(int container, DeviceAddress address, std::uint64_t pointer,
                   std::uint64_t length, DmaAccess access) {
  vfio_iommu_type1_dma_map request{};
  request.argsz = sizeof(request);
  request.flags = VFIO_DMA_MAP_FLAG_READ;
  request.vaddr = PageOf(pointer);
  request.iova = PageOf(address);
  request.size = BytesOfPages(pointer, length);
  if (access == DmaAccess::kReadWrite) {
    request.flags |= VFIO_DMA_MAP_FLAG_WRITE;
  } else {
    // Pinned for reading, a page that was never written would be the shared page of zeros, and the
    // device would never see what the process writes later. Memory that cannot be written refuses
    // this, and does not need it.
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    madvise(reinterpret_cast<void*>(request.vaddr), request.size, MADV_POPULATE_WRITE);
  }
  if (ioctl(container, VFIO_IOMMU_MAP_DMA, &request) != 0) {
    return MapFailure(length);
  }
  return {};
}

Result<void> UnmapAt(int container, DeviceAddress address, std::uint64_t length) {
  vfio_iommu_type1_dma_unmap request{};
  request.argsz = sizeof(request);
  request.iova = PageOf(address);
  request.size = BytesOfPages(address, length);
  if (ioctl(container, VFIO_IOMMU_UNMAP_DMA, &request) != 0) {
    return remote::SystemError("unmap DMA at " + internal::Hex(address, 1));
  }
  return {};
}

Result<DeviceAddress> DmaSpace::Map(std::uint64_t pointer, std::uint64_t length, DmaAccess access) {
  SKERRY_ASSIGN_OR_RETURN(const DeviceAddress address, Reserve(pointer, length));
  if (const auto mapped = MapAt(container_, address, pointer, length, access); !mapped) {
    const std::lock_guard lock(mutex_);
    addresses_.Give(address);
    return mapped.error();
  }
  return address;
}

Result<DeviceAddress> DmaSpace::Reserve(std::uint64_t pointer, std::uint64_t length) {
  const std::lock_guard lock(mutex_);
  return addresses_.Take(pointer, length);
}

Result<void> DmaSpace::Unmap(DeviceAddress address) {
  const std::lock_guard lock(mutex_);
  SKERRY_ASSIGN_OR_RETURN(const AddressRange pages, addresses_.Find(address));
  SKERRY_RETURN_IF_ERROR(UnmapAt(container_, pages.first, pages.last - pages.first + 1));
  addresses_.Give(address);
  return {};
}

}  // namespace skerry::vfio
