#include "driver/internal/codes.h"

#include <array>
#include <bit>
#include <utility>

namespace skerry::internal {
namespace {

constexpr std::array<std::pair<QpState, abi::QpState>, 5> kStates{{
    {QpState::kReset, abi::QpState::kReset},
    {QpState::kInit, abi::QpState::kInit},
    {QpState::kReadyToReceive, abi::QpState::kReadyToReceive},
    {QpState::kReadyToSend, abi::QpState::kReadyToSend},
    {QpState::kError, abi::QpState::kError},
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

}  // namespace

std::uint64_t AsNumber(std::span<const std::uint8_t> bytes) {
  std::uint64_t number = 0;
  for (const std::uint8_t byte : bytes) {
    number = number << 8 | byte;
  }
  return number;
}

std::optional<QpState> FromCode(abi::QpState state) {
  for (const auto& [known, code] : kStates) {
    if (code == state) {
      return known;
    }
  }
  return std::nullopt;
}

std::optional<EventKind> FromCode(abi::EventKind kind) {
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
  }
  return std::nullopt;
}

abi::QpConfig WithAttributes(abi::QpConfig config, QpState state,
                             const QueuePairAttributes& attributes) {
  const Endpoint& peer = attributes.peer;
  const ConnectionOptions& connection = attributes.connection;
  return config.set_state(ToCode(state))
      .set_peer_qpn(Raw(peer.qpn))
      .set_peer_mac(AsNumber(peer.mac.bytes()))
      .set_peer_ipv4(static_cast<std::uint32_t>(AsNumber(peer.ip.ipv4())))
      .set_receive_psn(Raw(peer.psn))
      .set_send_psn(Raw(attributes.send_psn))
      .set_mtu(ToCode(connection.mtu))
      .set_timeout(connection.timeout)
      .set_retry_count(connection.retry_count)
      .set_rnr_retry(connection.rnr_retry)
      .set_min_rnr_timer(connection.min_rnr_timer)
      .set_max_reads_out(connection.max_reads_out)
      .set_max_reads_in(connection.max_reads_in)
      .set_remote_write(connection.remote_write)
      .set_remote_read(connection.remote_read)
      .set_traffic_class(connection.traffic_class)
      .set_hop_limit(connection.hop_limit)
      .set_pkey(connection.pkey)
      .set_first_msn(connection.first_msn);
}

}  // namespace skerry::internal
