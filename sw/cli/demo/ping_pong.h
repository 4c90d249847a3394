#pragma once

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

// `skerry demo pingpong`
Result<void> PingPongDemo(const FabricPlan& fabric);

}  // namespace skerry::cli
