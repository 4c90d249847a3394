#include "driver/vfio/pci_function.h"

#include <fcntl.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <limits>

#include "driver/internal/common.h"

namespace skerry::vfio {
namespace {

using remote::Descriptor;
using remote::SystemError;

Result<vfio_region_info> RegionOf(int device, std::uint32_t index) {
  vfio_region_info region{};
  region.argsz = sizeof(region);
  region.index = index;
  if (ioctl(device, VFIO_DEVICE_GET_REGION_INFO, &region) != 0) {
    return SystemError("ask VFIO for region " + std::to_string(index));
  }
  return region;
}

Result<Descriptor> OpenFile(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (file) {
    return file;
  }
  if (errno == EBUSY) {
    return Error(ErrorCode::kBusy,
                 "the card is in use: `fuser -v " + path +
                     "` shows by whom. To share it among processes, use `skerry serve --device`");
  }
  return SystemError("open " + path);
}

Result<void> Attach(int group, int container) {
  if (ioctl(container, VFIO_GET_API_VERSION) != VFIO_API_VERSION ||
      ioctl(container, VFIO_CHECK_EXTENSION, VFIO_TYPE1v2_IOMMU) != 1) {
    return Error(ErrorCode::kUnsupported,
                 "VFIO has no type 1 IOMMU driver. Run: sudo modprobe vfio_iommu_type1");
  }
  if (ioctl(group, VFIO_GROUP_SET_CONTAINER, &container) != 0) {
    return SystemError("put the IOMMU group into a container");
  }
  if (ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU) == 0) {
    return {};
  }
  if (errno == EPERM) {
    return Error(ErrorCode::kUnsupported,
                 "VFIO refuses the IOMMU, most likely because interrupt remapping is off. Turn it "
                 "on in the firmware's setup; dmesg has the reason");
  }
  return SystemError("set up the IOMMU");
}

// The kernel's answers are chains of structures at any offset.
template <typename T>
T At(std::span<const std::byte> bytes, std::size_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof(T) <= bytes.size() - offset) {
    std::memcpy(&value, &bytes[offset], sizeof(T));
  }
  return value;
}

std::vector<AddressRange> RangesAt(std::span<const std::byte> answer, std::size_t offset) {
  using Capability = vfio_iommu_type1_info_cap_iova_range;
  std::vector<AddressRange> ranges(
      At<std::uint32_t>(answer, offset + offsetof(Capability, nr_iovas)));
  offset += sizeof(Capability);
  for (AddressRange& range : ranges) {
    const auto given = At<vfio_iova_range>(answer, offset);
    range = {given.start, given.end};
    offset += sizeof(given);
  }
  return ranges;
}

}  // namespace

Result<std::uint64_t> BarOffset(int device, std::uint32_t bar) {
  SKERRY_ASSIGN_OR_RETURN(const vfio_region_info region, RegionOf(device, bar));
  return region.offset;
}

Window Window::Over(void* start) {
  Window window;
  window.words_ = static_cast<volatile std::uint32_t*>(start);
  return window;
}

Result<Window> Window::Map(int device, std::uint32_t bar, std::uint64_t offset,
                           std::uint64_t bytes) {
  SKERRY_ASSIGN_OR_RETURN(const vfio_region_info region, RegionOf(device, bar));
  const std::string name = "BAR " + std::to_string(bar);
  if (offset > region.size || bytes > region.size - offset) {
    return Error(ErrorCode::kDeviceFailure,
                 "the device is not a Skerry NIC, or bar= or offset= is wrong: " + name + " has " +
                     internal::Hex(region.size, 1) + " bytes, too few for " +
                     internal::Hex(bytes, 1) + " at " + internal::Hex(offset, 1));
  }
  if ((region.flags & VFIO_REGION_INFO_FLAG_MMAP) == 0) {
    return Error(ErrorCode::kUnsupported, name + " cannot be mapped into memory");
  }
  const std::uint64_t lead = offset % static_cast<std::uint64_t>(getpagesize());
  const std::size_t size = lead + bytes;
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, device,
                     static_cast<off_t>(region.offset + offset - lead));
  if (pages == MAP_FAILED) {
    return SystemError("map " + name);
  }
  Window window;
  window.pages_ = {pages, [size](void* mapped) { munmap(mapped, size); }};
  window.words_ = static_cast<volatile std::uint32_t*>(pages) + lead / 4;
  return window;
}

