#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "driver/remote/descriptor.h"
#include "driver/result.h"
#include "sw/daemon/pci/message.h"

namespace skerry::daemon::pci {

// The guest's physical memory, mapped into this process.
class GuestRam {
 public:
  // One range for each file.
  static Result<GuestRam> Map(const RamRanges& ranges, std::span<const remote::Descriptor> files);

  bool empty() const { return ranges_.empty(); }

  // Null unless all of it is in one range.
  std::byte* Find(std::uint64_t address, std::size_t size) const;

 private:
  struct Unmapper {
    void operator()(std::byte* memory) const;
    std::uint64_t size;
  };

  struct Range {
    std::uint64_t address;
    std::uint64_t size;
    std::unique_ptr<std::byte, Unmapper> memory;
  };

  std::vector<Range> ranges_;
};

}  // namespace skerry::daemon::pci
