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

}  // namespace

const NicSetup& SetupOf(const FabricOptions& options, int nic) {
  static const NicSetup kEmpty;
  return std::cmp_less(nic, options.setups.size()) ? options.setups[nic] : kEmpty;
}

std::optional<SwitchOptions> SwitchOf(const FabricOptions& options) {
  return options.nics > 2 || options.outside_ports > 0
             ? options.ethernet_switch.value_or(SwitchOptions{})
             : options.ethernet_switch;
}

std::vector<NicIdentity> IdentitiesOf(const FabricOptions& options) {
  std::vector<NicIdentity> nics;
  nics.reserve(options.nics);
  for (int nic = 0; nic < options.nics; ++nic) {
    nics.push_back(IdentityOf(options, nic));
  }
  if (options.nics == 2 && !SwitchOf(options)) {
    nics[0].link = nics[1].link = {.gbps = std::min(nics[0].link.gbps, nics[1].link.gbps),
                                   .latency = std::max(nics[0].link.latency, nics[1].link.latency)};
  }
  return nics;
}

}  // namespace skerry::sim
