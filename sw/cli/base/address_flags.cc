#include "sw/cli/base/address_flags.h"

#include <bit>
#include <string>
#include <string_view>

#include "driver/internal/paths.h"
#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

constexpr std::uint32_t kMaxVlan = 4094;

Parser AnotherIp(std::vector<LocalAddress>& target) {
  return [&target](std::string_view text) {
    const std::size_t slash = text.find('/');
    const Result<IpAddress> ip = IpAddress::Parse(text.substr(0, slash));
    if (!ip) {
      return false;
    }
    LocalAddress& address = target.emplace_back(LocalAddress{.ip = *ip});
    if (slash == std::string_view::npos) {
      return true;
    }
    address.prefix_length = ParseNumber<std::uint32_t>(text.substr(slash + 1)).value_or(0);
    return address.prefix_length >= 1 && address.prefix_length <= (ip->is_ipv4() ? 32 : 128);
  };
}

Parser AnotherGateway(std::vector<IpAddress>& target) {
  return [&target](const std::string& text) {
    const Result<IpAddress> ip = IpAddress::Parse(text);
    target.push_back(ip ? *ip : IpAddress());
    return ip.ok();
  };
}

Parser OwnMac(std::optional<MacAddress>& target) {
  return [&target](const std::string& text) {
    const Result<MacAddress> mac = MacAddress::Parse(text);
    target = mac ? *mac : MacAddress();
    return target != MacAddress() && (target->bytes()[0] & 1) == 0;
  };
}

Parser Vlan(std::optional<std::uint32_t>& target) {
  return [&target](const std::string& text) {
    target = ParseNumber<std::uint32_t>(text);
    return target && *target >= 1 && *target <= kMaxVlan;
  };
}

Result<void> AddGateway(std::vector<LocalAddress>& addresses, const IpAddress& gateway) {
  bool used = false;
  for (LocalAddress& address : addresses) {
    if (address.ip.is_ipv4() != gateway.is_ipv4()) {
      continue;
    }
    if (address.gateway) {
      return BadInput("--gateway may be given once for IPv4 and once for IPv6");
    }
    address.gateway = gateway;
    used = true;
  }
  if (!used) {
    return BadInput("--gateway " + gateway.ToString() + " needs an --ip of its IP version");
  }
  return {};
}

}  // namespace

std::vector<Flag> CardAddressFlags(AddressFlags& flags) {
  return {
      {{"--ip", "ADDRESS/PREFIX", "an address with its prefix length, such as 10.0.0.2/24",
        "The card's IPv4 or IPv6 address; may be repeated", /*repeats=*/true},
       AnotherIp(flags.ips)},
      {{"--gateway", "ADDRESS", "an IPv4 or IPv6 address",
        "The router to other subnets; one for each IP version", /*repeats=*/true},
       AnotherGateway(flags.gateways)},
      {{"--mac", "ADDRESS", "a unicast MAC address, such as 02:00:00:00:00:01",
        "Its MAC address (default: made from the first --ip)"},
       OwnMac(flags.mac)},
      {{"--vlan", "ID", "a whole number from 1 to 4094", "Tag the frames of every --ip"},
       Vlan(flags.vlan)},
  };
}

Flag CardMtuFlag(AddressFlags& flags) {
  return {{"--mtu", "N", "256, 512, 1024, 2048 or 4096 (a packet's payload, not the link's MTU)",
           "The largest payload of a packet (default: 1024); more needs jumbo frames"},
          [&flags](const std::string& text) {
            const std::uint32_t bytes = ParseNumber<std::uint32_t>(text).value_or(0);
            flags.mtu = Mtu{bytes};
            return std::has_single_bit(bytes) && bytes >= Raw(Mtu::k256) &&
                   bytes <= Raw(Mtu::k4096);
          }};
}

Result<vfio::CardName> CardNamed(const std::string& name, const AddressFlags& flags) {
  Result<vfio::CardName> card = vfio::ParseName(name);
  if (!card) {
    return BadInput("--device: " + card.error().message());
  }
  DeviceOptions& options = card->device;
  const LocalAddress named = options.addresses.front();
  if (!flags.ips.empty()) {
    options.addresses = flags.ips;
    if (options.mac == vfio::MacFor(named.ip)) {
      options.mac = vfio::MacFor(flags.ips.front().ip);
    }
  }
  options.mac = flags.mac.value_or(options.mac);
  options.mtu = flags.mtu.value_or(options.mtu);
  for (LocalAddress& address : options.addresses) {
    address.vlan = flags.vlan.value_or(named.vlan);
    address.gateway.reset();
  }
  const bool keeps_gateway = flags.gateways.empty() && named.gateway;
  for (const IpAddress& gateway : keeps_gateway ? std::vector{*named.gateway} : flags.gateways) {
    SKERRY_RETURN_IF_ERROR(AddGateway(options.addresses, gateway));
  }
  // Opening the card would find the same, but only after it had been reset.
  if (const auto table = internal::GidTableOf(options); !table) {
    return BadInput(table.error().message());
  }
  return card;
}

}  // namespace skerry::cli
