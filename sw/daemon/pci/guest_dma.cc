#include "sw/daemon/pci/guest_dma.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstring>

namespace skerry::daemon::pci {
namespace {

constexpr std::size_t kMostReports = 8;
constexpr std::uint64_t kPageBytes = 4096;

template <typename Unit>
std::size_t Store(std::byte* target, const std::byte* source) {
  Unit value{};
  std::memcpy(&value, source, sizeof value);
  std::atomic_ref(*reinterpret_cast<Unit*>(target)).store(value, std::memory_order_release);
  return sizeof value;
}

}  // namespace

void GuestDma::Allow(const DmaRoute& route) {
  route_ = route;
  reported_pages_.clear();
}

bool GuestDma::Read(std::uint64_t address, std::span<std::byte> data) {
  const Result<std::byte*> source = Locate(address, data.size(), /*write=*/false);
  if (!source) {
    Report(address, /*write=*/false, source.error());
    return false;
  }
  std::copy_n(*source, data.size(), data.begin());
  return true;
}

// The guest runs meanwhile and polls on last bytes, so the stores ascend.
bool GuestDma::Write(std::uint64_t address, std::span<const std::byte> data) {
  const Result<std::byte*> target = Locate(address, data.size(), /*write=*/true);
  if (!target) {
    Report(address, /*write=*/true, target.error());
    return false;
  }
  using Word = std::uint64_t;
  for (std::size_t done = 0; done < data.size();) {
    const bool whole = (address + done) % sizeof(Word) == 0 && data.size() - done >= sizeof(Word);
    done += whole ? Store<Word>(*target + done, &data[done])
                  : Store<std::uint8_t>(*target + done, &data[done]);
  }
  return true;
}

Result<std::byte*> GuestDma::Locate(std::uint64_t address, std::size_t size, bool write) const {
  if (!route_) {
    return Error(ErrorCode::kWrongState, "bus mastering is off");
  }
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t physical, Translate(ram_, *route_, address, write));
  if (std::byte* memory = ram_.Find(physical, size)) {
    return memory;
  }
  return Error(ErrorCode::kNotFound, "the page is not RAM");
}

void GuestDma::Report(std::uint64_t address, bool write, const Error& fault) {
  if (!route_ || reported_pages_.size() == kMostReports ||
      !reported_pages_.insert(address / kPageBytes).second) {
    return;
  }
  const bool is_last = reported_pages_.size() == kMostReports;
  std::array<char, 2 * sizeof address + 1> hex{};
  std::to_chars(hex.begin(), hex.end(), address, 16);
  log_(std::string("refused a DMA ") + (write ? "write" : "read") + " at 0x" + hex.data() + ": " +
       fault.message() + (is_last ? "; further faults are not reported" : ""));
}

}  // namespace skerry::daemon::pci
