#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "driver/completion_queue.h"
#include "driver/endpoint.h"
#include "driver/exported_queues.h"
#include "driver/memory.h"
#include "driver/result.h"
#include "driver/types.h"
#include "driver/work.h"

namespace skerry {

class SharedReceiveQueue;

namespace internal {
class QueuePairCore;
class SlotPool;
struct NicObjects;
}  // namespace internal

// What is fixed when a queue pair is created. DeviceLimits has the largest values.
struct QueuePairOptions {
  Service service = Service::kReliable;
  // Where its receives come from, if not from a queue of its own. Read during creation only; the
  // queue pair then keeps that queue alive, and ignores `receive_depth` and `max_receive_sges`.
  SharedReceiveQueue* shared_receives = nullptr;
  std::uint32_t send_depth = 128;  // Requests that may be outstanding, whatever their size.
  std::uint32_t receive_depth = 128;
  std::uint32_t max_send_sges = 4;
  std::uint32_t max_receive_sges = 1;  // Each one costs the engine a cycle for every receive.
  std::uint32_t max_inline_bytes = 64;
  std::uint32_t max_reads_in = 128;  // The most that ConnectionOptions::max_reads_in may be.
  // The first PSN to send. By default, each life of a queue pair gets another.
  std::optional<Psn> first_psn{};
  // For tests: where the rings' 16-bit counters start.
  std::uint32_t first_index = 0;
  // For latency: a request that is posted alone and takes one unit (up to two entries, or 32 inline
  // bytes) is also written through the doorbell page. That costs 17 more writes, and saves a read.
  bool push_descriptors = false;
};

// How a connection behaves. Codes and ranges are those of verbs. A queue pair of Service::kDatagram
// uses only `mtu`, up to the port's, `pkey`, `qkey` and `rate`. One of Service::kRaw uses `mtu` as
// its longest frame, `rate`, and `traffic_class` for the priority in which it is paused.
struct ConnectionOptions {
  Mtu mtu = Mtu::k4096;              // The same at both ends.
  std::uint32_t timeout = 14;        // Resends after 4.096 µs times 2 to this power; 0 is never.
  std::uint32_t retry_count = 7;     // Resends without progress, up to 7.
  std::uint32_t rnr_retry = 7;       // The same when the peer has no receive; 7 is endless.
  std::uint32_t min_rnr_timer = 12;  // How long the peer waits then: 1 is 10 µs, 12 is 640 µs.
  std::uint32_t max_reads_out = 16;  // At most the peer's max_reads_in.
  std::uint32_t max_reads_in = 16;   // READs and atomics that the peer may keep outstanding.
  bool remote_write = true;          // The peer may WRITE where a region allows it too.
  bool remote_read = true;           // The same for READ.
  bool remote_atomic = true;         // The same for atomics.
  // The entry of Device::addresses to send from; by default, Device::LocalAddressFor the peer.
  std::optional<std::uint32_t> local_address{};
  std::uint32_t traffic_class = 0;  // The IP type-of-service byte.
  std::uint32_t hop_limit = 64;     // The IP time to live.
  std::uint32_t flow_label = 0;     // 20 bits, for IPv6.
  std::uint32_t vlan_priority = 0;  // Up to 7, if the local address has a VLAN.
  std::uint32_t pkey = 0xFFFF;      // The partition key.
  std::uint32_t qkey = 0;           // What a datagram must carry to be received.
  std::uint32_t first_msn = 0;      // For tests: where the 24-bit message count starts.
  std::uint32_t rate = 0;           // The most that it sends, out of kFullRate. 0 is no limit.
  // These overrule what the two endpoints agree on. An empty slot runs the built-in algorithm, and
  // kNoSlot none. Set `probes` only if the peer does too.
  std::optional<std::uint32_t> congestion_slot{};
  std::optional<bool> probes{};

  bool operator==(const ConnectionOptions&) const = default;
};

// What Modify sets. The peer, `local_address`, the MTU, `max_reads_in`, `first_msn`,
// `congestion_slot` and `probes` are fixed from kReadyToReceive on, and `send_psn` from
// kReadyToSend on.
struct QueuePairAttributes {
  Endpoint peer{};
  Psn send_psn{};
  ConnectionOptions connection{};

  bool operator==(const QueuePairAttributes&) const = default;
};

// Which frames a raw queue pair receives: those that match all that is given. RoCEv2 is never
// steered, and the driver keeps getting ARP and ICMP.
struct SteeringRule {
  std::optional<MacAddress> mac{};  // The destination. By default, the port's and every group's.
  std::optional<std::uint16_t> ethertype{};  // Behind the VLAN tag, if there is one.
  std::optional<std::uint16_t> udp_port{};   // The destination, over IPv4 or IPv6.
  // A frame goes by one rule: that of the lowest priority, and among equals one with a UDP port,
  // then one with an EtherType, then one with a MAC address.
  std::uint16_t priority = 0;

