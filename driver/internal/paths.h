#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "driver/address.h"
#include "driver/address_handle.h"
#include "driver/device.h"
#include "driver/queue_pair.h"
#include "driver/result.h"

// The port's own addresses, and the ways from them to others.
namespace skerry::internal {

using AddressTable = std::span<const LocalAddress>;

// Checks the addresses of `options`, and puts them in the order of Device::addresses.
Result<std::vector<LocalAddress>> GidTableOf(const DeviceOptions& options);

Result<void> CheckLocalAddress(AddressTable table, std::uint32_t index);

// Checks `wanted` against the peer, or else picks the entry that fits it.
Result<std::uint32_t> ChooseLocalAddress(AddressTable table, const IpAddress& peer,
                                         std::optional<std::uint32_t> wanted);

// Unchecked.
Path PathOf(const QueuePairAttributes& attributes);
// What does not depend on the peer.
Result<void> CheckPathFields(AddressTable table, const Path& path);
// Checks all of it, and fills in its local address.
Result<Path> CompletePath(AddressTable table, Path path);

// Switches choose a route by the UDP source port, so it differs between flows and stays the same
// for each. A datagram's flow includes its destination.
constexpr std::uint32_t SourcePort(QpNumber own, QpNumber destination = {}) {
  constexpr std::uint32_t kFirstDynamicPort = 0xC000;
  const std::uint32_t flow = Raw(own) + Raw(destination) * 0x9E'3779;
  return kFirstDynamicPort | ((flow + (flow >> 14) * 0x9E'3779) & (0xFFFF - kFirstDynamicPort));
}

}  // namespace skerry::internal
