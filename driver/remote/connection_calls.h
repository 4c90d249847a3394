#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/cm/connections.h"
#include "driver/remote/protocol.h"

// The part of the protocol that reaches a device's connection manager.
namespace skerry::remote {

void Members(Codec auto& codec, cm::SocketAddress& value) {
  auto& [ip, port] = value;
  codec(ip, port);
}

void Members(Codec auto& codec, cm::Parameters& value) {
  auto& [qpn, qkey, reads_in, reads_out, retries, rnr_retries, flow_control, shared, data] = value;
  codec(qpn, qkey, reads_in, reads_out, retries, rnr_retries, flow_control, shared, data);
}

void Members(Codec auto& codec, cm::Route& value) {
  auto& [local, peer, index, next_hop, mtu, traffic_class, hop_limit, flow_label, timeout] = value;
  codec(local, peer, index, next_hop, mtu, traffic_class, hop_limit, flow_label, timeout);
}

void Members(Codec auto& codec, cm::Event& value) {
  auto& [kind, id, listener, status, service, parameters, route] = value;
  codec(kind, id, listener, status, service, parameters, route);
}

namespace cm_call {

// Once for a connection, instead of call::kOpen. With the answer comes a socket on which the
// daemon's token says that an event waits.
inline constexpr Call<void, std::string> kOpen{64};

// The rest need that, and are those of cm::Connections.
inline constexpr Call<cm::Id, cm::PortSpace, Service> kCreate{65};
inline constexpr Call<void, cm::Id> kDestroy{66};
inline constexpr Call<void, cm::Id, cm::Option, std::uint32_t> kSetOption{67};
inline constexpr Call<std::uint16_t, cm::Id, cm::SocketAddress> kBind{68};
inline constexpr Call<void, cm::Id, std::uint32_t> kListen{69};
inline constexpr Call<void, cm::Id, cm::SocketAddress, std::int64_t> kResolveAddress{70};
inline constexpr Call<void, cm::Id> kResolveRoute{71};
inline constexpr Call<void, cm::Id, cm::Parameters> kConnect{72};
inline constexpr Call<void, cm::Id> kEstablish{73};
inline constexpr Call<void, cm::Id, cm::Parameters> kAccept{74};
inline constexpr Call<void, cm::Id, cm::Reason, std::vector<std::uint8_t>> kReject{75};
inline constexpr Call<void, cm::Id> kNotify{76};
inline constexpr Call<void, cm::Id> kDisconnect{77};
inline constexpr Call<cm::Route, cm::Id> kQuery{78};
inline constexpr Call<QueuePairAttributes, cm::Id, QpState> kQpAttributes{79};
inline constexpr Call<std::optional<cm::Event>> kTakeEvent{80};

// This one needs call::kOpen.
inline constexpr Call<std::vector<std::uint64_t>> kReadCounters{81};

}  // namespace cm_call
}  // namespace skerry::remote
