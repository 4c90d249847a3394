#pragma once

#include <string>
#include <vector>

#include "sw/cli/hosts/device_flags.h"

namespace skerry::cli {

struct BenchOptions {
  std::vector<std::string> names;  // Of suites or figures. None: bandwidth, rate and latency.
  bool counters = false;           // Also prints the counters that each run moved.
  bool json = false;
  // Of rate against message size. Either adds the suite `sizes`, unless some of it is named.
  std::string plot_path;
  std::string csv_path;
  DeviceFlags device;
};

}  // namespace skerry::cli
