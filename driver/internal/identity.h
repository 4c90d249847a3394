#pragma once

#include "driver/bus.h"
#include "driver/result.h"

namespace skerry::internal {

// Only reads. Fails with kDeviceFailure if `bus` is not a Skerry NIC's or does not answer, and with
// kUnsupported if it speaks another version of the interface.
Result<void> CheckIdentity(Bus& bus);

}  // namespace skerry::internal
