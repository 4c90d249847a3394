#pragma once

#include <string>

#include "sim/options.h"
#include "sw/cli/traffic/history.h"

namespace skerry::cli {

// An SVG file with the rates above the queue. The axes fit what comes after the warm-up.
std::string Plot(const Curves& curves, const std::string& title, sim::Time warm_up);

}  // namespace skerry::cli
