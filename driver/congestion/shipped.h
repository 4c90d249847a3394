#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/result.h"

// The firmware that is part of the driver.
namespace skerry::internal {

inline constexpr std::string_view kBuiltInName = "dcqcn";
inline constexpr std::string_view kNoAlgorithmName = "none";

struct ShippedAlgorithm {
  std::string_view name;
  std::span<const std::byte> elf;
};

// The built-in one comes first.
std::span<const ShippedAlgorithm> ShippedAlgorithms();

// The ELF file of a shipped algorithm, or else the one at this path.
Result<std::vector<std::byte>> ReadAlgorithm(const std::string& name_or_path);

}  // namespace skerry::internal
