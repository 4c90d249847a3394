#include "sw/daemon/pci/vtd.h"

#include <atomic>

namespace skerry::daemon::pci {
namespace {

constexpr std::uint64_t kTableMode = 0xC00;
constexpr std::uint64_t kAddressBits = 0x000F'FFFF'FFFF'F000;

// Root and context entries have two words.
constexpr std::uint64_t kEntryBytes = 16;
constexpr std::uint64_t kPresent = 1;
constexpr std::uint64_t kTranslationType = 0xC;
constexpr std::uint64_t kPassThrough = 0x8;
constexpr std::uint64_t kAddressWidth = 0x7;  // In the second word: two less than the levels.
constexpr int kFewestLevels = 3;
constexpr int kMostLevels = 5;

constexpr std::uint64_t kReadable = 1;
constexpr std::uint64_t kWritable = 2;
constexpr std::uint64_t kLargePage = 0x80;
constexpr int kPageBits = 12;
constexpr int kLevelBits = 9;

Error Fault(const char* cause) { return {ErrorCode::kNotFound, cause}; }

// The guest may be changing the word.
Result<std::uint64_t> Load(const GuestRam& ram, std::uint64_t table, std::uint64_t offset) {
  std::byte* word = ram.Find((table & kAddressBits) + offset, sizeof(std::uint64_t));
  if (word == nullptr) {
    return Fault("a table of the IOMMU is not in RAM");
  }
  return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(word)).load(std::memory_order_acquire);
}

Result<std::uint64_t> WalkPageTables(const GuestRam& ram, std::uint64_t table, int levels,
                                     std::uint64_t address, bool write) {
  int bits = kPageBits + levels * kLevelBits;
  if (address >> bits != 0) {
    return Fault("the address is wider than the IOMMU's");
  }
  std::uint64_t entry = table & kAddressBits;
  while (bits > kPageBits && (entry & kLargePage) == 0) {
    bits -= kLevelBits;
    const std::uint64_t index = (address >> bits) % (1U << kLevelBits);
    SKERRY_ASSIGN_OR_RETURN(entry, Load(ram, entry, index * sizeof entry));
    if ((entry & (kReadable | kWritable)) == 0) {
      return Fault("the page is not mapped");
    }
    if ((entry & (write ? kWritable : kReadable)) == 0) {
      return Fault(write ? "the page is read-only" : "the page is write-only");
    }
  }
  const std::uint64_t within = (std::uint64_t{1} << bits) - 1;
  return (entry & kAddressBits & ~within) | (address & within);
}

}  // namespace

Result<std::uint64_t> Translate(const GuestRam& ram, const DmaRoute& route, std::uint64_t address,
                                bool write) {
  if (!route.translating()) {
    return address;
  }
  if ((route.root_table & kTableMode) != 0) {
    return Fault("the IOMMU is not in legacy mode; start QEMU without x-scalable-mode");
  }
  SKERRY_ASSIGN_OR_RETURN(const auto root, Load(ram, route.root_table, route.bus * kEntryBytes));
  if ((root & kPresent) == 0) {
    return Fault("the IOMMU has no entry for the card's bus");
  }
  const std::uint64_t place = route.device_function * kEntryBytes;
  SKERRY_ASSIGN_OR_RETURN(const auto context, Load(ram, root, place));
  SKERRY_ASSIGN_OR_RETURN(const auto context_high, Load(ram, root, place + sizeof context));
  if ((context & kPresent) == 0) {
    return Fault("the IOMMU has no entry for the card");
  }
  if ((context & kTranslationType) == kPassThrough) {
    return address;
  }
  const int levels = static_cast<int>(context_high & kAddressWidth) + 2;
  if ((context & kTranslationType) > kPassThrough || levels < kFewestLevels ||
      levels > kMostLevels) {
    return Fault("the IOMMU's entry for the card is invalid");
  }
  return WalkPageTables(ram, context, levels, address, write);
}

}  // namespace skerry::daemon::pci