void Window::Write(std::uint32_t offset, std::uint32_t value) const {
#ifdef __aarch64__
  asm volatile("dmb osh" ::: "memory");  // C++ fences order only what other cores see.
#else
  std::atomic_thread_fence(std::memory_order_release);
#endif
  words_[offset / 4] = value;
}

Result<PciFunction> PciFunction::Open(const Host& host, const FunctionInfo& function) {
  if (const std::vector<Obstacle> obstacles = host.Obstacles(function); !obstacles.empty()) {
    return Error(ErrorCode::kUnsupported, obstacles[0].what + ". " + obstacles[0].remedy);
  }
  PciFunction opened;
  SKERRY_ASSIGN_OR_RETURN(opened.container_, OpenFile(host.ContainerPath()));
  SKERRY_ASSIGN_OR_RETURN(opened.group_, OpenFile(host.GroupPath(function)));
  SKERRY_RETURN_IF_ERROR(Attach(opened.group_.get(), opened.container_.get()));
  opened.device_ =
      Descriptor(ioctl(opened.group_.get(), VFIO_GROUP_GET_DEVICE_FD, function.address.c_str()));
  if (!opened.device_) {
    return SystemError("get the device from VFIO", ErrorCode::kDeviceFailure);
  }
  return opened;
}

Result<std::vector<AddressRange>> PciFunction::ValidAddresses() const {
  // The first answer says how much room the second needs.
  vfio_iommu_type1_info info{};
  info.argsz = sizeof(info);
  if (ioctl(container_fd(), VFIO_IOMMU_GET_INFO, &info) != 0) {
    return SystemError("ask for the IOMMU's addresses");
  }
  std::vector<std::byte> answer(std::max<std::size_t>(info.argsz, sizeof(info)));
  std::memcpy(answer.data(), &info, sizeof(info));
  if (ioctl(container_fd(), VFIO_IOMMU_GET_INFO, answer.data()) != 0) {
    return SystemError("ask for the IOMMU's addresses");
  }
  for (std::size_t offset = At<vfio_iommu_type1_info>(answer, 0).cap_offset; offset != 0;) {
    const auto header = At<vfio_info_cap_header>(answer, offset);
    if (header.id == VFIO_IOMMU_TYPE1_INFO_CAP_IOVA_RANGE) {
      return RangesAt(answer, offset);
    }
    offset = header.next;
  }
  return std::vector<AddressRange>{{0, std::numeric_limits<DeviceAddress>::max()}};
}

Result<void> PciFunction::SetBusMaster(bool on) const {
  SKERRY_ASSIGN_OR_RETURN(const vfio_region_info config,
                          RegionOf(device_fd(), VFIO_PCI_CONFIG_REGION_INDEX));
  const auto place = static_cast<off_t>(config.offset + PCI_COMMAND);
  std::uint16_t command = 0;
  if (pread(device_fd(), &command, sizeof(command), place) != sizeof(command)) {
    return SystemError("read the PCI command register", ErrorCode::kDeviceFailure);
  }
  if (command == std::numeric_limits<std::uint16_t>::max()) {
    return Error(ErrorCode::kDeviceFailure, "the device does not answer");
  }
  command =
      static_cast<std::uint16_t>(on ? command | PCI_COMMAND_MASTER : command & ~PCI_COMMAND_MASTER);
  if (pwrite(device_fd(), &command, sizeof(command), place) != sizeof(command)) {
    return SystemError("write the PCI command register", ErrorCode::kDeviceFailure);
  }
  return {};
}

}  // namespace skerry::vfio
