#include "driver/internal/local_control_plane.h"

#include <algorithm>
#include <string>
#include <utility>

#include "driver/internal/bring_up.h"
#include "driver/internal/codes.h"
#include "driver/internal/common.h"

namespace skerry::internal {
namespace {

// Generations and tags start at 1, which keeps QP numbers 0 and 1 and key 0 from ever being given.
// Leaving out the last generation does the same for 0xffffff, the multicast QP number.
constexpr std::uint32_t kGenerations = (1U << (abi::QpConfig::kQpnBits - abi::kQpIndexBits)) - 2;
constexpr std::uint32_t kTags = (1U << abi::kKeyTagBits) - 1;

constexpr std::uint32_t kFirstDynamicPort = 0xC000;

// 2^24 over the golden ratio, and odd: its multiples spread evenly, and visit every PSN once.
constexpr std::uint32_t kPsnStride = 0x9E'3779;

std::uint32_t FirstPsn(const DeviceOptions& options) {
  constexpr std::uint64_t kScatter = 0x9E37'79B9'7F4A'7C15;
  const std::uint64_t mixed = (options.seed * kScatter ^ AsNumber(options.ip.ipv4())) * kScatter;
  return static_cast<std::uint32_t>(mixed >> 40);
}

// Switches choose a path by it, so it differs between queue pairs and stays the same for each.
std::uint32_t SourcePort(std::uint32_t index, std::uint32_t generation) {
  return kFirstDynamicPort | ((index + generation * kPsnStride) & (0xFFFF - kFirstDynamicPort));
}

template <typename Record>
Result<std::uint32_t> TakeIndex(IndexTable<Record>& table, std::string_view entries) {
  if (const std::optional<std::uint32_t> index = table.Take()) {
    return *index;
  }
  return Error(ErrorCode::kTableFull, "all " + std::to_string(table.capacity()) + " " +
                                          std::string(entries) + " of the device are in use");
}

Error Refusal(abi::CommandResult result, const std::string& what) {
  switch (result) {
    case abi::CommandResult::kOutOfRange:
      return {ErrorCode::kInvalidArgument, "the device refuses a setting of the " + what};
    case abi::CommandResult::kExists:
      return {ErrorCode::kBusy, "the device already has this " + what +
                                    ": another driver has it open, or did not clean up"};
    case abi::CommandResult::kNotFound:
      return {ErrorCode::kNotFound, "the device does not have this " + what};
    case abi::CommandResult::kBadTransition:
      return {ErrorCode::kWrongState, "the device refuses the new state of the " + what};
    default:
      return {ErrorCode::kDeviceFailure, "the device does not know a command on a " + what};
  }
}

}  // namespace

Result<std::shared_ptr<ControlPlane>> LocalControlPlane::Open(Bus& bus,
                                                              const DeviceOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const DeviceLimits limits, BringUp(bus, options));
  return std::make_shared<LocalControlPlane>(bus, options, limits);
}

LocalControlPlane::LocalControlPlane(Bus& bus, const DeviceOptions& options,
                                     const DeviceLimits& limits)
    : bus_(bus),
      info_{options.mac, options.ip, limits},
      next_psn_(FirstPsn(options)),
      registers_(bus, options.command_timeout),
      events_(registers_, limits),
      domains_(limits.protection_domains),
      keys_(limits.memory_regions),
      cqs_(limits.completion_queues),
      qps_(limits.queue_pairs) {}

template <typename Layout>
Result<abi::CommandStatus> LocalControlPlane::Run(abi::Command command, const Layout& arguments,
                                                  std::string_view what) {
  SKERRY_ASSIGN_OR_RETURN(const abi::CommandStatus status, registers_.Run(command, arguments));
  if (status.result() != abi::CommandResult::kOk) {
    return Refusal(status.result(), std::string(what));
  }
  return status;
}

template <typename Layout>
Result<void> LocalControlPlane::Destroy(abi::Command command, const Layout& arguments,
                                        std::string_view what) {
  if (registers_.bus_gone()) {
    return {};
  }
  const Result<abi::CommandStatus> outcome = Run(command, arguments, what);
  if (outcome.ok()) {
    return {};
  }
  if (outcome.error().code() == ErrorCode::kNotFound) {
    return outcome.error();
  }
  // The object lives on in the device, so neither its index nor its addresses are safe to reuse.
  return registers_.Fail(outcome.error().message());
}

Result<std::uint32_t> LocalControlPlane::CreateDomain() {
  const std::lock_guard lock(mutex_);
  SKERRY_RETURN_IF_ERROR(registers_.CheckAlive());
  return TakeIndex(domains_, "protection domains");
}

