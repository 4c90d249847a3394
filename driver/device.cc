#include "driver/device.h"

#include <ostream>
#include <string>
#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/local_control_plane.h"
#include "hw/abi/abi.h"

namespace skerry {

Result<Device> Device::Open(Bus& bus, const DeviceOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(auto control, internal::LocalControlPlane::Open(bus, options));
  return Device(std::move(control));
}

Device::Device(std::shared_ptr<internal::ControlPlane> control)
    : control_(std::move(control)),
      mac_(control_->info().mac),
      ip_(control_->info().ip),
      limits_(control_->info().limits) {}

Device::Device(Device&&) noexcept = default;
Device& Device::operator=(Device&&) noexcept = default;
Device::~Device() = default;

Result<std::chrono::nanoseconds> Device::ReadClock() const {
  return control_ ? control_->ReadClock() : internal::Gone("device");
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
  return Error(ErrorCode::kNotFound, "there is no counter named \"" + std::string(name) + "\"");
}

Result<std::vector<Counter>> Device::ReadCounters() const {
  std::vector<Counter> counters;
  for (const char* name : abi::kCounterNames) {
    SKERRY_ASSIGN_OR_RETURN(const std::uint64_t value, ReadCounter(name));
    counters.push_back({name, value});
  }
  return counters;
}

Result<std::optional<Event>> Device::WaitForEvent(std::chrono::nanoseconds timeout) {
  return control_ ? control_->WaitForEvent(timeout) : internal::Gone("device");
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
  }
  return "unknown event";
}

std::ostream& operator<<(std::ostream& out, EventKind kind) { return out << ToString(kind); }

std::ostream& operator<<(std::ostream& out, const Event& event) {
  return out << event.kind << " on " << event.source;
}

}  // namespace skerry
