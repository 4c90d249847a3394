// An owner's queue pairs and shared receive queues, which share one table.
#include <algorithm>
#include <utility>

#include "driver/internal/codes.h"
#include "driver/internal/common.h"
#include "driver/internal/device_core.h"
#include "driver/internal/local_control_plane.h"
#include "driver/internal/paths.h"

namespace skerry::internal {
namespace {

constexpr const char* kQp = "queue pair";
constexpr const char* kSrq = "shared receive queue";

// Generations start at 1, which keeps QP numbers 0 and 1 from being given to users. Leaving out the
// last one does the same for 0xffffff, the multicast QP number.
constexpr std::uint32_t kGenerations = (1U << (abi::QpConfig::kQpnBits - abi::kQpIndexBits)) - 2;

struct ModifyArguments {
  abi::QpConfig config;
  abi::Path path{};
};

enum class Holds { kNothing, kQueuePair, kSharedReceives };

Result<QpRecord*> FindSlot(DeviceCore& core, std::uint32_t owner, std::uint32_t index,
                           Holds wanted) {
  SKERRY_ASSIGN_OR_RETURN(QpRecord * record, core.qps.Find(index, owner));
  const Holds occupant = record->is_srq() ? Holds::kSharedReceives : Holds::kQueuePair;
  if ((record->created ? occupant : Holds::kNothing) != wanted) {
    return core.qps.NotFound();
  }
  return record;
}

Result<QpSlot> Reserve(DeviceCore& core, std::uint32_t owner, OwnerMemory& memory,
                       const QpShape& shape, std::size_t send_ring_bytes) {
  SKERRY_RETURN_IF_ERROR(core.registers.CheckAlive());
  QpRings rings;
  SKERRY_ASSIGN_OR_RETURN(
      rings.send, DmaBuffer::Allocate(core.process, memory, send_ring_bytes, DmaAccess::kReadOnly));
  SKERRY_ASSIGN_OR_RETURN(
      rings.receive,
      DmaBuffer::Allocate(core.process, memory, shape.receive_ring_bytes(), DmaAccess::kReadOnly));
  // The engine trusts what it wrote there, so the owner never sees this one.
  SKERRY_ASSIGN_OR_RETURN(
      rings.response, DmaBuffer::Allocate(core.process, core.process, shape.response_ring_bytes(),
                                          DmaAccess::kReadWrite));
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index,
                          AddQpSlot(core, owner, owner, shape, std::move(rings)));
  const QpRecord& record = core.qps[index];
  return QpSlot{index, record.send_ring->bytes(), record.receive_ring->bytes()};
}

void Unreserve(DeviceCore& core, std::uint32_t index) {
  core.qps[index] = {.generation = core.qps[index].generation};
  core.qps.Give(index);
}

// Brings a slot to life in the device, in kReset.
Result<void> Occupy(DeviceCore& core, std::uint32_t index, std::uint32_t domain,
                    const EventSource& source, bool well_known = false) {
  QpRecord& record = core.qps[index];
  record.generation = well_known ? 0 : record.generation % kGenerations + 1;
  record.config.set_qpn(record.generation << abi::kQpIndexBits | index).set_domain(domain);
  SKERRY_RETURN_IF_ERROR(
      core.Run(abi::Command::kCreateQp, record.config, source.is_srq ? kSrq : kQp));
  record.created = true;
  record.state = QpState::kReset;
  record.attributes = {};
  ++core.domains[domain].users;
  core.events.qp(index) = source;
  return {};
}

Result<void> Vacate(DeviceCore& core, std::uint32_t index) {
  QpRecord& record = core.qps[index];
  Result<void> destroyed =
      core.Destroy(abi::Command::kDestroyQp, record.config, record.is_srq() ? kSrq : kQp);
  core.events.Remove(core.events.qp(index));
  --core.domains[record.config.domain()].users;
  record.created = false;
  if (KeyRecord* region = std::exchange(record.placed_in, nullptr)) {
    --region->rings;
    record.config.set_send_ring(record.send_ring->address());
  }
  return destroyed;
}

Result<void> ArmSrq(DeviceCore& core, const QpRecord& record, std::uint32_t limit) {
  const ModifyArguments arguments{
      WithAttributes(record.config, QpState::kInit, {}).set_receive_limit(limit)};
  SKERRY_RETURN_IF_ERROR(core.Run(abi::Command::kModifyQp, arguments, kSrq));
  return {};
}

// For attributes that have been checked.
ModifyArguments ArgumentsFor(const DeviceInfo& info, const QpRecord& record, QpState state,
                             QueuePairAttributes attributes) {
  const Service service = record.shape.service;
  attributes.connection.mtu = MtuInEffect(info, service, attributes.connection.mtu);
  ModifyArguments arguments{WithAttributes(record.config, state, attributes)};
  if (IsConnection(service)) {
    // Before kReadyToReceive there need not be a peer.
    if (const Result<Path> path = CompletePath(info.addresses, PathOf(attributes)); path.ok()) {
      arguments.path = ToCode(*path).set_udp_source_port(SourcePort(QpNumber{record.config.qpn()}));
    }
  } else if (service == Service::kRaw) {
    // The one decides which pauses stop it, and the other counts its overflows.
    arguments.path.set_traffic_class(attributes.connection.traffic_class);
    arguments.config.set_receive_psn(0);
  }
  return arguments;
}

// Frames that no rule steers go to the device's own raw queue pair for as long as it receives.
void DirectOtherFrames(DeviceCore& core, const QpRecord& record, bool enabled) {
  if (record.shape.service == Service::kRaw && core.registers.CheckAlive().ok()) {
    core.bus.WriteRegister(
        abi::kRegRawQp,
        abi::RawTarget().set_qpn(record.config.qpn()).set_enabled(enabled).words[0]);
  }
}

}  // namespace

