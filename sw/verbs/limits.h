// Verbs reports one limit where the driver has several, and codes an MTU differently.

#pragma once

#include <infiniband/verbs.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "driver/device.h"
#include "driver/types.h"

namespace skerry::verbs {

inline std::uint32_t MaxQueueDepth(const DeviceLimits& limits) {
  return std::min(limits.send_depth, limits.receive_depth);
}

inline std::uint32_t MaxSgesOfAnyQueue(const DeviceLimits& limits) {
  return std::min({limits.send_sges, limits.datagram_send_sges, limits.receive_sges});
}

inline ibv_mtu ToVerbs(Mtu mtu) {
  return static_cast<ibv_mtu>(IBV_MTU_256 + std::countr_zero(Raw(mtu) / Raw(Mtu::k256)));
}

inline Mtu FromVerbs(ibv_mtu mtu) { return Mtu{Raw(Mtu::k256) << (mtu - IBV_MTU_256)}; }

}  // namespace skerry::verbs
