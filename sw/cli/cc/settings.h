#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "driver/congestion.h"
#include "driver/result.h"

namespace skerry::cli {

// Each is NAME=VALUE, in one word or in two without the sign. A value may be hexadecimal.
Result<std::vector<ParameterSetting>> ParseSettings(std::span<const std::string> words);

// A port's options, in the form of an algorithm's parameters.
std::vector<AlgorithmParameter> ParametersOf(const PortOptions& port);
Result<PortOptions> WithSettings(PortOptions port, const std::vector<ParameterSetting>& settings);

}  // namespace skerry::cli
