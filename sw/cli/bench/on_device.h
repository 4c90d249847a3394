#pragma once

#include <vector>

#include "driver/result.h"
#include "sw/cli/bench/figures.h"
#include "sw/cli/bench/options.h"
#include "sw/cli/bench/report.h"

namespace skerry::cli {

// Runs experiments that have a `run_on_device`. With --listen, the peer chooses among them.
Result<void> BenchOnDevice(const BenchOptions& options, const std::vector<Experiment>& experiments,
                           FigureReport& report);

}  // namespace skerry::cli
