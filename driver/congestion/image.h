#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "driver/congestion.h"
#include "driver/nic/elf.h"
#include "driver/result.h"

namespace skerry::internal {

// An algorithm as its ELF file has it.
struct AlgorithmImage {
  // The messages of errors say what is wrong, and leave naming the file to the caller.
  static Result<AlgorithmImage> Parse(std::span<const std::byte> file);

  Elf elf;                // With only the segments that are loaded.
  Algorithm description;  // Without a slot, and with the values that it starts from.
  // Of the variables behind the description's entries, in the same order.
  std::vector<CoreAddress> parameters;
  std::vector<CoreAddress> counters;
};

}  // namespace skerry::internal
