#pragma once

#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <span>

#include "driver/remote/descriptor.h"
#include "sw/daemon/pci/guest_ram.h"
#include "sw/daemon/pci/vtd.h"

namespace skerry::daemon::pci {

// The RAM of a guest, in which it keeps the tables of its IOMMU. The numbers are those of Intel's
// VT-d specification, written apart from the code under test.
class TestGuest {
 public:
  static constexpr std::uint64_t kRead = 1;
  static constexpr std::uint64_t kReadWrite = 3;
  static constexpr std::uint64_t kBase = 0x1'0000'0000;
  static constexpr std::uint64_t kBytes = 4 << 20;
  static constexpr std::uint64_t kData = kBase + (2 << 20);  // No table lies above it.
  static constexpr DmaRoute kRoute{
      .bus = 2, .device_function = 17 << 3 | 1, .global_status = 0xC700'0000, .root_table = kBase};
  static constexpr std::uint64_t kRootEntry = kBase + 16 * kRoute.bus;
  static constexpr std::uint64_t kContextEntry = kBase + 0x1000 + 16 * kRoute.device_function;

  explicit TestGuest(int levels = 3) : levels_(levels) {
    word(kRootEntry) = (kBase + 0x1000) | 1;
    word(kContextEntry) = (kBase + 0x2000) | 1;
    word(kContextEntry + 8) = 0x500 | (levels - 2);  // Domain 5.
  }

  std::uint64_t& word(std::uint64_t address) {
    return *reinterpret_cast<std::uint64_t*>(ram.Find(address, 8));
  }

  // The entry for `address`, at level 1 for a page of 4 KiB. It makes the tables above that.
  std::uint64_t& entry(std::uint64_t address, int level = 1) {
    std::uint64_t table = kBase + 0x2000;
    for (int here = levels_;; --here) {
      std::uint64_t& found = word(table + 8 * (address >> (3 + 9 * here) & 511));
      if (here == level) {
        return found;
      }
      found = found != 0 ? found : (last_table_ += 0x1000) | kReadWrite;
      table = found & ~0xFFFULL;
    }
  }

  GuestRam Map() const { return GuestRam::Map(ranges, std::span(&file, 1)).value(); }

  // As in QEMU, RAM above 4 GiB does not start its file.
  const RamRanges ranges{.addresses = {kBase}, .sizes = {kBytes}, .file_offsets = {0x3000}};
  const remote::Descriptor file = CreateFile();
  const GuestRam ram = Map();

 private:
  static remote::Descriptor CreateFile() {
    remote::Descriptor created(memfd_create("ram", MFD_CLOEXEC));
    return ftruncate(created.get(), 0x3000 + kBytes) == 0 ? std::move(created)
                                                          : remote::Descriptor();
  }

  int levels_;
  std::uint64_t last_table_ = kBase + 0x2000;
};

}  // namespace skerry::daemon::pci
