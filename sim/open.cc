#include "sim/open.h"

namespace skerry::sim {

DeviceOptions DeviceOptionsOf(const Fabric& fabric, int nic) {
  const NicIdentity& identity = fabric.identity(nic);
  return {.mac = identity.mac,
          .addresses = identity.addresses,
          .name = identity.name,
          .mtu = Mtu{identity.mtu},
          .link_gbps = identity.link.gbps,
          .seed = fabric.options().seed,
          .port{.pause_sent = identity.pause_sent},
          .congestion_control = fabric.options().congestion_control};
}

Result<Device> OpenDevice(Fabric& fabric, int nic) {
  return Device::Open(fabric.bus(nic), DeviceOptionsOf(fabric, nic));
}

}  // namespace skerry::sim
