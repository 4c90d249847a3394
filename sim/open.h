#pragma once

#include "driver/device.h"
#include "driver/result.h"
#include "sim/fabric.h"

namespace skerry::sim {

// A NIC's name, addresses, MTU, link rate and pauses as the driver takes them, and the fabric's
// seed and congestion control.
DeviceOptions DeviceOptionsOf(const Fabric& fabric, int nic);

// Device::Open with those.
Result<Device> OpenDevice(Fabric& fabric, int nic);

}  // namespace skerry::sim
