#include "driver/device.h"

#include <ostream>
#include <string>
#include <utility>

#include "driver/cm/counters.h"
#include "driver/internal/common.h"
#include "driver/internal/local_control_plane.h"
#include "driver/internal/paths.h"
#include "hw/abi/abi.h"

namespace skerry {
namespace {

Result<std::vector<Counter>> ConnectionCounters(internal::ControlPlane& control) {
  SKERRY_ASSIGN_OR_RETURN(const auto values, control.ReadConnectionCounters());
  std::vector<Counter> counters;
  for (std::size_t i = 0; i < values.size() && i < cm::Counters::kNames.size(); ++i) {
    counters.push_back({cm::Counters::kNames[i], values[i]});
  }
  return counters;
}

}  // namespace

Result<Device> Device::Open(Bus& bus, const DeviceOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const auto device, internal::LocalDevice::Open(bus, options));
  SKERRY_ASSIGN_OR_RETURN(auto control, device->AddOwner());
  return Device(std::move(control));
}

Device::Device(std::shared_ptr<internal::ControlPlane> control)
    : control_(std::move(control)),
      mac_(control_->info().mac),
      ip_(control_->info().ip),
      addresses_(control_->info().addresses),
      name_(control_->info().name),
      mtu_(control_->info().mtu),
      link_gbps_(control_->info().link_gbps),
      limits_(control_->info().limits) {}

Device::Device(Device&&) noexcept = default;
Device& Device::operator=(Device&&) noexcept = default;
Device::~Device() = default;

bool Device::failed() const { return !control_ || control_->doorbells().failed(); }

bool Device::doorbells_relayed() const { return control_ && control_->doorbells().relayed(); }

Result<bool> Device::LinkIsUp() const {
  return control_ ? control_->LinkIsUp() : internal::Gone("device");
}

Result<std::uint32_t> Device::LocalAddressFor(const IpAddress& peer) const {
  return internal::ChooseLocalAddress(addresses_, peer, std::nullopt);
}

Result<MacAddress> Device::Resolve(const IpAddress& peer,
                                   std::optional<std::uint32_t> local_address,
                                   std::chrono::nanoseconds timeout) {
  if (!control_) {
    return internal::Gone("device");
  }
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index,
                          internal::ChooseLocalAddress(addresses_, peer, local_address));
  return control_->Resolve(peer, index, timeout);
}

Result<void> Device::AnswerNeighbours(std::chrono::nanoseconds duration) {
  return control_ ? control_->AnswerNeighbours(duration) : internal::Gone("device");
}

Result<std::chrono::nanoseconds> Device::ReadClock() const {
  return control_ ? control_->ReadClock() : internal::Gone("device");
}

Result<void> Device::AdjustClock(std::chrono::nanoseconds step) {
  return control_ ? control_->AdjustClock(step) : internal::Gone("device");
}

Result<void> Device::SetClock(std::chrono::nanoseconds time) {
  if (time.count() < 0) {
    return Error(ErrorCode::kInvalidArgument, "time is negative");
  }
  SKERRY_ASSIGN_OR_RETURN(const auto now, ReadClock());
  return AdjustClock(time - now);
}

Result<std::uint64_t> Device::ReadCounter(std::string_view name) const {
  if (!control_) {
    return internal::Gone("device");
  }
  for (std::uint32_t counter = 0; counter < abi::kNumCounters; ++counter) {
    if (name == abi::kCounterNames[counter]) {
      return control_->ReadCounter(static_cast<abi::Counter>(counter));
    }
  }
  SKERRY_ASSIGN_OR_RETURN(const std::vector<Counter> more, ConnectionCounters(*control_));
  for (const Counter& counter : more) {
    if (name == counter.name) {
      return counter.value;
    }
  }
  return Error(ErrorCode::kNotFound, "there is no counter named \"" + std::string(name) + "\"");
}

Result<std::vector<Counter>> Device::ReadCounters() const {
  std::vector<Counter> counters;
  for (const char* name : abi::kCounterNames) {
    SKERRY_ASSIGN_OR_RETURN(const std::uint64_t value, ReadCounter(name));
    counters.push_back({name, value});
  }
  SKERRY_ASSIGN_OR_RETURN(const std::vector<Counter> more, ConnectionCounters(*control_));
  counters.insert(counters.end(), more.begin(), more.end());
  return counters;
}

Result<std::optional<Event>> Device::WaitForEvent(std::chrono::nanoseconds timeout) {
  return control_ ? control_->WaitForEvent(timeout) : internal::Gone("device");
}

std::optional<int> Device::event_fd() const {
  return control_ ? control_->event_fd() : std::nullopt;
}

const char* ToString(EventKind kind) {
  switch (kind) {
    case EventKind::kCompletion:
      return "completion";
    case EventKind::kCqOverrun:
      return "completion queue overrun";
    case EventKind::kQpFatal:
      return "fatal queue pair error";
    case EventKind::kQpInvalidRequest:
      return "invalid request";
    case EventKind::kQpAccessError:
      return "access error";
    case EventKind::kQpEstablished:
      return "connection established";
    case EventKind::kQpDrained:
      return "send queue drained";
    case EventKind::kQpLastReceive:
      return "last shared receive";
    case EventKind::kSrqLimit:
      return "shared receive queue at its limit";
    case EventKind::kDeviceFatal:
      return "device failure";
  }
  return "unknown event";
}

std::ostream& operator<<(std::ostream& out, EventKind kind) { return out << ToString(kind); }

std::ostream& operator<<(std::ostream& out, const Event& event) {
  return event.source == ObjectId{} ? out << event.kind
                                    : out << event.kind << " on " << event.source;
}

}  // namespace skerry
