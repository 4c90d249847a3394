#include "driver/internal/codes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "driver/congestion/plane.h"

namespace skerry::internal {
namespace {

constexpr std::array<std::pair<QpState, abi::QpState>, 6> kStates{{
    {QpState::kReset, abi::QpState::kReset},
    {QpState::kInit, abi::QpState::kInit},
    {QpState::kReadyToReceive, abi::QpState::kReadyToReceive},
    {QpState::kReadyToSend, abi::QpState::kReadyToSend},
    {QpState::kError, abi::QpState::kError},
    {QpState::kDraining, abi::QpState::kDraining},
}};

abi::QpState ToCode(QpState state) {
  for (const auto& [known, code] : kStates) {
    if (known == state) {
      return code;
    }
  }
  return abi::QpState::kFree;
}

// Each code doubles the size.
abi::Mtu ToCode(Mtu mtu) {
  return static_cast<abi::Mtu>(static_cast<int>(abi::Mtu::k256) +
                               std::countr_zero(Raw(mtu) / Raw(Mtu::k256)));
}

template <typename Layout>
Layout WithIp(Layout layout, const IpAddress& ip) {
  const std::span<const std::uint8_t> bytes = ip.gid();
  return layout.set_ip_high(AsNumber(bytes.first(8))).set_ip_low(AsNumber(bytes.last(8)));
}

}  // namespace

std::optional<QpState> FromCode(abi::QpState state) {
  for (const auto& [known, code] : kStates) {
    if (code == state) {
      return known;
    }
  }
  return std::nullopt;
}

std::optional<EventKind> FromCode(abi::EventKind kind, bool of_srq) {
  switch (kind) {
    case abi::EventKind::kCompletion:
      return EventKind::kCompletion;
    case abi::EventKind::kCqOverrun:
      return EventKind::kCqOverrun;
    case abi::EventKind::kQpFatal:
      return EventKind::kQpFatal;
    case abi::EventKind::kQpInvalidRequest:
      return EventKind::kQpInvalidRequest;
    case abi::EventKind::kQpAccessError:
      return EventKind::kQpAccessError;
    case abi::EventKind::kQpEstablished:
      return EventKind::kQpEstablished;
    case abi::EventKind::kQpDrained:
      return EventKind::kQpDrained;
    case abi::EventKind::kReceivesEnd:
      return of_srq ? EventKind::kSrqLimit : EventKind::kQpLastReceive;
  }
  return std::nullopt;
}

abi::Service ToCode(Service service) {
  switch (service) {
    case Service::kUnreliable:
      return abi::Service::kUnreliable;
    case Service::kDatagram:
      return abi::Service::kDatagram;
    case Service::kRaw:
      return abi::Service::kRaw;
    default:
      return abi::Service::kReliable;
  }
}

abi::AddressConfig ToCode(const LocalAddress& address) {
  return WithIp(abi::AddressConfig(), address.ip).set_valid(true).set_vlan(address.vlan);
}

abi::MemberConfig MemberOf(const IpAddress& group, QpNumber qpn) {
  return WithIp(abi::MemberConfig(), group).set_qpn(Raw(qpn)).set_valid(true);
}

abi::Path ToCode(const Path& path) {
  return WithIp(abi::Path(), path.ip)
      .set_mac(AsNumber(path.mac.bytes()))
      .set_local_address(path.local_address.value_or(0))
      .set_traffic_class(path.traffic_class)
      .set_hop_limit(path.hop_limit)
      .set_flow_label(path.flow_label)
      .set_vlan_priority(path.vlan_priority);
}

abi::PortConfig ToCode(const PortOptions& port, double link_gbps) {
  constexpr double kLongestByte = (1U << abi::PortConfig::kByteTimeBits) - 1;
  const double byte_time = std::round(std::ldexp(8 / link_gbps, abi::kByteTimeBits));
  return abi::PortConfig()
      .set_byte_time(static_cast<std::uint32_t>(std::clamp(byte_time, 1.0, kLongestByte)))
      .set_ecn(port.ecn)
      .set_cnps(port.cnps)
      .set_cnp_dscp(port.cnp_dscp)
      .set_cnp_interval(std::chrono::ceil<CnpTicks>(port.cnp_interval).count())
      .set_pause_obeyed(port.pause_obeyed)
      .set_pause_sent(port.pause_sent);
}

abi::QpConfig WithAttributes(abi::QpConfig config, QpState state,
                             const QueuePairAttributes& attributes) {
  const Endpoint& peer = attributes.peer;
  const ConnectionOptions& connection = attributes.connection;
  const bool has_reads = config.service() == abi::Service::kReliable;
  const bool connects = has_reads || config.service() == abi::Service::kUnreliable;
  const std::uint32_t slot = connects ? connection.congestion_slot.value_or(kNoSlot) : kNoSlot;
  static_assert(kFullRate == abi::kFullRate);
  return config.set_state(ToCode(state))
      .set_peer_qpn(Raw(peer.qpn))
      .set_receive_psn(Raw(peer.psn))
      .set_send_psn(Raw(attributes.send_psn))
      .set_mtu(ToCode(connection.mtu))
      .set_timeout(connection.timeout)
      .set_retry_count(connection.retry_count)
      .set_rnr_retry(connection.rnr_retry)
      .set_min_rnr_timer(connection.min_rnr_timer)
      .set_max_reads_out(has_reads ? connection.max_reads_out : 0)
      .set_max_reads_in(has_reads ? connection.max_reads_in : 0)
      .set_remote_write(connection.remote_write)
      .set_remote_read(connection.remote_read)
      .set_remote_atomic(connection.remote_atomic)
      .set_qkey(connection.qkey)
      .set_pkey(connection.pkey)
      .set_first_msn(connection.first_msn)
      .set_rate(connection.rate)
      .set_probes(connects && connection.probes.value_or(false))
      .set_governed(slot != kNoSlot)
      .set_congestion_slot(slot != kNoSlot ? slot : 0);
}

}  // namespace skerry::internal
