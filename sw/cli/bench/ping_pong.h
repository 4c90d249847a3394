#pragma once

#include "driver/result.h"
#include "sw/cli/hosts/host.h"

namespace skerry::cli {

// One end of a ping-pong of inline WRITEs of 8 bytes. Each returns half the median time of a
// round, in nanoseconds of the leading host's NIC.
Result<double> MeasurePingPong(Host& host);

}  // namespace skerry::cli