void LocalControlPlane::DestroyDomain(std::uint32_t domain) {
  const std::lock_guard lock(mutex_);
  domains_.Give(domain);
}

Result<std::uint32_t> LocalControlPlane::CreateKey(const KeyRequest& request) {
  const std::lock_guard lock(mutex_);
  SKERRY_RETURN_IF_ERROR(registers_.CheckAlive());
  const DmaAccess access = request.local_write ? DmaAccess::kReadWrite : DmaAccess::kReadOnly;
  SKERRY_ASSIGN_OR_RETURN(DmaMapping mapping, DmaMapping::Map(bus_, request.memory, access));
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index, TakeIndex(keys_, "memory keys"));
  KeyRecord& record = keys_[index];
  record.tag = record.tag % kTags + 1;

  const abi::KeyConfig config = abi::KeyConfig()
                                    .set_key(index << abi::kKeyTagBits | record.tag)
                                    .set_domain(request.domain)
                                    .set_local_write(request.local_write)
                                    .set_remote_write(request.remote_write)
                                    .set_remote_read(request.remote_read)
                                    .set_start(request.virtual_address)
                                    .set_length(request.memory.size())
                                    .set_device_address(mapping.address());
  if (const auto created = Run(abi::Command::kCreateKey, config, "key"); !created.ok()) {
    keys_.Give(index);
    return created.error();
  }
  record.mapping = std::move(mapping);
  return config.key();
}

Result<void> LocalControlPlane::DestroyKey(std::uint32_t key) {
  const std::lock_guard lock(mutex_);
  const std::uint32_t index = key >> abi::kKeyTagBits;
  const Result<void> destroyed =
      Destroy(abi::Command::kDestroyKey, abi::KeyConfig().set_key(key), "key");
  const Result<void> unmapped = keys_[index].mapping.Unmap();
  keys_.Give(index);
  return destroyed.ok() ? unmapped : destroyed;
}

Result<CqGrant> LocalControlPlane::CreateCq(const CqRequest& request) {
  const std::lock_guard lock(mutex_);
  SKERRY_RETURN_IF_ERROR(registers_.CheckAlive());
  SKERRY_ASSIGN_OR_RETURN(auto ring,
                          DmaBuffer::Allocate(bus_, sizeof(abi::Completion) << request.entries_log2,
                                              DmaAccess::kReadWrite));
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index, TakeIndex(cqs_, "completion queues"));

  const abi::CqConfig config = abi::CqConfig()
                                   .set_cq(index)
                                   .set_owner_page(kDoorbellPage)
                                   .set_entries_log2(request.entries_log2)
                                   .set_first_index(request.first_index)
                                   .set_ring(ring->address());
  if (const auto created = Run(abi::Command::kCreateCq, config, "completion queue");
      !created.ok()) {
    cqs_.Give(index);
    return created.error();
  }
  cqs_[index] = {request.id, std::move(ring)};
  events_.SetCq(index, request.id);
  return CqGrant{index, cqs_[index].ring->bytes()};
}

Result<void> LocalControlPlane::DestroyCq(std::uint32_t index) {
  const std::lock_guard lock(mutex_);
  Result<void> destroyed =
      Destroy(abi::Command::kDestroyCq, abi::CqConfig().set_cq(index), "completion queue");
  events_.SetCq(index, {});
  events_.Forget(cqs_[index].id);
  cqs_[index].ring.reset();
  cqs_.Give(index);
  return destroyed;
}

Result<QpSlot> LocalControlPlane::ReserveQpSlot(const QpShape& shape) {
  const std::lock_guard lock(mutex_);
  SKERRY_RETURN_IF_ERROR(registers_.CheckAlive());
  SKERRY_ASSIGN_OR_RETURN(auto send_ring,
                          DmaBuffer::Allocate(bus_, shape.send_ring_bytes(), DmaAccess::kReadOnly));
  SKERRY_ASSIGN_OR_RETURN(auto receive_ring, DmaBuffer::Allocate(bus_, shape.receive_ring_bytes(),
                                                                 DmaAccess::kReadOnly));
  SKERRY_ASSIGN_OR_RETURN(auto response_ring, DmaBuffer::Allocate(bus_, shape.response_ring_bytes(),
                                                                  DmaAccess::kReadWrite));
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index, TakeIndex(qps_, "queue pairs"));

  QpRecord& record = qps_[index];
  record.config = abi::QpConfig()
                      .set_owner_page(kDoorbellPage)
                      .set_send_ring(send_ring->address())
                      .set_receive_ring(receive_ring->address())
                      .set_response_ring(response_ring->address())
                      .set_send_ring_log2(shape.send_ring_log2)
                      .set_receive_ring_log2(shape.receive_ring_log2)
                      .set_response_ring_log2(shape.response_ring_log2)
                      .set_receive_stride_log2(shape.receive_stride_log2)
                      .set_receive_sges(shape.receive_sges)
                      .set_first_index(shape.first_index);
  record.send_ring = std::move(send_ring);
  record.receive_ring = std::move(receive_ring);
  record.response_ring = std::move(response_ring);
  return QpSlot{index, record.send_ring->bytes(), record.receive_ring->bytes()};
}

