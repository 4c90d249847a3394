#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/device.h"
#include "driver/result.h"
#include "sim/options.h"
#include "sim/statistics.h"

namespace skerry::cli {

// What --stats writes. docs/simulator.md describes the file.
struct Stats {
  struct Nic {
    std::string name;
    std::optional<std::vector<Counter>> counters;  // None if they could not be read.
  };

  struct Socket {
    std::string path;
    std::vector<Counter> counters;
  };

  std::vector<Nic> nics{};
  std::optional<sim::Time> simulated_time{};
  std::optional<sim::Statistics> fabric{};  // Its NICs are `nics`, in order.
  std::vector<Socket> sockets{};            // Those of its outside ports, in order.
  std::string error{};                      // Why the command failed, if it did.
};

// Creates the file empty, so that a bad path is known before the run. That is bad input.
Result<void> CreateStatsFile(const std::string& path);

Result<void> WriteStats(const std::string& path, const Stats& stats);

}  // namespace skerry::cli
