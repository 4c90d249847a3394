#pragma once

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

// `skerry demo`
Result<void> Demo(const FabricPlan& fabric);

}  // namespace skerry::cli
