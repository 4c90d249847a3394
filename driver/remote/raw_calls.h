#pragma once

#include <cstdint>

#include "driver/remote/protocol.h"

// The part of the protocol for raw queues, placed rings and the clock. The calls are those of
// ControlPlane.
namespace skerry::remote {

void Members(Codec auto& codec, internal::RingPlace& value) {
  auto& [key, offset] = value;
  codec(key, offset);
}

void Members(Codec auto& codec, SteeringRule& value) {
  auto& [mac, ethertype, udp_port, priority] = value;
  codec(mac, ethertype, udp_port, priority);
}

namespace raw_call {

inline constexpr Call<void, call::Index, SteeringRule> kSteer{180};
inline constexpr Call<void, call::Index, SteeringRule> kUnsteer{181};
inline constexpr Call<void, call::Index, internal::RingPlace> kPlaceCq{182};
inline constexpr Call<void, call::Index, internal::RingPlace> kPlaceSendRing{183};
inline constexpr Call<void, std::int64_t> kAdjustClock{184};

}  // namespace raw_call
}  // namespace skerry::remote
