#pragma once

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"
#include "sw/cli/traffic/options.h"

// Both give false if an algorithm failed.
namespace skerry::cli {

// `skerry bench incast`
Result<bool> BenchIncast(const IncastOptions& options, const FabricPlan& fabric);

// `skerry bench traffic`
Result<bool> BenchTraffic(const TrafficOptions& options, const FabricPlan& fabric);

}  // namespace skerry::cli
