#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/address.h"
#include "sim/identity.h"
#include "sim/options.h"

namespace skerry::sim {

// A fabric's switches and their ports, by number.
struct Topology {
  struct Switch {
    std::string name{};
    SwitchOptions options{};
  };

  struct Port {
    int switch_index = 0;
    std::string name{};  // Of what it leads to.
    LinkOptions link{};
    std::optional<MacAddress> nic{};
    bool outside = false;
    std::optional<int> peer{};  // The port at the other end of its trunk.
  };

  static constexpr int kUnreachable = -1;

  // The fewest trunks between one switch and each.
  std::vector<int> DistancesFrom(int switch_index) const;

  std::vector<Switch> switches{};
  std::vector<Port> ports{};  // As Statistics::switch_ports.
};

// Empty for a fabric without a switch. A name that no switch has stands for the first.
Topology TopologyOf(const FabricOptions& options, std::span<const NicIdentity> nics);

}  // namespace skerry::sim
