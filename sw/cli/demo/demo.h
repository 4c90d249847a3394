#pragma once

#include "driver/result.h"
#include "sim/options.h"

namespace skerry::cli {

// `skerry demo`
Result<void> Demo(const sim::FabricOptions& fabric);

}  // namespace skerry::cli