void LocalControlPlane::FreeQpSlot(std::uint32_t index) {
  const std::lock_guard lock(mutex_);
  qps_[index] = {.generation = qps_[index].generation};
  qps_.Give(index);
}

Result<QpNumber> LocalControlPlane::CreateQp(std::uint32_t index, const QpRequest& request) {
  const std::lock_guard lock(mutex_);
  QpRecord& record = qps_[index];
  record.generation = record.generation % kGenerations + 1;
  record.id = request.id;
  record.config.set_qpn(record.generation << abi::kQpIndexBits | index)
      .set_udp_source_port(SourcePort(index, record.generation))
      .set_domain(request.domain)
      .set_send_cq(request.send_cq)
      .set_receive_cq(request.receive_cq);
  SKERRY_RETURN_IF_ERROR(Run(abi::Command::kCreateQp, record.config, "queue pair"));
  events_.SetQp(index, request.id);
  return QpNumber{record.config.qpn()};
}

Result<void> LocalControlPlane::ModifyQp(std::uint32_t index, QpState state,
                                         const QueuePairAttributes& attributes) {
  const std::lock_guard lock(mutex_);
  const abi::QpConfig config = WithAttributes(qps_[index].config, state, attributes);
  SKERRY_RETURN_IF_ERROR(Run(abi::Command::kModifyQp, config, "queue pair"));
  if (state == QpState::kReset) {
    events_.Forget(qps_[index].id);
  }
  return {};
}

Result<QpState> LocalControlPlane::QueryQp(std::uint32_t index) {
  const std::lock_guard lock(mutex_);
  SKERRY_ASSIGN_OR_RETURN(const abi::CommandStatus status,
                          Run(abi::Command::kQueryQp, qps_[index].config, "queue pair"));
  if (const std::optional<QpState> state = FromCode(status.qp_state())) {
    return *state;
  }
  return Error(ErrorCode::kDeviceFailure, "the device reports an unknown queue pair state");
}

Result<void> LocalControlPlane::DestroyQp(std::uint32_t index) {
  const std::lock_guard lock(mutex_);
  Result<void> destroyed = Destroy(abi::Command::kDestroyQp, qps_[index].config, "queue pair");
  events_.SetQp(index, {});
  events_.Forget(qps_[index].id);
  return destroyed;
}

Psn LocalControlPlane::NextPsn() { return Psn{next_psn_.fetch_add(kPsnStride) & kMax24Bits}; }

Result<std::optional<Event>> LocalControlPlane::WaitForEvent(std::chrono::nanoseconds timeout) {
  // Another thread's Forget may move an event out of the device, and so lower the interrupt before
  // this one sees it. Hence no sleep lasts much longer than the wait has so far.
  BusTime longest_sleep = std::chrono::milliseconds{1};
  std::optional<BusTime> deadline;
  while (true) {
    std::unique_lock lock(mutex_);
    SKERRY_ASSIGN_OR_RETURN(const std::optional<Event> event, events_.Take());
    lock.unlock();
    const BusTime now = bus_.Now();
    deadline = deadline.value_or(DeadlineAfter(now, timeout));
    if (event || now >= *deadline) {
      return event;
    }
    bus_.WaitForInterrupt(std::min(*deadline, DeadlineAfter(now, longest_sleep)));
    longest_sleep = std::min<BusTime>(2 * longest_sleep, std::chrono::seconds{1});
  }
}

Result<std::uint64_t> LocalControlPlane::ReadCounter(abi::Counter counter) {
  const std::lock_guard lock(mutex_);
  return registers_.Read64(abi::kRegCounters + 8 * static_cast<std::uint32_t>(counter));
}

Result<std::chrono::nanoseconds> LocalControlPlane::ReadClock() {
  const std::lock_guard lock(mutex_);
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t time, registers_.Read64(abi::kRegTime));
  return std::chrono::nanoseconds(time);
}

}  // namespace skerry::internal
