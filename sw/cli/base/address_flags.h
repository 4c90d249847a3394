#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/address.h"
#include "driver/result.h"
#include "driver/vfio/name.h"
#include "sw/cli/base/flags.h"

namespace skerry::cli {

// What the command line says about a card's port.
struct AddressFlags {
  std::vector<LocalAddress> ips;
  std::vector<IpAddress> gateways;
  std::optional<MacAddress> mac;
  std::optional<std::uint32_t> vlan;
  std::optional<Mtu> mtu;

  // Whether any but --mtu was given.
  bool any() const { return !ips.empty() || !gateways.empty() || mac || vlan; }
};

// --ip, --gateway, --mac and --vlan. They store into `flags`.
std::vector<Flag> CardAddressFlags(AddressFlags& flags);
// For a command that has no --mtu of its own.
Flag CardMtuFlag(AddressFlags& flags);

// The flags override the name's settings. Any failure is bad input.
Result<vfio::CardName> CardNamed(const std::string& name, const AddressFlags& flags);

}  // namespace skerry::cli
