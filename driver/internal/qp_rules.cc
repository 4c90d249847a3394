#include "driver/internal/qp_rules.h"

#include <algorithm>
#include <bit>
#include <string>

#include "driver/internal/common.h"
#include "driver/internal/control_plane.h"
#include "driver/internal/paths.h"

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

std::uint32_t ReceiveStrideLog2(std::uint32_t sges) {
  return CeilLog2(UnitsFor(sges * sizeof(abi::Sge)));
}

Result<void> CheckPeer(const DeviceInfo& device, const QueuePairAttributes& attributes) {
  SKERRY_RETURN_IF_ERROR(CompletePath(device.addresses, PathOf(attributes)));
  SKERRY_RETURN_IF_ERROR(CheckRange("the peer's qpn", Raw(attributes.peer.qpn), 0, kMax24Bits));
  SKERRY_RETURN_IF_ERROR(CheckRange("the peer's psn", Raw(attributes.peer.psn), 0, kMax24Bits));
  return CheckRange("mtu", Raw(attributes.connection.mtu), Raw(Mtu::k256), Raw(device.mtu));
}

Result<void> CheckConnection(const ConnectionOptions& connection, std::uint32_t max_reads_in) {
  using Config = abi::QpConfig;
  SKERRY_RETURN_IF_ERROR(CheckMtu(connection.mtu));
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
           Field{"pkey", connection.pkey, MaxOf(Config::kPkeyBits)},
           Field{"first_msn", connection.first_msn, kMax24Bits},
           Field{"rate", connection.rate, kFullRate},
       }) {
    SKERRY_RETURN_IF_ERROR(CheckRange(field.name, field.value, 0, field.most));
  }
  return CheckSlot("congestion_slot", connection.congestion_slot.value_or(kNoSlot));
}

// The name of an attribute that is fixed in `state` and yet differs, or null.
const char* ChangedFixedAttribute(QpState state, const QueuePairAttributes& from,
                                  const QueuePairAttributes& to) {
  if (!Receives(state)) {
    return nullptr;
  }
  Endpoint peer = to.peer;
  peer.buffer = from.peer.buffer;  // The device never sees it.
  if (peer != from.peer) {
    return "peer";
  }
  if (to.connection.local_address != from.connection.local_address) {
    return "local_address";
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
  if (to.connection.congestion_slot != from.connection.congestion_slot) {
    return "congestion_slot";
  }
  if (to.connection.probes != from.connection.probes) {
    return "probes";
  }
  return Sends(state) && to.send_psn != from.send_psn ? "send_psn" : nullptr;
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
      return Receives(from);
    case QpState::kDraining:
      return Sends(from);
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
  const bool datagram = options.service == Service::kDatagram;
  SKERRY_RETURN_IF_ERROR(CheckRange("max_send_sges", options.max_send_sges, 0,
                                    datagram ? abi::kMaxDatagramSges : abi::kMaxSendSges));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("max_inline_bytes", options.max_inline_bytes, 0,
                 datagram ? abi::kMaxDatagramInlineBytes : abi::kMaxInlineBytes));
  const bool shared = options.shared_receives != nullptr;
  const std::uint32_t receive_depth = shared ? 0 : options.receive_depth;
  const std::uint32_t receive_sges = std::max(shared ? 0 : options.max_receive_sges, 1U);
  SKERRY_RETURN_IF_ERROR(CheckRange("max_receive_sges", receive_sges, 0, abi::kMaxReceiveSges));
  const std::uint32_t send_units = UnitsFor(
      sizeof(abi::SendHeader) + (datagram ? sizeof(abi::Path) : 0) +
      std::max<std::size_t>(options.max_send_sges * sizeof(abi::Sge), options.max_inline_bytes));
  SKERRY_RETURN_IF_ERROR(CheckRange("send_depth", options.send_depth, 0, MaxSendDepth(send_units)));
  SKERRY_RETURN_IF_ERROR(CheckRange("receive_depth", receive_depth, 0, kMaxRing));
  SKERRY_RETURN_IF_ERROR(CheckRange("max_reads_in", options.max_reads_in, 0, abi::kMaxReads));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("first_psn", Raw(options.first_psn.value_or(Psn{})), 0, kMax24Bits));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("first_index", options.first_index, 0, MaxOf(abi::kRingIndexBits)));

  return QpShape{
      .service = options.service,
      .shared_receives = shared,
      .send_ring_log2 =
          CeilLog2(std::max(SendUnitsNeeded(options.send_depth, send_units), abi::kBlockUnits)),
      .receive_ring_log2 = CeilLog2(receive_depth),
      .response_ring_log2 = CeilLog2(std::max(2 * options.max_reads_in, abi::kBlockUnits)),
      .receive_stride_log2 = ReceiveStrideLog2(receive_sges),
      .receive_sges = receive_sges,
      .first_index = options.first_index,
  };
}

