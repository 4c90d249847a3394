#include "sw/cli/hosts/device_flags.h"

#include <cstdint>
#include <utility>

#include "driver/vfio/name.h"
#include "driver/vfio/open.h"
#include "driver/vfio/vfio_bus.h"
#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

using meeting::TcpAddress;

constexpr std::uint16_t kDefaultPort = 18600;
constexpr std::uint32_t kMaxTimeoutSeconds = 86'400;

Flag AddressFlag(std::string name, std::string help, std::optional<TcpAddress>& target) {
  return {{std::move(name), "HOST[:PORT]", "HOST or HOST:PORT, with an IPv6 address in brackets",
           std::move(help)},
          [&target](const std::string& text) {
            target = TcpAddress::Parse(text, kDefaultPort);
            return target.has_value();
          }};
}

Parser Seconds(std::chrono::seconds& target) {
  return [&target](const std::string& text) {
    const std::uint32_t count = ParseNumber<std::uint32_t>(text).value_or(0);
    target = std::chrono::seconds(count);
    return count >= 1 && count <= kMaxTimeoutSeconds;
  };
}

Result<Device> OpenCard(const DeviceFlags& flags) {
  SKERRY_ASSIGN_OR_RETURN(const vfio::CardName card, CardNamed(flags.name, flags.addresses));
  SKERRY_ASSIGN_OR_RETURN(auto bus, vfio::VfioBus::Open(card.bus));
  return vfio::OpenDevice(std::move(bus), card.device);
}

Result<Device> OpenDaemons(const DeviceFlags& flags) {
  if (flags.addresses.any()) {
    return BadInput("--ip, --gateway, --mac and --vlan are for a card; '" + flags.name +
                    "' has its addresses from its daemon");
  }
  return Device::Open(flags.name);
}

}  // namespace

std::vector<Flag> TwoHostFlags(DeviceFlags& flags) {
  std::vector<Flag> list{
      {{"--device", "NAME", "a device's name, such as skerry0 or vfio:0000:03:00.0",
        "Use a card (vfio:ADDRESS) or a daemon's NIC; alone, in loopback"},
       OutputPath(flags.name)},
      AddressFlag("--listen", "Wait at this TCP address for the other host (port 18600)",
                  flags.listen),
      AddressFlag("--peer", "Work with the host that listens there", flags.peer),
      {{"--timeout", "SECONDS", "a whole number from 1 to 86400",
        "How long to wait for the other host or the NIC (default: 60)"},
       Seconds(flags.timeout)},
  };
  for (Flag& flag : CardAddressFlags(flags.addresses)) {
    list.push_back(std::move(flag));
  }
  return list;
}

Result<Device> OpenNamedDevice(const DeviceFlags& flags) {
  Result<Device> device = vfio::NamesACard(flags.name) ? OpenCard(flags) : OpenDaemons(flags);
  if (!device && device.error().code() == ErrorCode::kNotFound) {
    return BadInput(device.error().message());
  }
  return device;
}

}  // namespace skerry::cli
