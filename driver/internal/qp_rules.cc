#include "driver/internal/qp_rules.h"

#include <algorithm>
#include <bit>
#include <string>

#include "driver/internal/common.h"

namespace skerry::internal {
namespace {

constexpr std::uint32_t kMaxRing = 1U << abi::kMaxRingLog2;

constexpr std::uint32_t MaxOf(unsigned bits) { return (1U << bits) - 1; }

// However sizes are mixed, a full block holds at least kBlockUnits / units descriptors, and a pad
// is shorter than the descriptor behind it. One pad may lead the oldest request.
std::uint32_t SendUnitsNeeded(std::uint32_t depth, std::uint32_t units) {
  const std::uint32_t per_block = abi::kBlockUnits / units;
  return (depth * abi::kBlockUnits + per_block - 1) / per_block + units - 1;
}

Result<void> CheckPeer(const Endpoint& peer) {
  if (!peer.ip.is_ipv4()) {
    return Error(ErrorCode::kUnsupported,
                 "the peer's ip is " + peer.ip.ToString() + ", and the NIC sends only IPv4");
  }
  if (peer.ip == IpAddress()) {
    return Error(ErrorCode::kInvalidArgument, "the peer's ip is not set");
  }
  if (peer.mac == MacAddress()) {
    return Error(ErrorCode::kInvalidArgument, "the peer's mac is not set");
  }
  SKERRY_RETURN_IF_ERROR(CheckRange("the peer's qpn", Raw(peer.qpn), 0, kMax24Bits));
  return CheckRange("the peer's psn", Raw(peer.psn), 0, kMax24Bits);
}

Result<void> CheckConnection(const ConnectionOptions& connection, std::uint32_t max_reads_in) {
  using Config = abi::QpConfig;
  const std::uint32_t mtu = Raw(connection.mtu);
  if (!std::has_single_bit(mtu) || mtu < Raw(Mtu::k256) || mtu > Raw(Mtu::k4096)) {
    return Error(ErrorCode::kInvalidArgument,
                 "mtu is " + std::to_string(mtu) + ", and must be 256, 512, 1024, 2048 or 4096");
  }
  struct Field {
    const char* name;
    std::uint32_t value;
    std::uint32_t most;
  };
  for (const Field& field : {
           Field{"timeout", connection.timeout, MaxOf(Config::kTimeoutBits)},
           Field{"retry_count", connection.retry_count, MaxOf(Config::kRetryCountBits)},
           Field{"rnr_retry", connection.rnr_retry, MaxOf(Config::kRnrRetryBits)},
           Field{"min_rnr_timer", connection.min_rnr_timer, MaxOf(Config::kMinRnrTimerBits)},
           Field{"max_reads_out", connection.max_reads_out, abi::kMaxReads},
           Field{"max_reads_in", connection.max_reads_in, max_reads_in},
           Field{"traffic_class", connection.traffic_class, MaxOf(Config::kTrafficClassBits)},
           Field{"hop_limit", connection.hop_limit, MaxOf(Config::kHopLimitBits)},
           Field{"pkey", connection.pkey, MaxOf(Config::kPkeyBits)},
           Field{"first_msn", connection.first_msn, kMax24Bits},
       }) {
    SKERRY_RETURN_IF_ERROR(CheckRange(field.name, field.value, 0, field.most));
  }
  return {};
}

// The name of an attribute that is fixed in `state` and yet differs, or null.
const char* ChangedFixedAttribute(QpState state, const QueuePairAttributes& from,
                                  const QueuePairAttributes& to) {
  if (state != QpState::kReadyToReceive && state != QpState::kReadyToSend) {
    return nullptr;
  }
  Endpoint peer = to.peer;
  peer.buffer = from.peer.buffer;  // The device never sees it.
  if (peer != from.peer) {
    return "peer";
  }
  if (to.connection.mtu != from.connection.mtu) {
    return "mtu";
  }
  if (to.connection.max_reads_in != from.connection.max_reads_in) {
    return "max_reads_in";
  }
  if (to.connection.first_msn != from.connection.first_msn) {
    return "first_msn";
  }
  return state == QpState::kReadyToSend && to.send_psn != from.send_psn ? "send_psn" : nullptr;
}

bool MayGo(QpState from, QpState to) {
  switch (to) {
    case QpState::kReset:
      return true;
    case QpState::kInit:
      return from == QpState::kReset || from == QpState::kInit;
    case QpState::kReadyToReceive:
      return from == QpState::kInit;
    case QpState::kReadyToSend:
      return from == QpState::kReadyToReceive || from == QpState::kReadyToSend;
    case QpState::kError:
      return from != QpState::kReset;
  }
  return false;
}

}  // namespace

std::uint32_t CeilLog2(std::uint32_t value) {
  return static_cast<std::uint32_t>(std::countr_zero(std::bit_ceil(value)));
}

std::uint32_t MaxSendDepth(std::uint32_t units) {
  return (kMaxRing - (units - 1)) * (abi::kBlockUnits / units) / abi::kBlockUnits;
}

Result<QpShape> ShapeFor(const QueuePairOptions& options) {
  SKERRY_RETURN_IF_ERROR(CheckRange("max_send_sges", options.max_send_sges, 0, abi::kMaxSendSges));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("max_inline_bytes", options.max_inline_bytes, 0, abi::kMaxInlineBytes));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("max_receive_sges", options.max_receive_sges, 0, abi::kMaxReceiveSges));
  const std::uint32_t send_units = UnitsFor(
      sizeof(abi::SendHeader) +
      std::max<std::size_t>(options.max_send_sges * sizeof(abi::Sge), options.max_inline_bytes));
  SKERRY_RETURN_IF_ERROR(CheckRange("send_depth", options.send_depth, 0, MaxSendDepth(send_units)));
  SKERRY_RETURN_IF_ERROR(CheckRange("receive_depth", options.receive_depth, 0, kMaxRing));
  SKERRY_RETURN_IF_ERROR(CheckRange("max_reads_in", options.max_reads_in, 0, abi::kMaxReads));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("first_psn", Raw(options.first_psn.value_or(Psn{})), 0, kMax24Bits));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("first_index", options.first_index, 0, MaxOf(abi::kRingIndexBits)));

  const std::uint32_t receive_sges = std::max(options.max_receive_sges, 1U);
  return QpShape{
      .send_ring_log2 =
          CeilLog2(std::max(SendUnitsNeeded(options.send_depth, send_units), abi::kBlockUnits)),
      .receive_ring_log2 = CeilLog2(options.receive_depth),
      .response_ring_log2 = CeilLog2(std::max(2 * options.max_reads_in, abi::kBlockUnits)),
      .receive_stride_log2 = CeilLog2(UnitsFor(receive_sges * sizeof(abi::Sge))),
      .receive_sges = receive_sges,
      .first_index = options.first_index,
  };
}

Result<void> CheckTransition(QpState from, QpState to) {
  if (MayGo(from, to)) {
    return {};
  }
  return Error(ErrorCode::kWrongState, std::string("a queue pair cannot go from ") +
                                           ToString(from) + " to " + ToString(to));
}

Result<void> CheckAttributes(const QueuePairOptions& options, QpState state,
                             const QueuePairAttributes& attributes) {
  SKERRY_RETURN_IF_ERROR(CheckConnection(attributes.connection, options.max_reads_in));
  SKERRY_RETURN_IF_ERROR(CheckRange("send_psn", Raw(attributes.send_psn), 0, kMax24Bits));
  if (state == QpState::kReadyToReceive || state == QpState::kReadyToSend) {
    return CheckPeer(attributes.peer);
  }
  return {};
}

Result<void> CheckChange(QpState state, const QueuePairAttributes& from,
                         const QueuePairAttributes& to) {
  if (const char* name = ChangedFixedAttribute(state, from, to)) {
    return Error(ErrorCode::kInvalidArgument,
                 std::string(name) + " cannot change once a queue pair is " + ToString(state));
  }
  return {};
}

}  // namespace skerry::internal
