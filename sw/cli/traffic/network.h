#pragma once

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"
#include "sw/cli/traffic/options.h"

namespace skerry::cli {

// Whether the plan's NICs are all there are. Otherwise there are as many as the traffic needs.
inline bool FixesNics(const FabricPlan& plan) { return plan.nics > 2 || !plan.switches.empty(); }

// The fabric file's network, or else that of the DCQCN paper with Pmax at 5%, as the flags change
// it. There is always a switch.
Result<FabricPlan> PlanNetwork(FabricPlan plan, int nics, const NetworkFlags& flags);

}  // namespace skerry::cli
