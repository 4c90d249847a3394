#include "sim/setup/topology.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

#include "sim/setup/defaults.h"

namespace skerry::sim {
namespace {

int IndexOf(const std::vector<Topology::Switch>& switches, const std::string& name) {
  const auto found = std::ranges::find(switches, name, &Topology::Switch::name);
  return found == switches.end() ? 0 : static_cast<int>(found - switches.begin());
}

void AddTrunks(std::span<const Trunk> trunks, Topology& topology) {
  std::map<std::pair<int, int>, int> counts;
  for (const Trunk& trunk : trunks) {
    const int one = IndexOf(topology.switches, trunk.one);
    const int other = IndexOf(topology.switches, trunk.other);
    const int count = ++counts[std::minmax(one, other)];
    const std::string suffix = count == 1 ? "" : "#" + std::to_string(count);
    const auto first = static_cast<int>(topology.ports.size());
    topology.ports.push_back(
        {.switch_index = one, .name = trunk.other + suffix, .link = trunk.link, .peer = first + 1});
    topology.ports.push_back(
        {.switch_index = other, .name = trunk.one + suffix, .link = trunk.link, .peer = first});
  }
}

}  // namespace

std::vector<int> Topology::DistancesFrom(int switch_index) const {
  std::vector<int> distances(switches.size(), kUnreachable);
  distances.at(switch_index) = 0;
  std::vector<int> reached = {switch_index};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const Port& port : ports) {
      if (port.switch_index != reached[next] || !port.peer) {
        continue;
      }
      if (const int neighbour = ports[*port.peer].switch_index;
          distances[neighbour] == kUnreachable) {
        distances[neighbour] = distances[port.switch_index] + 1;
        reached.push_back(neighbour);
      }
    }
  }
  return distances;
}

Topology TopologyOf(const FabricOptions& options, std::span<const NicIdentity> nics) {
  Topology topology;
  const std::optional<SwitchOptions> common = SwitchOf(options);
  if (!common) {
    return topology;
  }
  for (const SwitchSetup& setup : options.switches) {
    topology.switches.push_back({setup.name, setup.options.value_or(*common)});
  }
  if (topology.switches.empty()) {
    topology.switches.push_back({kOnlySwitchName, *common});
  }
  for (const NicIdentity& nic : nics) {
    topology.ports.push_back({.switch_index = IndexOf(topology.switches, nic.switch_name),
                              .name = nic.name,
                              .link = nic.link,
                              .nic = nic.mac});
  }
  for (int port = 0; port < options.outside_ports; ++port) {
    topology.ports.push_back({.switch_index = topology.ports[0].switch_index,
                              .name = OutsidePortName(port),
                              .link = options.link,
                              .outside = true});
  }
  AddTrunks(options.trunks, topology);
  return topology;
}

}  // namespace skerry::sim
