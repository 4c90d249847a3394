#pragma once

#include <string>
#include <vector>

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

struct BenchOptions {
  std::vector<std::string> names;  // Of suites or figures. None: bandwidth, rate and latency.
  bool counters = false;           // Also prints the counters that each run moved.
  bool json = false;
};

// `skerry bench`
Result<void> Bench(const BenchOptions& options, const FabricPlan& fabric);

// A line for each suite, with the names of its figures.
std::string ListSuites();

}  // namespace skerry::cli
