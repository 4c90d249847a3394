#include "sw/verbs/rdma_cm/nic.h"

#include <infiniband/verbs.h>

#include <algorithm>
#include <span>

#include "driver/device.h"
#include "sw/verbs/errors.h"

namespace skerry::verbs::rdma_cm {
namespace {

bool Has(const Nic& nic, const IpAddress& ip) {
  return std::ranges::count(nic.addresses, ip, &LocalAddress::ip) != 0;
}

// The best comes first. Linux would loop back to an address of its own, but a user who has two NICs
// of one fabric in view wants to see the wire.
enum class Way { kSubnet, kLoopback, kGateway, kLink, kNone };

Way WayFrom(const Nic& nic, const IpAddress& peer) {
  if (Has(nic, peer)) {
    return Way::kLoopback;
  }
  Way best = Way::kNone;
  for (const LocalAddress& local : nic.addresses) {
    if (local.ip.is_ipv4() != peer.is_ipv4()) {
      continue;
    }
    if (IsWildcard(peer) || IsLoopback(peer) || peer.is_multicast() || local.InSubnet(peer)) {
      return Way::kSubnet;
    }
    best = std::min(best, local.gateway ? Way::kGateway : Way::kLink);
  }
  return best;
}

}  // namespace

Nics OpenNics() {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(ibv_get_device_list(&count),
                                                                  ibv_free_device_list);
  if (count == 0) {
    Refuse(ENODEV, "there is no device");
  }
  Nics nics;
  for (ibv_device* listed : std::span(list.get(), count)) {
    const Device device = Take(Device::Open(listed->name));
    nics.push_back(std::make_shared<Nic>(Nic{
        .guid = ibv_get_device_guid(listed),
        .index = static_cast<std::uint32_t>(ibv_get_device_index(listed)),
        .link_gbps = device.link_gbps(),
        .addresses = device.addresses(),
        .connections = Take(cm::Connections::Open(listed->name)),
    }));
  }
  return nics;
}

bool IsLoopback(const IpAddress& ip) {
  Gid loopback{};
  loopback.back() = 1;
  return ip == IpAddress({127, 0, 0, 1}) || ip.gid() == loopback;
}

IpAddress WildcardLike(const IpAddress& ip) {
  return ip.is_ipv4() ? IpAddress() : IpAddress::FromGid({});
}

std::shared_ptr<Nic> NicWith(const Nics& nics, const IpAddress& ip) {
  if (IsLoopback(ip)) {
    return NicTowards(nics, ip);
  }
  const auto found = std::ranges::find_if(nics, [&](const auto& nic) { return Has(*nic, ip); });
  return found != nics.end() ? *found : nullptr;
}

std::shared_ptr<Nic> NicTowards(const Nics& nics, const IpAddress& peer) {
  const auto way = [&](const auto& nic) { return WayFrom(*nic, peer); };
  const auto best = std::ranges::min_element(nics, {}, way);
  return best != nics.end() && way(*best) != Way::kNone ? *best : nullptr;
}

}  // namespace skerry::verbs::rdma_cm
