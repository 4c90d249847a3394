#pragma once

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "sw/cli/base/json.h"
#include "sw/cli/traffic/load.h"

namespace skerry::cli {

struct LoadFigure {
  std::string_view name;
  std::variant<std::uint64_t, double> value;
  std::string_view meaning;
};

// Those of the queue, the round trip and the switches, which both commands give.
void AddNetworkFigures(const LoadOutcome& outcome, std::vector<LoadFigure>& figures);

// Both add the algorithms' counters.
void PrintFigures(const std::vector<LoadFigure>& figures, const LoadOutcome& outcome);
void PrintFiguresAsJson(const std::vector<LoadFigure>& figures, const LoadOutcome& outcome,
                        JsonList flows);

// To the decimals that are printed.
double Rounded(double value);

}  // namespace skerry::cli
