#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "driver/address.h"
#include "driver/queue_pair.h"
#include "driver/result.h"
#include "driver/types.h"

// The way to a device's connection manager. It works as Linux's rdma_cm does, and its enums have
// the values of their counterparts there.
namespace skerry::cm {

// One end of a connection, a listener or a datagram service. None is 0, and none is given twice.
enum class Id : std::uint64_t {};

enum class PortSpace : std::uint16_t { kTcp = 0x0106, kUdp = 0x0111, kIb = 0x013F };

// The Q_Key of every datagram service.
inline constexpr std::uint32_t kDatagramQkey = 0x0123'4567;

// The most private data of each call. An event always brings that much, padded with zeros.
inline constexpr std::size_t kConnectDataBytes = 56;
inline constexpr std::size_t kAcceptDataBytes = 196;
inline constexpr std::size_t kRejectDataBytes = 148;
inline constexpr std::size_t kLookupDataBytes = 180;  // Connect of a datagram id.
inline constexpr std::size_t kAnswerDataBytes = 136;  // Its Accept and Reject.

// Some reasons for a rejection.
enum class Reason : std::uint16_t {
  kNoResources = 3,
  kTimeout = 4,
  kUnsupported = 5,
  kInvalidId = 6,
  kInvalidServiceId = 8,  // Nobody listens.
  kInvalidTransport = 9,
  kStaleConnection = 10,
  kInvalidGid = 12,
  kInvalidMtu = 26,
  kConsumer = 28,  // The other program said no, or went away.
  kVendorOption = 35,
};

struct SocketAddress {
  IpAddress ip{};          // 0.0.0.0 and :: are wildcards.
  std::uint16_t port = 0;  // In the host's byte order.

  bool operator==(const SocketAddress&) const = default;
};

enum class Option {
  kTypeOfService,  // Up to 255. A listener's passes to its connections, as does the next.
  kAckTimeout,     // Up to 31, as ConnectionOptions::timeout.
  kReuseAddress,   // Before Bind: ids that all have it may share a port, unless one listens.
  kOneFamily,      // Before Listen. Without it, a listener on :: takes IPv4 too.
};

// What one end tells the other. In an event the two depths are swapped, so that they are what the
// receiver would answer with.
struct Parameters {
  QpNumber qpn{};
  std::uint32_t qkey = 0;                 // Of a datagram service. In Accept, 0 is kDatagramQkey.
  std::uint32_t responder_resources = 0;  // READs and atomics in.
  std::uint32_t initiator_depth = 0;      // The same out.
  std::uint32_t retry_count = 0;          // For both ends; Accept ignores it.
  std::uint32_t rnr_retry_count = 0;      // For the other end.
  bool flow_control = false;
  bool shared_receives = false;
  std::vector<std::uint8_t> private_data{};

  bool operator==(const Parameters&) const = default;
};

// What is known so far of an id's two ends, and of the way between them.
struct Route {
  SocketAddress local{};
  SocketAddress peer{};
  std::optional<std::uint32_t> local_address{};  // Into Device::addresses. Empty for a wildcard.
  MacAddress next_hop{};
  Mtu mtu = Mtu::k4096;
  std::uint32_t traffic_class = 0;
  std::uint32_t hop_limit = 64;
  std::uint32_t flow_label = 0;
  std::uint32_t ack_timeout = 0;

  bool operator==(const Route&) const = default;
};

enum class EventKind {
  kAddressResolved = 0,
  kAddressError = 1,  // The status is -EHOSTUNREACH or -ETIMEDOUT. The id is still bound.
  kRouteResolved = 2,
  kConnectRequest = 4,   // `id` is new, and the owner's to accept or reject, and to destroy.
  kConnectResponse = 5,  // Make the queue pair ready to send, then call Establish.
  kUnreachable = 7,      // The status is -ETIMEDOUT, or a datagram service's refusal: 1 or 2.
  kRejected = 8,         // The status is a Reason.
  kEstablished = 9,      // At the end that accepted; and the answer to a datagram id's Connect.
  kDisconnected = 10,    // At both ends. The status is -ETIMEDOUT if the peer never answered.
  kTimeWaitExit = 15,
};

struct Event {
  EventKind kind{};
  Id id{};
  Id listener{};  // Of kConnectRequest.
  std::int32_t status = 0;
  Service service = Service::kReliable;  // Of `id`.
  Parameters parameters{};               // The peer's.
  Route route{};                         // What Query would have said.
};

// One owner's ids and their events. Every call is thread-safe, and only WaitForEvent waits.
// Destruction destroys the ids that are left. An id that is not this owner's is kNotFound, and a
// call out of turn is kWrongState. Queue pairs are the caller's: nothing here changes one.
class Connections {
 public:
  // Those of a running daemon's device, such as "skerry0". It takes no doorbell page.
  static Result<std::shared_ptr<Connections>> Open(std::string_view device);

