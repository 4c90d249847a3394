#pragma once

#include <chrono>

#include "driver/remote/protocol.h"

namespace skerry::cli {

// What happened between two reports of one daemon.
remote::Report Since(const remote::Report& start, remote::Report now);

// On standard error.
void PrintSummary(const remote::Report& report, std::chrono::nanoseconds wall_time);

}  // namespace skerry::cli