Result<std::uint32_t> AddQpSlot(DeviceCore& core, std::uint32_t owner, std::uint32_t doorbell_page,
                                const QpShape& shape, QpRings rings) {
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index, core.qps.Take(owner));

  QpRecord& record = core.qps[index];
  record.shape = shape;
  record.config = abi::QpConfig()
                      .set_service(ToCode(shape.service))
                      .set_owner_page(doorbell_page)
                      .set_send_ring(rings.send->address())
                      .set_receive_ring(rings.receive->address())
                      .set_response_ring(rings.response->address())
                      .set_send_ring_log2(shape.send_ring_log2)
                      .set_receive_ring_log2(shape.receive_ring_log2)
                      .set_response_ring_log2(shape.response_ring_log2)
                      .set_receive_stride_log2(shape.receive_stride_log2)
                      .set_receive_sges(shape.receive_sges)
                      .set_first_index(shape.first_index)
                      .set_receive_queue(index);
  record.send_ring = std::move(rings.send);
  record.receive_ring = std::move(rings.receive);
  record.response_ring = std::move(rings.response);
  return index;
}

Result<QpSlot> LocalControlPlane::CreateSrq(const SrqRequest& request) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_RETURN_IF_ERROR(core_->domains.Find(request.domain, page_));
  SKERRY_ASSIGN_OR_RETURN(const QpShape shape,
                          SrqShapeFor(request.slots_log2, request.sges, request.first_index));
  // The device reads the slot ring in whole units.
  const std::size_t slot_ring_bytes =
      std::max<std::size_t>(sizeof(std::uint16_t) << request.slots_log2, abi::kUnitBytes);
  SKERRY_ASSIGN_OR_RETURN(const QpSlot slot,
                          Reserve(*core_, page_, *memory_, shape, slot_ring_bytes));

  QpRecord& record = core_->qps[slot.index];
  record.config.set_service(abi::Service::kSharedReceive);
  Result<void> started =
      Occupy(*core_, slot.index, request.domain, {&owner().events, request.id, /*is_srq=*/true});
  if (started.ok()) {
    started = ArmSrq(*core_, record, 0);
  }
  if (started.ok()) {
    return slot;
  }
  if (record.created) {
    (void)Vacate(*core_, slot.index);
  }
  Unreserve(*core_, slot.index);
  return started.error();
}

