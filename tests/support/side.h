#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "driver/skerry.h"
#include "tests/support/nic.h"
#include "tests/support/packet.h"

namespace skerry::cosim {

inline constexpr std::uint32_t kQkey = 0x1A2B'3C4D;

// The fields mean what they do in QueuePairOptions and ConnectionOptions.
struct SideOptions {
  Service service = Service::kReliable;
  SharedReceiveQueue* shared_receives = nullptr;
  std::uint32_t local_address = 1;  // The first that the NIC was given.
  Mtu mtu = Mtu::k1024;
  std::optional<Psn> first_psn{};
  std::uint32_t timeout = 5;  // 131 µs.
  std::uint32_t retry_count = 7;
  std::uint32_t rnr_retry = 7;
  std::uint32_t min_rnr_timer = 1;  // 10 µs.
  std::uint32_t max_reads_out = 16;
  std::uint32_t max_reads_in = 16;
  bool remote_write = true;
  bool remote_read = true;
  bool remote_atomic = true;
  std::uint32_t traffic_class = 0;
  std::uint32_t hop_limit = 64;
  std::uint32_t flow_label = 0;
  std::uint32_t vlan_priority = 0;
  std::uint32_t qkey = kQkey;
  std::uint32_t first_msn = 0;
  std::uint32_t first_index = 0;
  std::uint32_t depth = 256;  // Of the send queue and of the receive queue.
  std::uint32_t receive_sges = 1;
  CompletionQueueOptions cq{};
  std::size_t memory_bytes = 256 << 10;  // Of memory() and of the outbox.
  bool push_descriptors = false;
};

// One end of a connection: a QP, a completion queue for both of its queues, poisoned memory for
// data to land in, and an outbox for data to come from. A refused call throws, and so ends the
// test; go through qp() to see a refusal.
class Side {
 public:
  // The QP starts in kReset.
  Side(Nic& nic, const SideOptions& options);

  Endpoint endpoint() const;
  // Datagrams go to this peer unless they name another, and carry this side's own Q_Key.
  void ConnectTo(const Endpoint& peer);
  // What ConnectTo gives the QP, for a test that takes the steps itself.
  QueuePairAttributes AttributesFor(const Endpoint& peer);

  Nic& nic() const { return *nic_; }
  const SideOptions& options() const { return options_; }
  QueuePair& qp() { return qp_; }
  CompletionQueue& cq() { return cq_; }
  MemoryRegion& region() { return region_; }
  MemoryRegion& outbox() { return outbox_; }
  const Endpoint& peer() const { return peer_; }
  const LocalAddress& local_address() const;
  WireService wire_service() const;
  // Of datagrams to the peer, and empty for a connection. It lasts until this side moves.
  Destination destination() const;
  QpState QueryState() const;

  std::span<std::byte> memory() const { return region_.bytes(); }
  RemoteAddress remote_buffer(std::size_t offset = 0) const { return region_.remote().At(offset); }
  // The PSN that is `steps` past the first that this side sends.
  Psn psn(std::int64_t steps = 0) const { return first_psn_ + steps; }

  // Copy a message to the outbox, for this side to send or for the peer to READ.
  Sge Stage(std::span<const std::byte> message);
  RemoteAddress Offer(std::span<const std::byte> message);
  // Room in memory() or in the outbox, with kGuardBytes free on either side, that starts at a
  // random place in a 64-byte line or at the given one. Room is reused once the region is used up.
  static constexpr std::size_t kGuardBytes = 64;
  std::size_t ReserveMemory(std::size_t length, std::optional<std::size_t> alignment = {});
  std::size_t ReserveOutbox(std::size_t length, std::optional<std::size_t> alignment = {});
  // Room in memory() for the target of an atomic, which holds `value`.
  std::size_t ReserveCounter(std::uint64_t value);
  std::uint64_t Load(std::size_t offset) const;
  void Store(std::size_t offset, std::uint64_t value);

  // These post a signalled request and return its id. Ids count from 1, over both queues.
  std::uint64_t PostSend(std::span<const std::byte> message);
  std::uint64_t PostWrite(std::span<const std::byte> message, RemoteAddress remote);
  std::uint64_t PostRead(std::size_t length, RemoteAddress remote, std::size_t offset = 0);
  std::uint64_t PostReceive(std::size_t length, std::size_t offset = 0);
  // What they find lands at `offset`.
  std::uint64_t PostFetchAdd(RemoteAddress remote, std::uint64_t add, std::size_t offset = 0);
  std::uint64_t PostCompareSwap(RemoteAddress remote, std::uint64_t compare, std::uint64_t swap,
                                std::size_t offset = 0);
  // To the shared receive queue, if it has one.
  std::uint64_t PostReceive(const SgeList& list);
  std::uint64_t PostBind(const Binding& binding);
  std::uint64_t PostInvalidate(RemoteKey key);
  // Any request. It gets the next id if it has none.
  std::uint64_t Post(SendRequest request);
  std::uint64_t NextId() { return ++last_id_; }

  // The next completion: of either queue, of the send queue, or of the receive queue.
  std::optional<Completion> AwaitCompletion(Time timeout = kPatience);
  std::optional<Completion> AwaitSendCompletion(Time timeout = kPatience);
  std::optional<Completion> AwaitReceiveCompletion(Time timeout = kPatience);
  // Waits for `count`, lets the fabric settle, and takes all there are: a surplus shows too.
  std::vector<Completion> TakeCompletions(std::size_t count = 0, Time timeout = kPatience);

 private:
  std::size_t Reserve(std::size_t& cursor, std::size_t length,
                      std::optional<std::size_t> alignment);
  std::optional<Completion> Await(bool (*wanted)(const Completion&), Time timeout);

  Nic* nic_;
  SideOptions options_;
  MemoryRegion region_;
  MemoryRegion outbox_;
  CompletionQueue cq_;
  QueuePair qp_;
  Endpoint peer_;
  std::optional<AddressHandle> address_;
  Psn first_psn_{};
  std::uint64_t last_id_ = 0;
  std::size_t memory_cursor_ = 0;
  std::size_t outbox_cursor_ = 0;
  std::deque<Completion> passed_over_;
};

bool IsReceive(const Completion& completion);

}  // namespace skerry::cosim
