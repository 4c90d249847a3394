#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "sim/timeline/records.h"
#include "sw/cli/report/markup.h"

namespace skerry::cli::report {

// Where the time went: on average for each operation, and in the slowest request.
class Latency {
 public:
  // Takes those that succeeded.
  void Add(const sim::timeline::Request& request);
  void Draw(const Names& names, std::string& page) const;

 private:
  struct Operation {
    Time Percentile(double share) const;

    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::array<Time, sim::timeline::kStages> stages{};
    // The count and the longest of each class of latencies. The classes are 1% wide.
    std::map<int, std::pair<std::uint64_t, Time>> classes;
  };

  std::map<std::string, Operation> operations_;
  std::optional<sim::timeline::Request> slowest_;
};

// Such as "WRITE of 8 bytes, id 7, on skerry0 QP 17".
std::string Describe(const sim::timeline::Request& request, const Names& names);
// A row for each of its spans.
void DrawWaterfall(const sim::timeline::Request& request, std::string& page);

}  // namespace skerry::cli::report