Result<QpShape> SrqShapeFor(std::uint32_t slots_log2, std::uint32_t sges,
                            std::uint32_t first_index) {
  SKERRY_RETURN_IF_ERROR(CheckRange("max_sges", sges, 1, abi::kMaxReceiveSges));
  const QpShape shape{.service = Service::kUnreliable,  // Which has no response ring.
                      .send_ring_log2 = CeilLog2(abi::kBlockUnits),
                      .receive_ring_log2 = slots_log2,
                      .response_ring_log2 = CeilLog2(abi::kBlockUnits),
                      .receive_stride_log2 = ReceiveStrideLog2(sges),
                      .receive_sges = sges,
                      .first_index = first_index};
  SKERRY_RETURN_IF_ERROR(CheckShape(shape));
  return shape;
}

Result<void> CheckShape(const QpShape& shape) {
  if (!IsConnection(shape.service) && shape.service != Service::kDatagram &&
      shape.service != Service::kRaw) {
    return Error(ErrorCode::kInvalidArgument, "service is not a Service");
  }
  const std::uint32_t block_log2 = CeilLog2(abi::kBlockUnits);
  SKERRY_RETURN_IF_ERROR(
      CheckRange("send_ring_log2", shape.send_ring_log2, block_log2, abi::kMaxRingLog2));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("receive_ring_log2", shape.receive_ring_log2, 0, abi::kMaxRingLog2));
  SKERRY_RETURN_IF_ERROR(CheckRange("response_ring_log2", shape.response_ring_log2, block_log2,
                                    CeilLog2(2 * abi::kMaxReads)));
  SKERRY_RETURN_IF_ERROR(CheckRange("receive_sges", shape.receive_sges, 1, abi::kMaxReceiveSges));
  SKERRY_RETURN_IF_ERROR(CheckRange("receive_stride_log2", shape.receive_stride_log2,
                                    ReceiveStrideLog2(shape.receive_sges),
                                    CeilLog2(abi::kMaxDescriptorUnits)));
  return CheckBits("first_index", shape.first_index, abi::kRingIndexBits);
}

Result<void> CheckMtu(Mtu mtu) {
  if (!std::has_single_bit(Raw(mtu)) || mtu < Mtu::k256 || mtu > Mtu::k4096) {
    return Error(ErrorCode::kInvalidArgument, "mtu is " + std::to_string(Raw(mtu)) +
                                                  ", and must be 256, 512, 1024, 2048 or 4096");
  }
  return {};
}

Mtu MtuInEffect(const DeviceInfo& device, Service service, Mtu wanted) {
  return service == Service::kRaw ? wanted : std::min(wanted, device.mtu);
}

Result<void> CheckTransition(QpState from, QpState to) {
  if (MayGo(from, to)) {
    return {};
  }
  return Error(ErrorCode::kWrongState, std::string("a queue pair cannot go from ") +
                                           ToString(from) + " to " + ToString(to));
}

Result<void> CheckAttributes(const DeviceInfo& device, Service service, std::uint32_t max_reads_in,
                             QpState state, const QueuePairAttributes& attributes) {
  SKERRY_RETURN_IF_ERROR(CheckConnection(
      attributes.connection, service == Service::kReliable ? max_reads_in : abi::kMaxReads));
  SKERRY_RETURN_IF_ERROR(CheckPathFields(device.addresses, PathOf(attributes)));
  SKERRY_RETURN_IF_ERROR(CheckRange("send_psn", Raw(attributes.send_psn), 0, kMax24Bits));
  return IsConnection(service) && Receives(state) ? CheckPeer(device, attributes) : Result<void>();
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