Result<void> LocalControlPlane::SetSrqLimit(std::uint32_t index, std::uint32_t limit) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const QpRecord* record,
                          FindSlot(*core_, page_, index, Holds::kSharedReceives));
  SKERRY_RETURN_IF_ERROR(CheckRange("limit", limit, 0, 1U << record->shape.receive_ring_log2));
  return ArmSrq(*core_, *record, limit);
}

Result<void> LocalControlPlane::DestroySrq(std::uint32_t index) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const QpRecord* record,
                          FindSlot(*core_, page_, index, Holds::kSharedReceives));
  if (record->users != 0) {
    return Error(ErrorCode::kBusy, "a queue pair still uses the shared receive queue");
  }
  Result<void> destroyed = Vacate(*core_, index);
  Unreserve(*core_, index);
  return destroyed;
}

Result<QpSlot> LocalControlPlane::ReserveQpSlot(const QpShape& shape) {
  SKERRY_RETURN_IF_ERROR(CheckShape(shape));
  const std::lock_guard lock(core_->mutex);
  return Reserve(*core_, page_, *memory_, shape, shape.send_ring_bytes());
}

void LocalControlPlane::FreeQpSlot(std::uint32_t index) {
  const std::lock_guard lock(core_->mutex);
  if (FindSlot(*core_, page_, index, Holds::kNothing).ok()) {
    Unreserve(*core_, index);
  }
}

Result<QpNumber> LocalControlPlane::CreateQp(std::uint32_t index, const QpRequest& request) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(QpRecord * record, FindSlot(*core_, page_, index, Holds::kNothing));
  SKERRY_RETURN_IF_ERROR(core_->domains.Find(request.domain, page_));
  SKERRY_ASSIGN_OR_RETURN(CqRecord * send_cq, core_->cqs.Find(request.send_cq, page_));
  SKERRY_ASSIGN_OR_RETURN(CqRecord * receive_cq, core_->cqs.Find(request.receive_cq, page_));
  if (record->shape.shared_receives) {
    SKERRY_RETURN_IF_ERROR(FindSlot(*core_, page_, request.srq, Holds::kSharedReceives));
    record->config.set_receive_queue(request.srq);
  }
  record->config.set_send_cq(request.send_cq).set_receive_cq(request.receive_cq);
  // The device's own datagram queue pair is the connection manager's, whose number is its index.
  const bool well_known = !device_ && record->shape.service == Service::kDatagram;
  SKERRY_RETURN_IF_ERROR(
      Occupy(*core_, index, request.domain, {&owner().events, request.id}, well_known));
  ++send_cq->users;
  ++receive_cq->users;
  ++core_->qps[record->config.receive_queue()].users;
  return QpNumber{record->config.qpn()};
}

Result<void> LocalControlPlane::ModifyQp(std::uint32_t index, QpState state,
                                         const QueuePairAttributes& attributes) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(QpRecord * record, FindSlot(*core_, page_, index, Holds::kQueuePair));
  SKERRY_RETURN_IF_ERROR(CheckTransition(record->state, state));
  if (TakesAttributes(state)) {
    const QpShape& shape = record->shape;
    SKERRY_RETURN_IF_ERROR(
        CheckAttributes(info(), shape.service, shape.max_reads_in(), state, attributes));
    SKERRY_RETURN_IF_ERROR(CheckChange(record->state, record->attributes, attributes));
  }
  QueuePairAttributes next = TakesAttributes(state) ? attributes : record->attributes;
  if (state == QpState::kReset) {
    next = {.connection{.max_reads_in = 0}};
  }
  SKERRY_RETURN_IF_ERROR(
      core_->Run(abi::Command::kModifyQp, ArgumentsFor(info(), *record, state, next), kQp));
  record->state = state;
  record->attributes = next;
  if (!device_) {
    DirectOtherFrames(*core_, *record, Receives(state));
  }
  if (state == QpState::kReset) {
    core_->events.Forget(core_->events.qp(index));
  }
  return {};
}

