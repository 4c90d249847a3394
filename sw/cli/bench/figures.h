#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/result.h"
#include "sim/options.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/bench/limits.h"
#include "sw/cli/bench/measure.h"
#include "sw/cli/bench/size_curves.h"
#include "sw/cli/hosts/host.h"

namespace skerry::cli {

struct Figure {
  std::string name;
  std::string_view unit;
  int decimals;
  std::string meaning;
  std::function<double(const Limits&)> limit{};  // Not set if the platform gives it none.
  std::optional<SizeCurves::Place> place{};      // Set in the suite `sizes`.
};

// One run, and the figures that come of it.
struct Experiment {
  std::string_view suite;
  std::vector<Figure> figures;
  std::function<Result<std::vector<double>>(Testbed&, const Progress&)> run;
  // Set if it needs another platform than the reference one, and so a fabric of its own.
  std::function<void(sim::FabricOptions&)> change_platform{};
  // One host's part in it, for its only figure. Not set if it needs a fabric of the command's own.
  std::function<Result<double>(Host&, const Progress&)> run_on_device{};
  std::optional<std::string_view> meaning_on_device{};
};

// All of them, suite by suite. docs/performance.md gives their methods.
std::vector<Experiment> Experiments();

}  // namespace skerry::cli
