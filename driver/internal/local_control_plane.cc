// The owner itself, its domains and its events. Its other objects are in local_keys.cc,
// local_completion_queues.cc and local_queue_pairs.cc.
#include "driver/internal/local_control_plane.h"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

#include "driver/cm/local_connections.h"
#include "driver/internal/common.h"
#include "driver/internal/device_core.h"
#include "driver/nic/local_plane.h"

namespace skerry::internal {
namespace {

class BusDoorbells final : public DoorbellPort {
 public:
  // The ids of the driver's own requests mean nothing to a user, and would hide a program's.
  BusDoorbells(DeviceCore& core, std::uint32_t page, bool of_a_program)
      : core_(core),
        offset_(page * abi::kPageBytes),
        wants_notes_(of_a_program && core.bus.wants_notes()) {}

  void Ring(abi::Doorbell kind, std::uint32_t word) override {
    // A queue pair that outlives the bus still sweeps its completions away.
    if (!core_.registers.bus_gone()) {
      core_.bus.WriteRegister(offset_ + 4 * static_cast<std::uint32_t>(kind), word);
    }
  }
  volatile std::uint32_t* AddressOf(abi::Doorbell kind) override {
    return core_.bus.RegisterAddress(offset_ + 4 * static_cast<std::uint32_t>(kind));
  }
  BusTime Now() override { return core_.bus.Now(); }
  bool Pause(BusTime deadline) override { return core_.bus.Pause(deadline); }
  bool failed() const override { return core_.registers.failed(); }
  bool wants_notes() const override { return wants_notes_; }
  void Note(const WorkNote& note) override {
    if (!core_.registers.bus_gone()) {
      core_.bus.Note(note);
    }
  }

 private:
  DeviceCore& core_;
  const std::uint32_t offset_;
  const bool wants_notes_;
};

template <typename Record>
std::vector<std::uint32_t> IndicesOf(DeviceCore& core, IndexTable<Record>& table,
                                     std::uint32_t owner) {
  const std::lock_guard lock(core.mutex);
  std::vector<std::uint32_t> indices;
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    if (table[index].owner == owner) {
      indices.push_back(index);
    }
  }
  return indices;
}

}  // namespace

Result<std::shared_ptr<LocalControlPlane>> LocalControlPlane::Create(
    std::shared_ptr<DeviceCore> core, std::shared_ptr<LocalDevice> device,
    std::shared_ptr<OwnerMemory> memory) {
  std::unique_lock lock(core->mutex);
  SKERRY_RETURN_IF_ERROR(core->registers.CheckAlive());
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index, core->owners.Take(0));
  const std::uint32_t page = index + 1;
  core->owners[index] = {.owner = page, .process_id = device ? getpid() : 0};
  lock.unlock();
  if (!memory) {
    memory = std::shared_ptr<OwnerMemory>(core, &core->process);
  }
  return std::make_shared<LocalControlPlane>(std::move(core), std::move(device), std::move(memory),
                                             page);
}

LocalControlPlane::LocalControlPlane(std::shared_ptr<DeviceCore> core,
                                     std::shared_ptr<LocalDevice> device,
                                     std::shared_ptr<OwnerMemory> memory, std::uint32_t page)
    : core_(std::move(core)),
      device_(std::move(device)),
      memory_(std::move(memory)),
      page_(page),
      doorbells_(std::make_unique<BusDoorbells>(*core_, page, device_ != nullptr)),
      nic_(std::make_unique<LocalNicPlane>(*core_, *this, page)) {}

// Each object goes before those that it needs. A call on another kind of object does nothing.
LocalControlPlane::~LocalControlPlane() {
  nic_.reset();
  for (const std::uint32_t index : IndicesOf(*core_, core_->qps, page_)) {
    (void)DestroyQp(index);
    FreeQpSlot(index);
  }
  for (const std::uint32_t index : IndicesOf(*core_, core_->qps, page_)) {
    (void)DestroySrq(index);
  }
  for (const std::uint32_t index : IndicesOf(*core_, core_->cqs, page_)) {
    (void)DestroyCq(index);
  }
  for (const std::uint32_t index : IndicesOf(*core_, core_->keys, page_)) {
    (void)DestroyWindow(KeyAt(index));
  }
  for (const std::uint32_t index : IndicesOf(*core_, core_->keys, page_)) {
    (void)DestroyKey(KeyAt(index), IfBound::kUnbindAll);
  }
  for (const std::uint32_t index : IndicesOf(*core_, core_->domains, page_)) {
    DestroyDomain(index);
  }
  const std::lock_guard lock(core_->mutex);
  core_->owners.Give(page_ - 1);
}

std::uint32_t LocalControlPlane::KeyAt(std::uint32_t index) {
  const std::lock_guard lock(core_->mutex);
  return core_->keys[index].config.key();
}

OwnerRecord& LocalControlPlane::owner() { return core_->owners[page_ - 1]; }

void LocalControlPlane::SetProcessId(std::int32_t process_id) {
  const std::lock_guard lock(core_->mutex);
  owner().process_id = process_id;
}

