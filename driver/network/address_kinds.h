#pragma once

#include "driver/address.h"

// What an address's bits say of it.
namespace skerry::internal {

// Not a group, and not zero.
bool IsUnicast(const MacAddress& mac);

// 0.0.0.0 or ::.
bool IsUnspecified(const IpAddress& ip);
// Multicast, or 255.255.255.255.
bool IsGroup(const IpAddress& ip);
inline bool IsUnicast(const IpAddress& ip) { return !IsUnspecified(ip) && !IsGroup(ip); }

// ff02::1.
IpAddress AllNodes();
// The group in which an IPv6 address is sought (RFC 4291, 2.7.1).
IpAddress SolicitedNodeGroup(const IpAddress& ip);
// Where frames for a multicast group go (RFC 1112, 6.4, and RFC 2464, 7).
MacAddress GroupMac(const IpAddress& group);

}  // namespace skerry::internal
