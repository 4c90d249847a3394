#pragma once

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/address.h"
#include "driver/bus.h"
#include "driver/result.h"
#include "driver/types.h"

namespace skerry {

namespace internal {
class ControlPlane;
struct NicObjects;
}  // namespace internal

// How a port takes part in congestion control and flow control. A frame's priority is the top three
// bits of its DSCP, and so of ConnectionOptions::traffic_class.
struct PortOptions {
  bool ecn = true;   // Connections send frames that a switch may mark.
  bool cnps = true;  // Marked frames are answered with congestion notifications.
  // The least time between two of those for one queue pair: up to 4 ms, rounded up to 64 ns.
  std::chrono::nanoseconds cnp_interval = std::chrono::microseconds{50};
  std::uint32_t cnp_dscp = 48;
  std::uint8_t pause_obeyed = 0xFF;  // A bit for each priority that the link's other end may pause.
  std::uint8_t pause_sent = 0;       // The same for those that it pauses when its buffer fills.

  bool operator==(const PortOptions&) const = default;
};

struct DeviceOptions {
  MacAddress mac{};  // Required.
  // The port's first address, untagged. It may be left out if `addresses` has one.
  IpAddress ip{};
  // More addresses: up to 7 in all, besides the link-local one that every port has.
  std::vector<LocalAddress> addresses{};
  // What the device reports of itself. No connection may have a larger MTU.
  std::string name = "skerry";
  Mtu mtu = Mtu::k4096;
  double link_gbps = 100;
  // Whether it speaks ARP and neighbour discovery and answers ping, which takes one queue pair, one
  // completion queue and one key.
  bool address_resolution = true;
  // Starting PSNs are a function of this, the port's address and the order of calls.
  std::uint64_t seed = 0;
  // A device that takes longer over one command counts as failed from then on.
  std::chrono::nanoseconds command_timeout = std::chrono::milliseconds{50};
  PortOptions port{};
  // What governs new connections: "dcqcn", "none", or what CongestionControl::Load takes.
  std::string congestion_control = "dcqcn";
  bool probes = true;  // Whether connections offer to answer round-trip probes.
};

struct DeviceListing {
  std::string name;
  MacAddress mac;
  IpAddress ip;
};

struct DeviceLimits {
  std::uint32_t queue_pairs = 0;  // Shared receive queues count as such.
  std::uint32_t completion_queues = 0;
  std::uint32_t memory_regions = 0;  // Windows count as such.
  std::uint32_t protection_domains = 0;
  std::uint32_t completion_queue_depth = 0;
  std::uint32_t send_depth = 0;     // With the largest requests. Smaller ones allow more.
  std::uint32_t receive_depth = 0;  // Also of a shared receive queue.
  std::uint32_t send_sges = 0;
  std::uint32_t receive_sges = 0;
  std::uint32_t inline_bytes = 0;
  std::uint32_t datagram_send_sges = 0;
  std::uint32_t datagram_inline_bytes = 0;
  std::uint32_t local_addresses = 0;
  std::uint32_t reads = 0;  // READs and atomics outstanding on one queue pair, each way.
  std::uint64_t message_bytes = 0;
  std::uint32_t group_members = 0;  // Attachments of a queue pair to a multicast group, in all.
};

enum class EventKind {
  kCompletion,        // An armed completion queue has a completion.
  kCqOverrun,         // A completion queue was full or could not be written. It takes no more.
  kQpFatal,           // A queue pair failed for a local cause that no completion reports.
  kQpInvalidRequest,  // A queue pair failed on a request that broke the protocol.
  kQpAccessError,     // A queue pair failed on a request that its key does not allow.
  kQpEstablished,     // A connection took its first request while in kReadyToReceive.
  kQpDrained,         // A queue pair in kDraining has completed every send that it had begun.
  kQpLastReceive,     // A queue pair in kError takes no more from its shared receive queue.
  kSrqLimit,          // A shared receive queue has fewer receives left than its limit.
  kDeviceFatal,       // The device, or its daemon, is gone. It comes once, and has no source.
};

struct Event {
  EventKind kind{};
  ObjectId source{};  // The id() of the queue or queue pair.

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