const DeviceInfo& LocalControlPlane::info() const { return core_->info; }

Doorbells LocalControlPlane::doorbells() const { return Doorbells(*doorbells_); }

CongestionPlane& LocalControlPlane::congestion() { return *core_->congestion; }

Psn LocalControlPlane::NextPsn() { return core_->NextPsn(); }

Result<std::shared_ptr<cm::Connections>> LocalControlPlane::OpenConnections() {
  SKERRY_ASSIGN_OR_RETURN(auto connections, cm::LocalConnections::Open(device_));
  return connections;
}

Result<std::vector<std::uint64_t>> LocalControlPlane::ReadConnectionCounters() {
  return device_ ? device_->ConnectionCounters() : std::vector<std::uint64_t>();
}

Result<std::uint32_t> LocalControlPlane::CreateDomain() {
  const std::lock_guard lock(core_->mutex);
  SKERRY_RETURN_IF_ERROR(core_->registers.CheckAlive());
  return core_->domains.Take(page_);
}

void LocalControlPlane::DestroyDomain(std::uint32_t domain) {
  const std::lock_guard lock(core_->mutex);
  // One that is in use stays this owner's, or its next owner would reach this one's memory.
  if (const auto record = core_->domains.Find(domain, page_);
      record.ok() && (*record)->users == 0) {
    core_->domains.Give(domain);
  }
}

bool LocalControlPlane::HasEvent() {
  const std::lock_guard lock(core_->mutex);
  return !owner().events.empty() || (core_->registers.failed() && !owner().told_of_failure);
}

std::optional<Event> LocalControlPlane::TakeEvent() {
  const std::lock_guard lock(core_->mutex);
  if (owner().events.empty() && core_->registers.failed() &&
      !std::exchange(owner().told_of_failure, true)) {
    return Event{.kind = EventKind::kDeviceFatal};
  }
  return owner().events.Take();
}

template <typename Done>
Result<void> LocalControlPlane::ServeUntil(std::chrono::nanoseconds timeout, Done done) {
  if (!device_) {
    return Error(ErrorCode::kUnsupported, "address resolution cannot wait for itself");
  }
  return device_->ServeUntil(timeout, done);
}

Result<std::optional<Event>> LocalControlPlane::WaitForEvent(std::chrono::nanoseconds timeout) {
  std::optional<Event> event = TakeEvent();
  if (event) {
    return event;
  }
  const Result<void> served =
      ServeUntil(timeout, [&] { return (event = TakeEvent()).has_value(); });
  if (!served.ok() && !(event = TakeEvent())) {
    return served.error();
  }
  return event;
}

Result<MacAddress> LocalControlPlane::Resolve(const IpAddress& peer, std::uint32_t local_address,
                                              std::chrono::nanoseconds timeout) {
  Result<std::optional<MacAddress>> found = std::nullopt;
  SKERRY_RETURN_IF_ERROR(ServeUntil(timeout, [&] {
    found = device_->Lookup(peer, local_address);
    return !found.ok() || found->has_value();
  }));
  SKERRY_ASSIGN_OR_RETURN(const std::optional<MacAddress> mac, found);
  if (!mac) {
    return Error(ErrorCode::kTimeout, "nobody has answered for " + peer.ToString() + " yet");
  }
  return *mac;
}

Result<void> LocalControlPlane::AnswerNeighbours(std::chrono::nanoseconds duration) {
  return ServeUntil(duration, [] { return false; });
}

Result<std::uint64_t> LocalControlPlane::ReadCounter(abi::Counter counter) {
  const std::lock_guard lock(core_->mutex);
  return core_->ReadCounter(counter);
}

Result<bool> LocalControlPlane::LinkIsUp() {
  const std::lock_guard lock(core_->mutex);
  SKERRY_RETURN_IF_ERROR(core_->registers.CheckAlive());
  return core_->bus.LinkIsUp();
}

Result<std::chrono::nanoseconds> LocalControlPlane::ReadClock() {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t time, core_->registers.Read64(abi::kRegClock));
  return std::chrono::nanoseconds(time);
}

Result<void> LocalControlPlane::AdjustClock(std::chrono::nanoseconds step) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t now, core_->registers.Read64(abi::kRegClock));
  if (static_cast<std::int64_t>(now + static_cast<std::uint64_t>(step.count())) < 0) {
    return Error(ErrorCode::kInvalidArgument, "step would take the clock out of its range");
  }
  SKERRY_ASSIGN_OR_RETURN(std::uint64_t offset, core_->registers.Read64(abi::kRegClockOffset));
  offset += static_cast<std::uint64_t>(step.count());
  core_->bus.WriteRegister(abi::kRegClockOffset, static_cast<std::uint32_t>(offset));
  core_->bus.WriteRegister(abi::kRegClockOffset + 4, static_cast<std::uint32_t>(offset >> 32));
  // Another process rings its doorbells by itself, so the writes must have arrived.
  SKERRY_RETURN_IF_ERROR(core_->registers.Read(abi::kRegIdentity));
  return {};
}

}  // namespace skerry::internal
