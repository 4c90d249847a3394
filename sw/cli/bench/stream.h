#pragma once

#include "driver/result.h"
#include "sw/cli/bench/measure.h"
#include "sw/cli/hosts/host.h"

namespace skerry::cli {

// One end of a workload on devices. The leading host is the requester, and in duplex both are.
// Each returns the messages in a second of the requester's NIC's clock, of the slower direction.
Result<double> MeasureStream(Host& host, Workload workload, const Progress& progress);

}  // namespace skerry::cli
