#pragma once

#include <memory>

#include "driver/bus.h"
#include "driver/device.h"
#include "driver/result.h"

namespace skerry::vfio {

// A device that keeps its bus for as long as any of its objects lives. As a daemon would, a thread
// answers its neighbours and notices its failure, so the bus must run on the wall clock.
Result<Device> OpenDevice(std::shared_ptr<Bus> bus, const DeviceOptions& options);

}  // namespace skerry::vfio
