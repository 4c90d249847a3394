#include "sim/link/routes.h"

#include <utility>

namespace skerry::sim {

Routes::Routes(const Topology& topology)
    : towards_(topology.switches.size(), std::vector<std::vector<int>>(topology.switches.size())),
      flooded_(topology.switches.size()) {
  const std::vector<Topology::Port>& ports = topology.ports;
  for (int to = 0; std::cmp_less(to, topology.switches.size()); ++to) {
    const std::vector<int> distances = topology.DistancesFrom(to);
    for (int index = 0; std::cmp_less(index, ports.size()); ++index) {
      const Topology::Port& port = ports[index];
      if (port.peer && distances[ports[*port.peer].switch_index] < distances[port.switch_index]) {
        towards_[port.switch_index][to].push_back(index);
      }
    }
  }

  // The tree is the first path from each station to port 0. It has no branch without a station, so
  // that no flood turns from down to up in a leaf-spine, where pauses could then form a circle.
  std::vector<bool> joined(topology.switches.size());
  const int root = ports.at(0).switch_index;
  for (int index = 0; std::cmp_less(index, ports.size()) && !ports[index].peer; ++index) {
    flooded_[ports[index].switch_index].push_back(index);
    for (int at = ports[index].switch_index; at != root && !joined[at];) {
      const int up = towards_[at][root].at(0);
      const int down = ports[up].peer.value_or(up);
      joined[at] = true;
      flooded_[at].push_back(up);
      at = ports[down].switch_index;
      flooded_[at].push_back(down);
    }
  }
}

}  // namespace skerry::sim
