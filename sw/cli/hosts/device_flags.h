#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "driver/device.h"
#include "driver/result.h"
#include "sw/cli/base/address_flags.h"
#include "sw/cli/base/flags.h"
#include "sw/meeting/tcp.h"

namespace skerry::cli {

// What the command line says about a device to work on, and the host at the other end.
struct DeviceFlags {
  std::string name;  // Empty: the command starts a fabric of its own.
  std::optional<meeting::TcpAddress> listen;
  std::optional<meeting::TcpAddress> peer;
  std::chrono::seconds timeout{60};
  AddressFlags addresses;

  bool two_hosts() const { return listen || peer; }
};

// --device, then those that need it, but for --mtu. They store into `flags`.
std::vector<Flag> TwoHostFlags(DeviceFlags& flags);

Result<Device> OpenNamedDevice(const DeviceFlags& flags);

}  // namespace skerry::cli
