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

// 0.0.0.0, ::, 127.0.0.1 or ::1, which mean the machine and no one device. The rest of 127/8 does
// not, since simulated NICs have their addresses there.
bool NamesNoDevice(const IpAddress& ip);
IpAddress WildcardLike(const IpAddress& ip);

// Each is null if there is none.
std::shared_ptr<Nic> NicWith(const Nics& nics, const IpAddress& ip);
std::shared_ptr<Nic> NicTowards(const Nics& nics, const IpAddress& peer);

}  // namespace skerry::verbs::rdma_cm
