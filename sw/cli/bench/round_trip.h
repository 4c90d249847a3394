#pragma once

#include "driver/result.h"
#include "sw/cli/base/testbed.h"

// The exchange of `skerry demo pingpong`. Both give the mean round trip in nanoseconds, over the
// same rounds and by the first NIC's clock.
namespace skerry::cli {

// Between polling threads on the NICs' cores.
Result<double> MeasureNicRoundTrip(Testbed& testbed);
// Between the hosts, which poll and send inline. Their software takes no simulated time.
Result<double> MeasureHostRoundTrip(Testbed& testbed);

}  // namespace skerry::cli
