#pragma once

#include <chrono>

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

inline constexpr std::chrono::microseconds kDefaultInterval{100};

// `skerry demo timed-send`
Result<void> TimedSendDemo(const FabricPlan& fabric, std::chrono::microseconds interval);

}  // namespace skerry::cli
