#pragma once

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

// `skerry demo onesided`. It adds NICs to a fabric of fewer than four.
Result<void> HaloDemo(FabricPlan fabric);

}  // namespace skerry::cli