  // Opens a device of a running daemon, such as "skerry0", or takes a PCI card for this process
  // alone, such as "vfio:0000:03:00.0,ip=10.0.0.1/24". Fails with kNotFound if there is none, and
  // with kBusy if another process has the card.
  static Result<Device> Open(std::string_view name);
  // The daemon's devices. Empty if no daemon runs.
  static Result<std::vector<DeviceListing>> List();

  // For the driver's own parts.
  explicit Device(std::shared_ptr<internal::ControlPlane> control);

  Device(Device&&) noexcept;
  Device& operator=(Device&&) noexcept;
  ~Device();

  const MacAddress& mac() const { return mac_; }
  // The first address that it was given.
  const IpAddress& ip() const { return ip_; }
  // The GID table: the link-local address, then those of IPv4, then the others. A `local_address`
  // is an index into it.
  const std::vector<LocalAddress>& addresses() const { return addresses_; }
  const std::string& name() const { return name_; }
  Mtu mtu() const { return mtu_; }
  double link_gbps() const { return link_gbps_; }
  const DeviceLimits& limits() const { return limits_; }

  // Whether the device is known to have failed. Cheap enough for a polling loop.
  bool failed() const;
  // Whether a daemon has to pass each doorbell on. A loop that polls should then leave it some of
  // the processor's time.
  bool doorbells_relayed() const;

  // Whether the port has a link now. Frames to its own address need none.
  Result<bool> LinkIsUp() const;

  // The local address that fits a peer: the one whose subnet holds it, or else one of its IP
  // version, with a gateway if possible. Fails with kInvalidArgument if the port has none of that
  // version.
  Result<std::uint32_t> LocalAddressFor(const IpAddress& peer) const;

  // The MAC address of the next hop towards `peer`, by ARP or neighbour discovery. Fails with
  // kNotFound if nobody answers, and with kTimeout if `timeout` passes first: then the question
  // stays open, and a later call may find its answer.
  Result<MacAddress> Resolve(const IpAddress& peer, std::optional<std::uint32_t> local_address = {},
                             std::chrono::nanoseconds timeout = std::chrono::seconds{5});

  // Answers ARP, neighbour discovery and ping for `duration`, and at least what is waiting. Resolve
  // and WaitForEvent do so too. A device that was opened by name needs none of them.
  Result<void> AnswerNeighbours(std::chrono::nanoseconds duration = {});

  // The clock that stamps completions and ends waits. It starts at zero.
  Result<std::chrono::nanoseconds> ReadClock() const;
  // These move it for every user of the device; its timers and rates do not notice. AdjustClock is
  // exact. SetClock makes `time` that of the moment at which it reads the clock.
  Result<void> AdjustClock(std::chrono::nanoseconds step);
  Result<void> SetClock(std::chrono::nanoseconds time);

  // Counters start at zero on power-up. An unknown name fails with kNotFound.
  Result<std::uint64_t> ReadCounter(std::string_view name) const;
  // Reads one after the other, so a busy NIC moves on in between.
  Result<std::vector<Counter>> ReadCounters() const;

  // Takes the next event, sleeping on the interrupt for up to `timeout`; empty if none came. Events
  // of an object that has since been destroyed, released or reset are dropped.
  Result<std::optional<Event>> WaitForEvent(std::chrono::nanoseconds timeout);
  Result<std::optional<Event>> PollEvent() { return WaitForEvent({}); }
  // A daemon's device has a file descriptor that is readable while an event waits. Do not read or
  // close it.
  std::optional<int> event_fd() const;

 private:
  friend class AddressHandle;
  friend class CompletionQueue;
  friend class CongestionControl;
  friend class ProtectionDomain;
  friend struct internal::NicObjects;
  friend class Status;

  std::shared_ptr<internal::ControlPlane> control_;  // Null once moved from.
  MacAddress mac_;
  IpAddress ip_;
  std::vector<LocalAddress> addresses_;
  std::string name_;
  Mtu mtu_;
  double link_gbps_;
  DeviceLimits limits_;
};

const char* ToString(EventKind kind);
std::ostream& operator<<(std::ostream& out, EventKind kind);
std::ostream& operator<<(std::ostream& out, const Event& event);

}  // namespace skerry
