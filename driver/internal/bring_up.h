#pragma once

#include <cstdint>
#include <memory>

#include "driver/bus.h"
#include "driver/device.h"
#include "driver/result.h"

namespace skerry::internal {

struct DeviceCore;

struct TableSizes {
  std::uint32_t qps = 0;
  std::uint32_t cqs = 0;
  std::uint32_t keys = 0;
  std::uint32_t domains = 0;
};

// Checks that a NIC which this driver understands is behind `bus`, and writes nothing before it
// knows. Then resets it if it has been used, waits until it is ready, and gives it its addresses.
// The driver keeps `kept` queue pairs for itself, each with a domain, a key and a completion queue.
Result<std::shared_ptr<DeviceCore>> BringUp(Bus& bus, const DeviceOptions& options,
                                            std::uint32_t kept);

}  // namespace skerry::internal
