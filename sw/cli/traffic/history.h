#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "sim/options.h"

namespace skerry::cli {

// Each flow's rate and one queue over time: what --plot draws and --csv writes.
struct Curves {
  struct Flow {
    std::string name;
    std::vector<double> gbps;
  };

  sim::Time interval{0};  // Point n is of the time from n intervals on.
  sim::Time end{0};
  std::vector<Flow> flows{};
  std::string queue_name{};
  std::vector<std::uint64_t> queue_bytes{};

  std::string ToCsv() const;
};

// What flows sent and ports held, in intervals that double rather than become too many.
class History {
 public:
  History(std::size_t flows, std::size_t ports, sim::Time interval, std::size_t most_intervals)
      : sent_(flows), ports_(ports), interval_(interval), most_intervals_(most_intervals) {}

  // Time never goes back.
  void AddSent(std::size_t flow, sim::Time time, std::uint64_t bytes);
  void SetQueue(std::size_t port, sim::Time time, std::uint64_t bytes);

  // Without the names.
  Curves Until(sim::Time end, std::size_t port);

 private:
  struct Port {
    std::uint64_t bytes = 0;
    std::vector<std::uint64_t> peaks;
  };

  std::size_t IntervalOf(sim::Time time);

  std::vector<std::vector<std::uint64_t>> sent_;  // By flow, and then by interval.
  std::vector<Port> ports_;
  sim::Time interval_;
  std::size_t most_intervals_;
};

}  // namespace skerry::cli
