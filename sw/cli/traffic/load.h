#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"
#include "sw/cli/traffic/algorithms.h"
#include "sw/cli/traffic/flow_file.h"
#include "sw/cli/traffic/monitor.h"
#include "sw/cli/traffic/options.h"

namespace skerry::cli {

struct Load {
  std::vector<ListedFlow> flows{};
  std::optional<sim::Time> duration{};  // None: until every flow is complete.
  sim::Time warm_up{0};
};

struct LoadOutcome {
  struct Flow {
    std::string source;
    std::string destination;
    std::string algorithm;
    sim::Time completion{0};  // From its start until its last WRITE completed, if it has.
  };

  std::vector<Flow> flows{};
  Monitor::Summary summary{};
  // These are of the whole run, with the warm-up.
  std::uint64_t drops = 0;
  std::uint64_t pause_frames = 0;
  std::uint64_t marked_frames = 0;
  Algorithms::Account algorithms{};
};

// Runs the flows on a fabric of their own, writes --plot and --csv, and tells of algorithms that
// failed.
Result<LoadOutcome> RunLoad(const Load& load, const LoadOptions& options, const FabricPlan& plan);

}  // namespace skerry::cli
