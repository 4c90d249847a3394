#pragma once

#include <linux/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "driver/address.h"
#include "driver/cm/connections.h"

namespace skerry::verbs::rdma_cm {

class Id;

// A device, and this process's way to its connection manager.
struct Nic {
  __be64 guid = 0;
  std::uint32_t index = 0;  // As ibv_get_device_index gives it.
  double link_gbps = 0;
  std::vector<LocalAddress> addresses{};
  std::shared_ptr<cm::Connections> connections{};
  std::map<cm::Id, Id*> ids{};
};

using Nics = std::vector<std::shared_ptr<Nic>>;

// Those that ibv_get_device_list gives, in its order.
Nics OpenNics();

// 0.0.0.0 or ::.
IpAddress WildcardLike(const IpAddress& ip);
inline bool IsWildcard(const IpAddress& ip) { return ip == WildcardLike(ip); }
// 127.0.0.1 or ::1. The rest of 127/8 is not, since simulated NICs have their addresses there.
bool IsLoopback(const IpAddress& ip);

// Each is null if there is none. The first that can has the loopback address.
std::shared_ptr<Nic> NicWith(const Nics& nics, const IpAddress& ip);
std::shared_ptr<Nic> NicTowards(const Nics& nics, const IpAddress& peer);

}  // namespace skerry::verbs::rdma_cm
