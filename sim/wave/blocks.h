#pragma once

#include <string>
#include <vector>

#include "driver/result.h"

namespace skerry::sim {

// The scopes and signals below a NIC that WaveOptions::blocks names. Fails with kInvalidArgument
// for a name that the design lacks, and lists those that it has.
Result<std::vector<std::string>> FindBlocks(const std::vector<std::string>& names);

}  // namespace skerry::sim
