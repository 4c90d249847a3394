#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "driver/result.h"
#include "sim/foreign_memory.h"
#include "sw/daemon/pci/guest_ram.h"
#include "sw/daemon/pci/vtd.h"

namespace skerry::daemon::pci {

using Log = std::function<void(const std::string& line)>;

// The guest's memory by device address. QEMU lets a proxy's DMA go past its IOMMU, so this does
// that work.
class GuestDma final : public sim::ForeignMemory {
 public:
  // `log` hears of the first few pages that fault after each Allow.
  explicit GuestDma(Log log) : log_(std::move(log)) {}

  void set_ram(GuestRam ram) { ram_ = std::move(ram); }
  const GuestRam& ram() const { return ram_; }

  // As bus mastering does. Every access fails until it is allowed.
  void Allow(const DmaRoute& route);
  void Forbid() { route_.reset(); }

  bool Read(std::uint64_t address, std::span<std::byte> data) override;
  bool Write(std::uint64_t address, std::span<const std::byte> data) override;

 private:
  Result<std::byte*> Locate(std::uint64_t address, std::size_t size, bool write) const;
  void Report(std::uint64_t address, bool write, const Error& fault);

  Log log_;
  GuestRam ram_;
  std::optional<DmaRoute> route_;
  std::set<std::uint64_t> reported_pages_;
};

}  // namespace skerry::daemon::pci
