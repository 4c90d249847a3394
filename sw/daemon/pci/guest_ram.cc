#include "sw/daemon/pci/guest_ram.h"

#include <sys/mman.h>
#include <sys/stat.h>

namespace skerry::daemon::pci {

void GuestRam::Unmapper::operator()(std::byte* memory) const { munmap(memory, size); }

Result<GuestRam> GuestRam::Map(const RamRanges& ranges, std::span<const remote::Descriptor> files) {
  GuestRam ram;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::uint64_t address = ranges.addresses.at(index);
    const std::uint64_t size = ranges.sizes.at(index);
    const std::uint64_t offset = ranges.file_offsets.at(index);
    struct stat file {};
    fstat(files[index].get(), &file);
    // An access beyond the file's end would raise SIGBUS.
    if (const std::uint64_t whole = file.st_size; offset > whole || size > whole - offset) {
      return Error(ErrorCode::kInvalidArgument, "a range of its RAM is larger than its file");
    }
    if (address % sysconf(_SC_PAGESIZE) != 0) {
      return Error(ErrorCode::kInvalidArgument, "a range of its RAM starts inside a page");
    }
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, files[index].get(),
                        static_cast<off_t>(offset));
    if (memory == MAP_FAILED) {
      return remote::SystemError("map its RAM");
    }
    ram.ranges_.push_back({address, size, {static_cast<std::byte*>(memory), Unmapper{size}}});
  }
  return ram;
}

std::byte* GuestRam::Find(std::uint64_t address, std::size_t size) const {
  for (const Range& range : ranges_) {
    const std::uint64_t offset = address - range.address;
    if (address >= range.address && offset < range.size && size <= range.size - offset) {
      return range.memory.get() + offset;
    }
  }
  return nullptr;
}

}  // namespace skerry::daemon::pci
