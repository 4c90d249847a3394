#pragma once

#include <span>
#include <string>

#include "driver/status/status.h"

namespace skerry::cli {

// One object on one line. docs/status.md lists its members.
std::string ToJson(std::span<const DeviceStatus> devices);

}  // namespace skerry::cli
