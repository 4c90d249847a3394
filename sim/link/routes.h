#pragma once

#include <span>
#include <vector>

#include "sim/setup/topology.h"

namespace skerry::sim {

// The ports by which frames cross a topology whose switches can all reach each other.
class Routes {
 public:
  explicit Routes(const Topology& topology);

  // The trunks of one switch that begin a shortest path to another.
  std::span<const int> Towards(int from, int to) const { return towards_[from][to]; }
  // A switch's stations, and its trunks in one tree that joins all the stations.
  std::span<const int> Flooded(int switch_index) const { return flooded_[switch_index]; }

 private:
  std::vector<std::vector<std::vector<int>>> towards_;
  std::vector<std::vector<int>> flooded_;
};

}  // namespace skerry::sim
