#pragma once

#include "driver/bus.h"
#include "driver/device.h"
#include "driver/result.h"

namespace skerry::internal {

// Checks that a NIC which this driver understands is behind `bus`, and writes nothing before it
// knows. Then waits until it is ready, and gives it its addresses.
Result<DeviceLimits> BringUp(Bus& bus, const DeviceOptions& options);

}  // namespace skerry::internal
