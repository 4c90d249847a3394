#pragma once

#include <vector>

#include "driver/device.h"
#include "driver/result.h"

namespace skerry::verbs {

// The daemon's devices. An MPI rank sees only its own, which it shares only if there are too few.
Result<std::vector<DeviceListing>> VisibleDevices();

}  // namespace skerry::verbs
