#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "driver/device.h"
#include "driver/endpoint.h"
#include "driver/result.h"

namespace skerry::meeting {

// Where frames for `remote` go: to the MAC address that it names, or to a gateway's.
Result<MacAddress> NextHopTo(Device& device, const Endpoint& remote,
                             std::chrono::nanoseconds timeout,
                             std::optional<std::uint32_t> local_address = {});

}  // namespace skerry::meeting