  Connections() = default;
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  virtual ~Connections() = default;

  // kTcp goes with a connected service, kUdp with kDatagram, and kIb with any.
  virtual Result<Id> Create(PortSpace space, Service service) = 0;
  // Rejects or disconnects as need be, and drops the id's events. A listener takes with it the
  // requests whose events have not been taken.
  virtual Result<void> Destroy(Id id) = 0;
  virtual Result<void> SetOption(Id id, Option option, std::uint32_t value) = 0;

  // Port 0 asks for a free one; gives the port. Fails with kBusy if the address is in use, and
  // with kInvalidArgument if it is not this device's.
  virtual Result<std::uint16_t> Bind(Id id, const SocketAddress& local) = 0;
  // Binds to 0.0.0.0 if need be. `backlog` bounds the requests whose events have not been taken,
  // and 0 is the most; a request beyond it is served when it is repeated. May fail with kBusy.
  virtual Result<void> Listen(Id id, std::uint32_t backlog) = 0;

  // Binds if need be, and narrows a wildcard to the address that fits the peer; fails with
  // kInvalidArgument if none does. A wildcard or loopback peer is this device. A multicast one
  // resolves at once. Ends in kAddressResolved or kAddressError.
  virtual Result<void> ResolveAddress(Id id, const SocketAddress& peer,
                                      std::chrono::milliseconds timeout) = 0;
  // Ends in kRouteResolved.
  virtual Result<void> ResolveRoute(Id id) = 0;

  // Ends in kConnectResponse, kRejected or kUnreachable; for a datagram id, in kEstablished with
  // the service's queue pair and Q_Key, or in kUnreachable.
  virtual Result<void> Connect(Id id, const Parameters& parameters) = 0;
  // The answer to kConnectResponse. No event follows.
  virtual Result<void> Establish(Id id) = 0;
  // Ends in kEstablished, kRejected or kUnreachable; for a datagram id, no event follows.
  virtual Result<void> Accept(Id id, const Parameters& parameters) = 0;
  // Answers kConnectRequest or kConnectResponse.
  virtual Result<void> Reject(Id id, Reason reason, const std::vector<std::uint8_t>& data) = 0;
  // Says that the accepted queue pair has had traffic, which is as good as the peer's word. Fails
  // with kBusy if the connection is established already.
  virtual Result<void> Notify(Id id) = 0;
  // Both ends call it, the second after its kDisconnected. A repeated call does nothing.
  virtual Result<void> Disconnect(Id id) = 0;

  virtual Result<Route> Query(Id id) = 0;
  // For QueuePair::Modify to kInit, kReadyToReceive or kReadyToSend. The last two need the peer's
  // request or response, unless it is a datagram id. Until Accept, the depths are those asked for.
  virtual Result<QueuePairAttributes> QpAttributes(Id id, QpState state) = 0;

  // Empty if none came within `timeout`. Fails with kDeviceFailure once the daemon is gone.
  virtual Result<std::optional<Event>> WaitForEvent(std::chrono::nanoseconds timeout) = 0;
  // With a daemon: readable while an event waits, and once the daemon is gone; now and then also
  // for an event that has been dropped. Do not read or close it.
  virtual std::optional<int> event_fd() const = 0;
};

const char* ToString(EventKind kind);
std::ostream& operator<<(std::ostream& out, EventKind kind);

}  // namespace skerry::cm
