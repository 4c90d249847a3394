#pragma once

#include <string>

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

struct ServeOptions {
  std::string socket;  // Empty: where clients look for it.
};

// Serves a fabric until SIGINT, SIGTERM or SIGHUP.
Result<void> Serve(const ServeOptions& options, const FabricPlan& plan);

}  // namespace skerry::cli
