#pragma once

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "driver/address.h"
#include "driver/bus.h"
#include "driver/result.h"
#include "driver/types.h"

namespace skerry {

namespace internal {
class ControlPlane;
}

struct DeviceOptions {
  // The port's addresses. Both are required.
  MacAddress mac{};
  IpAddress ip{};
  // Starting PSNs are a function of this, the port's address and the order of calls.
  std::uint64_t seed = 0;
  // A device that takes longer over one command counts as failed from then on.
  std::chrono::nanoseconds command_timeout = std::chrono::milliseconds{50};
};

struct DeviceLimits {
  std::uint32_t queue_pairs = 0;
  std::uint32_t completion_queues = 0;
  std::uint32_t memory_regions = 0;
  std::uint32_t protection_domains = 0;
  std::uint32_t completion_queue_depth = 0;
  std::uint32_t send_depth = 0;  // With the largest requests. Smaller ones allow more.
  std::uint32_t receive_depth = 0;
  std::uint32_t send_sges = 0;
  std::uint32_t receive_sges = 0;
  std::uint32_t inline_bytes = 0;
  std::uint32_t reads = 0;  // Outstanding on one queue pair, each way.
  std::uint64_t message_bytes = 0;
};

enum class EventKind {
  kCompletion,        // An armed completion queue has a completion.
  kCqOverrun,         // A completion queue was full or could not be written. It takes no more.
  kQpFatal,           // A queue pair failed for a local cause that no completion reports.
  kQpInvalidRequest,  // A queue pair failed on a request that broke the protocol.
  kQpAccessError,     // A queue pair failed on a request that its key does not allow.
};

struct Event {
  EventKind kind{};
  ObjectId source{};  // The id() of the completion queue or queue pair.

  bool operator==(const Event&) const = default;
};

struct Counter {
  std::string_view name;  // Valid for the life of the process.
  std::uint64_t value = 0;
};

// One NIC. Every call is thread-safe.
//
// Each object of the driver keeps alive what it was made from, so they may be destroyed in any
// order. The bus must outlive every call on them but their destruction. Once a device has stopped
// answering, control calls fail at once with kDeviceFailure.
class Device {
 public:
  // Open each NIC once: nothing stops a second Device, and the two would clash. Fails with
  // kDeviceFailure if `bus` is not a Skerry NIC's or does not answer, and with kUnsupported if it
  // speaks another version of the interface.
  static Result<Device> Open(Bus& bus, const DeviceOptions& options);

  Device(Device&&) noexcept;
  Device& operator=(Device&&) noexcept;
  ~Device();

  const MacAddress& mac() const { return mac_; }
  const IpAddress& ip() const { return ip_; }
  const DeviceLimits& limits() const { return limits_; }

  // The clock that stamps completions.
  Result<std::chrono::nanoseconds> ReadClock() const;

  // Counters start at zero on power-up. An unknown name fails with kNotFound.
  Result<std::uint64_t> ReadCounter(std::string_view name) const;
  // Reads one after the other, so a busy NIC moves on in between.
  Result<std::vector<Counter>> ReadCounters() const;

  // Takes the next event, sleeping on the interrupt for up to `timeout`; empty if none came. Events
  // of an object that has since been destroyed, released or reset are dropped.
  Result<std::optional<Event>> WaitForEvent(std::chrono::nanoseconds timeout);
  Result<std::optional<Event>> PollEvent() { return WaitForEvent({}); }

 private:
  friend class CompletionQueue;
  friend class ProtectionDomain;

  explicit Device(std::shared_ptr<internal::ControlPlane> control);

  std::shared_ptr<internal::ControlPlane> control_;  // Null once moved from.
  MacAddress mac_;
  IpAddress ip_;
  DeviceLimits limits_;
};

const char* ToString(EventKind kind);
std::ostream& operator<<(std::ostream& out, EventKind kind);
std::ostream& operator<<(std::ostream& out, const Event& event);

}  // namespace skerry
