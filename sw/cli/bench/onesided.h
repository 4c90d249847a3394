#pragma once

#include "driver/result.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/bench/measure.h"

namespace skerry::cli {

// MeasureThroughput through sw/onesided, with puts for WRITEs and gets for READs. It takes one
// direction and one request a doorbell, and gives messages in a simulated second.
Result<double> MeasureOneSidedRate(Testbed& testbed, const Workload& workload,
                                   const Progress& progress);

// MeasureWriteLatency with a put.
Result<sim::Time> MeasurePutLatency(Testbed& testbed, const ConnectionOptions& connection);

}  // namespace skerry::cli
