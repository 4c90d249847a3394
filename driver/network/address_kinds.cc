#include "driver/network/address_kinds.h"

namespace skerry::internal {

bool IsUnicast(const MacAddress& mac) { return (mac.bytes()[0] & 1) == 0 && mac != MacAddress(); }

bool IsUnspecified(const IpAddress& ip) { return ip == IpAddress() || ip.gid() == Gid{}; }

bool IsGroup(const IpAddress& ip) {
  return ip.is_multicast() || ip == IpAddress({255, 255, 255, 255});
}

IpAddress AllNodes() {
  return IpAddress::FromGid({0xFF, 0x02, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1});
}

IpAddress SolicitedNodeGroup(const IpAddress& ip) {
  const Gid& gid = ip.gid();
  return IpAddress::FromGid(
      {0xFF, 0x02, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0xFF, gid[13], gid[14], gid[15]});
}

MacAddress GroupMac(const IpAddress& group) {
  const Gid& gid = group.gid();
  if (group.is_ipv4()) {
    return MacAddress(
        {0x01, 0x00, 0x5E, static_cast<std::uint8_t>(gid[13] & 0x7F), gid[14], gid[15]});
  }
  return MacAddress({0x33, 0x33, gid[12], gid[13], gid[14], gid[15]});
}

}  // namespace skerry::internal
