#pragma once

#include <string>

#include "driver/remote/protocol.h"
#include "driver/result.h"
#include "sw/cli/run/job.h"

namespace skerry::cli {

// Runs the job on the daemon that the environment names. Returns what its NICs did meanwhile, for
// any client, or no ports if it has gone. With a `stats_path`, their counters go there at the end.
Result<remote::Report> RunAttached(Job& job, const std::string& stats_path);

}  // namespace skerry::cli