Result<QpState> LocalControlPlane::QueryQp(std::uint32_t index) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const QpRecord* record,
                          FindSlot(*core_, page_, index, Holds::kQueuePair));
  SKERRY_ASSIGN_OR_RETURN(const abi::CommandStatus status,
                          core_->Run(abi::Command::kQueryQp, record->config, kQp));
  if (const std::optional<QpState> state = FromCode(status.qp_state())) {
    return *state;
  }
  return Error(ErrorCode::kDeviceFailure, "the device reports an unknown queue pair state");
}

Result<void> LocalControlPlane::AttachQp(std::uint32_t index, const IpAddress& group) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const QpRecord* record,
                          FindSlot(*core_, page_, index, Holds::kQueuePair));
  if (record->shape.service != Service::kDatagram) {
    return Error(ErrorCode::kInvalidArgument, "only a datagram queue pair can join a group");
  }
  return core_->members.Attach(QpNumber{record->config.qpn()}, group);
}

Result<void> LocalControlPlane::DetachQp(std::uint32_t index, const IpAddress& group) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const QpRecord* record,
                          FindSlot(*core_, page_, index, Holds::kQueuePair));
  return core_->members.Detach(QpNumber{record->config.qpn()}, group);
}

Result<void> LocalControlPlane::Steer(std::uint32_t index, const SteeringRule& rule) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const QpRecord* record,
                          FindSlot(*core_, page_, index, Holds::kQueuePair));
  if (record->shape.service != Service::kRaw) {
    return Error(ErrorCode::kInvalidArgument, "frames can be steered only to a raw queue pair");
  }
  return core_->rules.Add(QpNumber{record->config.qpn()}, rule);
}

Result<void> LocalControlPlane::Unsteer(std::uint32_t index, const SteeringRule& rule) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const QpRecord* record,
                          FindSlot(*core_, page_, index, Holds::kQueuePair));
  return core_->rules.Remove(QpNumber{record->config.qpn()}, rule);
}

Result<void> LocalControlPlane::PlaceSendRing(std::uint32_t index, const RingPlace& place) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(QpRecord * record, FindSlot(*core_, page_, index, Holds::kQueuePair));
  if (record->state != QpState::kReset || record->placed_in != nullptr) {
    return Error(ErrorCode::kWrongState,
                 "a send ring can be placed only once, and before its queue pair leaves reset");
  }
  SKERRY_ASSIGN_OR_RETURN(
      const PlacedRing ring,
      FindRingPlace(*core_, page_, place, record->shape.send_ring_bytes(), DmaAccess::kReadOnly));
  record->config.set_send_ring(ring.address);
  record->placed_in = ring.region;
  ++ring.region->rings;
  return {};
}

Result<void> LocalControlPlane::DestroyQp(std::uint32_t index) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const QpRecord* record,
                          FindSlot(*core_, page_, index, Holds::kQueuePair));
  if (!device_) {
    DirectOtherFrames(*core_, *record, false);
  }
  core_->rules.RemoveAll(QpNumber{record->config.qpn()});
  core_->members.DetachAll(QpNumber{record->config.qpn()});
  --core_->cqs[record->config.send_cq()].users;
  --core_->cqs[record->config.receive_cq()].users;
  --core_->qps[record->config.receive_queue()].users;
  return Vacate(*core_, index);
}

}  // namespace skerry::internal
