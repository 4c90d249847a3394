#pragma once

#include <string>

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"
#include "sw/cli/bench/options.h"

namespace skerry::cli {

// `skerry bench`
Result<void> Bench(const BenchOptions& options, const FabricPlan& fabric);

// Their names, with bars between them.
std::string SuiteNames();
// A line for each suite, with the names of its figures.
std::string ListSuites();

}  // namespace skerry::cli
