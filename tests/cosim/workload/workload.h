#pragma once

#include "tests/cosim/workload/traffic.h"

namespace skerry::cosim {

// Runs ReliableTraffic and MessageTraffic at once, between the two NICs and inside each, over all
// their addresses. A mismatch throws.
void RunWorkload(Nic& one, Nic& other, const WorkloadOptions& options);

}  // namespace skerry::cosim
