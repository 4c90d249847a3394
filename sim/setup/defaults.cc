#include "sim/setup/defaults.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>

namespace skerry::sim {
namespace {

constexpr std::uint32_t kLargestMtu = 4096;

// Counts in the last byte alone, so that the NICs share a subnet.
IpAddress CountUp(const IpAddress& first, int steps) {
  Gid gid = first.gid();
  gid.back() = static_cast<std::uint8_t>(gid.back() + steps);
  return IpAddress::FromGid(gid);
}

// Fabrics that are plugged together differ in their IP addresses, and must differ in these too. The
// last two bytes are the address's. The one before sums up the rest, and is zero for the default.
MacAddress MacOf(const IpAddress& ip) {
  const auto digest = [](const Gid& gid) {
    return std::accumulate(gid.begin(), gid.end() - 2, 0U,
                           [](unsigned sum, std::uint8_t byte) { return sum * 31 + byte; });
  };
  const Gid gid = ip.gid();
  const auto rest = static_cast<std::uint8_t>(digest(gid) - digest(FabricOptions().first_ip.gid()));
  return MacAddress({0x02, 'S', 'K', rest, gid[14], gid[15]});
}

NicIdentity IdentityOf(const FabricOptions& options, int nic) {
  const NicSetup& setup = SetupOf(options, nic);
  std::vector<LocalAddress> addresses = setup.addresses;
  if (addresses.empty()) {
    addresses.push_back({.ip = CountUp(options.first_ip, nic)});
  }
  for (LocalAddress& address : addresses) {
    if (address.prefix_length == 0) {
      address.prefix_length = address.ip.is_ipv4() ? 24 : 64;
    }
  }
  return {.name = setup.name.empty() ? "skerry" + std::to_string(nic) : setup.name,
          .mac = setup.mac.value_or(MacOf(CountUp(options.first_ip, nic))),
          .ip = addresses.front().ip,
          .addresses = addresses,
          .mtu = setup.mtu.value_or(kLargestMtu),
          .link = setup.link.value_or(options.link),
          .faults = setup.faults.value_or(options.faults)};
}

// Those that NICs name, in the order in which they first do.
std::vector<std::string> SwitchesForTheRest(const FabricOptions& options) {
  std::vector<std::string> names;
  for (int nic = 0; nic < options.nics; ++nic) {
    const std::string& name = SetupOf(options, nic).switch_name;
    if (!name.empty() && std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  }
  if (names.empty()) {
    names.push_back(options.switches.empty() ? kOnlySwitchName : options.switches[0].name);
  }
  return names;
}

void PlugIntoSwitches(const FabricOptions& options, std::vector<NicIdentity>& nics) {
  const std::vector<std::string> names = SwitchesForTheRest(options);
  std::size_t turn = 0;
  for (int nic = 0; nic < options.nics; ++nic) {
    const std::string& name = SetupOf(options, nic).switch_name;
    nics[nic].switch_name = name.empty() ? names[turn++ % names.size()] : name;
  }
}

std::uint8_t PausedPriorities(const FabricOptions& options, const std::string& switch_name) {
  const auto setup = std::ranges::find(options.switches, switch_name, &SwitchSetup::name);
  const bool has_own = setup != options.switches.end() && setup->options;
  return (has_own ? setup->options : options.ethernet_switch)
      .value_or(SwitchOptions{})
      .pfc.priorities;
}

}  // namespace

const NicSetup& SetupOf(const FabricOptions& options, int nic) {
  static const NicSetup kEmpty;
  return std::cmp_less(nic, options.setups.size()) ? options.setups[nic] : kEmpty;
}

std::optional<SwitchOptions> SwitchOf(const FabricOptions& options) {
  return options.nics > 2 || options.outside_ports > 0 || !options.switches.empty()
             ? options.ethernet_switch.value_or(SwitchOptions{})
             : options.ethernet_switch;
}

std::vector<NicIdentity> IdentitiesOf(const FabricOptions& options) {
  std::vector<NicIdentity> nics;
  nics.reserve(options.nics);
  for (int nic = 0; nic < options.nics; ++nic) {
    nics.push_back(IdentityOf(options, nic));
  }
  if (SwitchOf(options)) {
    PlugIntoSwitches(options, nics);
  } else if (options.nics == 2) {
    nics[0].link = nics[1].link = {.gbps = std::min(nics[0].link.gbps, nics[1].link.gbps),
                                   .latency = std::max(nics[0].link.latency, nics[1].link.latency)};
  }
  for (int nic = 0; nic < options.nics; ++nic) {
    if (SetupOf(options, nic).sends_pauses.value_or(options.nics_send_pauses)) {
      nics[nic].pause_sent = PausedPriorities(options, nics[nic].switch_name);
    }
  }
  return nics;
}

}  // namespace skerry::sim
