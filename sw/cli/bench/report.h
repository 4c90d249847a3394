#pragma once

#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/device.h"
#include "sw/cli/base/json.h"
#include "sw/cli/bench/figures.h"

namespace skerry::cli {

// One NIC's counters, before and after a run.
struct CounterChange {
  std::string nic;
  std::vector<Counter> before{};
  std::vector<Counter> after{};
};

// Prints figures as they come, or keeps them for one JSON object.
class FigureReport {
 public:
  explicit FigureReport(bool json) : json_(json) {}

  // `kind` follows the name of the suite, as in "rate (simulated)".
  void Add(std::string_view suite, std::string_view kind, const Figure& figure, double value,
           std::optional<double> limit = {});
  // Those that moved, with a column for each NIC.
  void AddCounters(std::span<const CounterChange> nics) const;
  void Finish() const;

  const SizeCurves& curves() const { return curves_; }

 private:
  bool json_;
  std::string_view suite_;  // The last one whose heading was printed.
  JsonMembers figures_;
  SizeCurves curves_;
};

}  // namespace skerry::cli
