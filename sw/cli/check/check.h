#pragma once

#include <string>

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

struct CheckOptions {
  std::string capture;
  bool quiet = false;  // Lists only the corrupt frames.
  bool json = false;
};

// `skerry check`. The value is false if a frame is corrupt.
Result<bool> Check(const CheckOptions& options, FabricPlan fabric);

}  // namespace skerry::cli
