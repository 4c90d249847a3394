#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driver/result.h"
#include "sim/options.h"

namespace skerry::cli {

struct ListedFlow {
  int line = 0;
  int source = 0;
  int destination = 0;
  std::uint64_t bytes = 0;
  sim::Time start{0};
  std::string algorithm{};  // As it is written. Empty: not given.

  bool operator==(const ListedFlow&) const = default;
};

struct FlowList {
  std::vector<ListedFlow> flows;  // At least one.
  std::vector<std::string> ignored_columns;
};

// The words by which a file may call each NIC, besides its number.
using NicNames = std::vector<std::vector<std::string>>;

// Reads the file that docs/congestion-bench.md describes. An error begins with "line N: " if one
// line is at fault.
Result<FlowList> ParseFlows(std::string bytes, const NicNames& nics);

}  // namespace skerry::cli
