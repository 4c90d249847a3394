#pragma once

#include <memory>
#include <string>
#include <vector>

#include "driver/congestion/plane.h"

namespace skerry::internal {

struct DeviceCore;

Result<void> CheckPort(const PortOptions& port);

// Sets the port up and, if the device has a congestion core, starts that. `core` must outlive the
// plane.
Result<std::shared_ptr<CongestionPlane>> StartCongestionControl(DeviceCore& core,
                                                                const DeviceOptions& options);

// As in PortInspection. It takes the core's lock.
Result<std::vector<std::string>> ReadAlgorithmFaults(DeviceCore& core);

}  // namespace skerry::internal