  bool operator==(const SteeringRule&) const = default;
};

// A send queue and a receive queue. Destruction waits for DMA in flight, and drops
// outstanding work and completions that have not been polled.
//
// One thread at a time may post sends, one may post receives, and one may make the other calls; a
// move to kReset and Close need the queue pair to themselves. Posting does not allocate, lock or
// read a register.
class QueuePair {
 public:
  // It starts in kReset. Fails with kTableFull when the device has no more.
  static Result<QueuePair> Create(ProtectionDomain& domain, CompletionQueue& send_completions,
                                  CompletionQueue& receive_completions,
                                  const QueuePairOptions& options = {});
  static Result<QueuePair> Create(ProtectionDomain& domain, CompletionQueue& completions,
                                  const QueuePairOptions& options = {}) {
    return Create(domain, completions, completions, options);
  }

  QueuePair(QueuePair&&) noexcept;
  QueuePair& operator=(QueuePair&&) noexcept;
  ~QueuePair();

  // Does now what destruction does, and reports how it went. A second call fails with kNotFound.
  Result<void> Close();

  // Both are 0 once it is closed or moved from.
  ObjectId id() const;
  QpNumber number() const;
  const QueuePairOptions& options() const;
  const QueuePairAttributes& attributes() const;
  // Of a connection: the slot if both endpoints propose it, or else the built-in one, and probes if
  // both take them. An end that proposes kNoSlot keeps it.
  CongestionTerms congestion() const;

  // This end, for the peer to connect to; with a region, that is on offer in it.
  Endpoint endpoint() const;
  Endpoint endpoint(const MemoryRegion& offered) const;
  // The same at another entry of Device::addresses. Fails with kInvalidArgument if there is none.
  Result<Endpoint> EndpointAt(std::uint32_t local_address) const;

  // Goes from kReset or kInit all the way to kReadyToSend. A refused argument changes nothing.
  Result<void> Connect(const Endpoint& remote, const ConnectionOptions& options = {});
  // The same, where `local` is this queue pair's endpoint at any local address, perhaps with
  // another PSN.
  Result<void> Connect(const Endpoint& local, const Endpoint& remote,
                       const ConnectionOptions& options = {});

  // The same for Service::kDatagram and kRaw, which have no peer.
  Result<void> Activate(const ConnectionOptions& options = {});

  // One step of the state machine: on to the next state, between kReadyToSend and kDraining,
  // staying in either or in kInit, to kReset, or to kError from anywhere but kReset. Any other
  // fails with kWrongState. kReset drops outstanding work, completions that have not been polled,
  // and the attributes.
  Result<void> Modify(QpState state, const QueuePairAttributes& attributes);
  Result<void> Modify(QpState state) { return Modify(state, attributes()); }

  // Asks the device, which moves a queue pair to kError by itself.
  Result<QpState> QueryState() const;

  // A datagram queue pair receives what is sent to the multicast groups that it is attached to,
  // its own datagrams too. Attaching twice changes nothing, and destruction detaches. Attach fails
  // with kTableFull when the device has no more room, and Detach with kNotFound if it is not a
  // member.
  Result<void> Attach(const IpAddress& group);
  Result<void> Detach(const IpAddress& group);

  // A raw queue pair receives what its rules steer to it, and destruction removes them. Steer fails
  // with kBusy if any queue pair has the same rule, and with kTableFull when the device has no more
  // room. Unsteer fails with kNotFound if this one has no such rule.
  Result<void> Steer(const SteeringRule& rule);
  Result<void> Unsteer(const SteeringRule& rule);

  // Hands the send ring over, once, while no send is outstanding. PostSend and a move to kReset are
  // refused from then on. A placement takes send_ring_bytes(), and only a queue pair in kReset.
  Result<ExportedSendQueue> ExportSends(const Placement& placement = {});
  std::size_t send_ring_bytes() const;

  // Posts a chain in order, with one doorbell.
  PostResult PostSend(std::span<const SendRequest> chain);
  PostResult PostSend(const SendRequest& request) { return PostSend({&request, 1}); }
  PostResult PostReceive(std::span<const ReceiveRequest> chain);
  PostResult PostReceive(const ReceiveRequest& request) { return PostReceive({&request, 1}); }

  // A signalled inline SEND. The peer needs a receive of ParameterMessage::kBytes.
  PostResult PostParameters(const ParameterMessage& message, std::uint64_t id = 0) {
    return PostSend({.id = id, .opcode = Opcode::kSend, .inline_data = message.bytes()});
  }

  // How many more requests each queue takes now.
  std::uint32_t send_room() const;
  std::uint32_t receive_room() const;

 private:
  friend class QueuePairPool;
  friend class RawReceiveQueue;
  friend struct internal::NicObjects;
  friend Result<void> Connect(QueuePair& one, QueuePair& other, const ConnectionOptions& options);

  explicit QueuePair(std::unique_ptr<internal::QueuePairCore> core);

  static Result<QueuePair> Start(const std::shared_ptr<internal::SlotPool>& slots,
                                 CompletionQueue& send_completions,
                                 CompletionQueue& receive_completions);

  std::unique_ptr<internal::QueuePairCore> core_;  // Null once closed or moved from.
};

// Connects two queue pairs of this process, on one NIC or two. `local_address`, if given, is that
// of both ends. A refusal changes neither.
Result<void> Connect(QueuePair& one, QueuePair& other, const ConnectionOptions& options = {});

}  // namespace skerry
