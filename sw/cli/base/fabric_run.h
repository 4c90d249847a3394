#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "driver/device.h"
#include "driver/result.h"
#include "sim/fabric.h"
#include "sw/cli/base/fabric_flags.h"
#include "sw/cli/base/paths.h"
#include "sw/cli/base/stats.h"

// The beginning and the end of a command's fabric. In between, sim::OpenDevice opens its NICs.
namespace skerry::cli {

// Refuses a file that serves twice among the plan's and a command's own `files`, and an output of
// the plan that is standard output.
Result<void> CheckFiles(const FabricPlan& plan, std::vector<FileArgument> files = {});

// The probes that write the plan's files. One that cannot be created is bad input.
Result<std::vector<std::shared_ptr<sim::Probe>>> CreateProbes(const FabricPlan& plan);

// An output file that cannot be created is bad input. A later failure of the simulation does not
// abort: Fabric::RunSlice shows it, and FinishFabric reports it.
Result<std::unique_ptr<sim::Fabric>> StartFabric(const FabricPlan& plan);

using CounterReader = std::function<Result<std::vector<Counter>>(int nic)>;

// Completes the recordings and writes the statistics, whatever the outcome. Returns `outcome`, or
// the failure of the simulation that explains it, or else that of a file.
Result<void> FinishFabric(const FabricPlan& plan, sim::Fabric& fabric,
                          const CounterReader& read_counters, const Result<void>& outcome,
                          std::vector<Stats::Socket> sockets = {});

}  // namespace skerry::cli
