#include "driver/internal/paths.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "driver/internal/common.h"
#include "driver/network/address_kinds.h"
#include "hw/abi/abi.h"

namespace skerry::internal {
namespace {

constexpr std::uint32_t kMaxVlan = 4094;

const char* VersionOf(const IpAddress& ip) { return ip.is_ipv4() ? "IPv4" : "IPv6"; }

Result<void> CheckOwn(const LocalAddress& address) {
  const std::string name = address.ip.ToString();
  if (!IsUnicast(address.ip)) {
    return Error(ErrorCode::kInvalidArgument, "ip is " + name + ", which no port can have");
  }
  SKERRY_RETURN_IF_ERROR(CheckRange("the prefix_length of " + name, address.prefix_length, 0,
                                    address.ip.is_ipv4() ? 32 : 128));
  SKERRY_RETURN_IF_ERROR(CheckRange("the vlan of " + name, address.vlan, 0, kMaxVlan));
  if (const auto& gateway = address.gateway;
      gateway && (gateway->is_ipv4() != address.ip.is_ipv4() || !IsUnicast(*gateway))) {
    return Error(ErrorCode::kInvalidArgument, "the gateway of " + name + " is " +
                                                  gateway->ToString() + ", which is no " +
                                                  VersionOf(address.ip) + " host");
  }
  return {};
}

// Greater is better.
auto Fitness(const LocalAddress& address, const IpAddress& peer) {
  return std::tuple(address.ip == peer, address.InSubnet(peer) ? address.prefix_length : 0,
                    !address.InSubnet(peer) && address.gateway.has_value(),
                    !address.ip.is_link_local());
}

}  // namespace

Result<std::vector<LocalAddress>> GidTableOf(const DeviceOptions& options) {
  std::vector<LocalAddress> table{{.ip = IpAddress::LinkLocal(options.mac)}};
  if (options.ip != IpAddress()) {
    table.push_back({.ip = options.ip});
  }
  table.insert(table.end(), options.addresses.begin(), options.addresses.end());
  if (table.size() == 1) {
    return Error(ErrorCode::kInvalidArgument, "ip is not set");
  }
  SKERRY_RETURN_IF_ERROR(
      CheckRange("the number of addresses", table.size() - 1, 1, abi::kLocalAddresses - 1));
  for (auto address = table.begin(); address != table.end(); ++address) {
    SKERRY_RETURN_IF_ERROR(CheckOwn(*address));
    if (std::any_of(table.begin(), address, [&](const LocalAddress& earlier) {
          return earlier.ip == address->ip && earlier.vlan == address->vlan;
        })) {
      return Error(ErrorCode::kInvalidArgument,
                   "the port has " + address->ip.ToString() + " twice");
    }
    if (address->prefix_length == 0) {
      address->prefix_length = address->ip.is_ipv4() ? 24 : 64;
    }
  }
  std::stable_partition(table.begin() + 1, table.end(),
                        [](const LocalAddress& address) { return address.ip.is_ipv4(); });
  return table;
}

Result<void> CheckLocalAddress(AddressTable table, std::uint32_t index) {
  return CheckRange("local_address", index, 0, table.size() - 1);
}

Result<std::uint32_t> ChooseLocalAddress(AddressTable table, const IpAddress& peer,
                                         std::optional<std::uint32_t> wanted) {
  if (IsUnspecified(peer)) {
    return Error(ErrorCode::kInvalidArgument, "the peer's ip is not set");
  }
  if (wanted) {
    SKERRY_RETURN_IF_ERROR(CheckLocalAddress(table, *wanted));
    if (const IpAddress& own = table[*wanted].ip; own.is_ipv4() != peer.is_ipv4()) {
      return Error(ErrorCode::kInvalidArgument, "local_address is " + own.ToString() +
                                                    ", which cannot reach " + peer.ToString());
    }
    return *wanted;
  }
  std::optional<std::uint32_t> best;
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    if (table[index].ip.is_ipv4() == peer.is_ipv4() &&
        (!best || Fitness(table[index], peer) > Fitness(table[*best], peer))) {
      best = index;
    }
  }
  if (!best) {
    return Error(ErrorCode::kInvalidArgument, "the peer's ip is " + peer.ToString() +
                                                  ", and the port has no " + VersionOf(peer) +
                                                  " address");
  }
  return *best;
}

Path PathOf(const QueuePairAttributes& attributes) {
  const ConnectionOptions& connection = attributes.connection;
  return {.mac = attributes.peer.mac,
          .ip = attributes.peer.ip,
          .local_address = connection.local_address,
          .traffic_class = connection.traffic_class,
          .hop_limit = connection.hop_limit,
          .flow_label = connection.flow_label,
          .vlan_priority = connection.vlan_priority};
}

Result<void> CheckPathFields(AddressTable table, const Path& path) {
  SKERRY_RETURN_IF_ERROR(CheckLocalAddress(table, path.local_address.value_or(0)));
  SKERRY_RETURN_IF_ERROR(
      CheckBits("traffic_class", path.traffic_class, abi::Path::kTrafficClassBits));
  SKERRY_RETURN_IF_ERROR(CheckBits("hop_limit", path.hop_limit, abi::Path::kHopLimitBits));
  SKERRY_RETURN_IF_ERROR(CheckBits("flow_label", path.flow_label, abi::Path::kFlowLabelBits));
  return CheckBits("vlan_priority", path.vlan_priority, abi::Path::kVlanPriorityBits);
}

Result<Path> CompletePath(AddressTable table, Path path) {
  SKERRY_RETURN_IF_ERROR(CheckPathFields(table, path));
  SKERRY_ASSIGN_OR_RETURN(path.local_address,
                          ChooseLocalAddress(table, path.ip, path.local_address));
  if (path.ip.is_multicast()) {
    path.mac = GroupMac(path.ip);
  }
  if (path.mac == MacAddress()) {
    return Error(ErrorCode::kInvalidArgument, "the peer's mac is not set");
  }
  return path;
}

}  // namespace skerry::internal
