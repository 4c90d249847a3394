#include "tests/support/side.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "tests/support/must.h"

namespace skerry::cosim {
namespace {

QueuePairOptions QueuePairOptionsOf(const SideOptions& options, const DeviceLimits& limits) {
  const bool is_datagram = options.service == Service::kDatagram;
  return {.service = options.service,
          .shared_receives = options.shared_receives,
          .send_depth = options.depth,
          .receive_depth = options.depth,
          .max_send_sges = is_datagram ? limits.datagram_send_sges : limits.send_sges,
          .max_receive_sges = options.receive_sges,
          .max_inline_bytes = is_datagram ? limits.datagram_inline_bytes : limits.inline_bytes,
          .max_reads_in = options.max_reads_in,
          .first_psn = options.first_psn,
          .first_index = options.first_index,
          .push_descriptors = options.push_descriptors};
}

}  // namespace

bool IsReceive(const Completion& completion) {
  return completion.opcode == Opcode::kReceive ||
         completion.opcode == Opcode::kReceiveWriteWithImmediate;
}

Side::Side(Nic& nic, const SideOptions& options)
    : nic_(&nic),
      options_(options),
      region_(nic.Allocate(options.memory_bytes, kEveryRight)),
      outbox_(nic.Allocate(options.memory_bytes, {.local_write = false, .remote_read = true})),
      cq_(Must(CompletionQueue::Create(nic.device(), options.cq))),
      qp_(Must(QueuePair::Create(nic.domain(), cq_,
                                 QueuePairOptionsOf(options, nic.device().limits())))) {}

QueuePairAttributes Side::AttributesFor(const Endpoint& peer) {
  peer_ = peer;
  first_psn_ = qp_.endpoint().psn;
  return {.peer = peer,
          .send_psn = first_psn_,
          .connection = {.mtu = options_.mtu,
                         .timeout = options_.timeout,
                         .retry_count = options_.retry_count,
                         .rnr_retry = options_.rnr_retry,
                         .min_rnr_timer = options_.min_rnr_timer,
                         .max_reads_out = options_.max_reads_out,
                         .max_reads_in = options_.max_reads_in,
                         .remote_write = options_.remote_write,
                         .remote_read = options_.remote_read,
                         .remote_atomic = options_.remote_atomic,
                         .local_address = options_.local_address,
                         .traffic_class = options_.traffic_class,
                         .hop_limit = options_.hop_limit,
                         .flow_label = options_.flow_label,
                         .vlan_priority = options_.vlan_priority,
                         .qkey = options_.qkey,
                         .first_msn = options_.first_msn}};
}

void Side::ConnectTo(const Endpoint& peer) {
  const ConnectionOptions connection = AttributesFor(peer).connection;
  if (options_.service != Service::kDatagram) {
    Must(qp_.Connect(peer, connection));
    return;
  }
  Must(qp_.Activate(connection));
  address_ = Must(AddressHandle::Create(nic_->device(), {.mac = peer.mac,
                                                         .ip = peer.ip,
                                                         .local_address = options_.local_address,
                                                         .traffic_class = options_.traffic_class,
                                                         .hop_limit = options_.hop_limit,
                                                         .flow_label = options_.flow_label,
                                                         .vlan_priority = options_.vlan_priority}));
}

Endpoint Side::endpoint() const { return Must(qp_.EndpointAt(options_.local_address)); }

const LocalAddress& Side::local_address() const {
  return nic_->device().addresses().at(options_.local_address);
}

WireService Side::wire_service() const {
  return options_.service == Service::kReliable     ? kRc
         : options_.service == Service::kUnreliable ? kUc
                                                    : kUd;
}

Destination Side::destination() const {
  return address_ ? Destination{&*address_, peer_.qpn, options_.qkey} : Destination{};
}

QpState Side::QueryState() const { return Must(qp_.QueryState()); }

std::size_t Side::Reserve(std::size_t& cursor, std::size_t length,
                          std::optional<std::size_t> alignment) {
  constexpr std::size_t kLine = 64;
  const std::size_t lead = kGuardBytes + alignment.value_or(nic_->random().Between(0, kLine - 1));
  const std::size_t room = (lead + length + kGuardBytes + kLine - 1) / kLine * kLine;
  if (room > options_.memory_bytes) {
    throw std::length_error("the message needs a larger SideOptions::memory_bytes");
  }
  const std::size_t start = cursor + room <= options_.memory_bytes ? cursor : 0;
  cursor = start + room;
  return start + lead;
}

std::size_t Side::ReserveMemory(std::size_t length, std::optional<std::size_t> alignment) {
  return Reserve(memory_cursor_, length, alignment);
}

std::size_t Side::ReserveOutbox(std::size_t length, std::optional<std::size_t> alignment) {
  return Reserve(outbox_cursor_, length, alignment);
}

std::size_t Side::ReserveCounter(std::uint64_t value) {
  const std::size_t offset = ReserveMemory(8, 8 * nic_->random().Between(0, 7));
  Store(offset, value);
  return offset;
}

std::uint64_t Side::Load(std::size_t offset) const {
  std::uint64_t value = 0;
  std::memcpy(&value, &memory()[offset], sizeof(value));
  return value;
}

void Side::Store(std::size_t offset, std::uint64_t value) {
  std::memcpy(&memory()[offset], &value, sizeof(value));
}

Sge Side::Stage(std::span<const std::byte> message) {
  const std::size_t offset = ReserveOutbox(message.size());
  std::ranges::copy(message, outbox_.bytes().begin() + offset);
  return outbox_.Slice(offset, message.size());
}

RemoteAddress Side::Offer(std::span<const std::byte> message) {
  return {Stage(message).address, outbox_.rkey()};
}

std::uint64_t Side::Post(SendRequest request) {
  if (request.id == 0) {
    request.id = NextId();
  }
  if (request.to.address == nullptr) {
    request.to = destination();
  }
  Must(qp_.PostSend(request));
  return request.id;
}

std::uint64_t Side::PostSend(std::span<const std::byte> message) {
  return Post({.opcode = Opcode::kSend, .local = Stage(message)});
}

std::uint64_t Side::PostWrite(std::span<const std::byte> message, RemoteAddress remote) {
  return Post({.opcode = Opcode::kWrite, .local = Stage(message), .remote = remote});
}

std::uint64_t Side::PostRead(std::size_t length, RemoteAddress remote, std::size_t offset) {
  return Post({.opcode = Opcode::kRead, .local = region_.Slice(offset, length), .remote = remote});
}

std::uint64_t Side::PostReceive(std::size_t length, std::size_t offset) {
  return PostReceive(region_.Slice(offset, length));
}

std::uint64_t Side::PostReceive(const SgeList& list) {
  const ReceiveRequest request{.id = NextId(), .local = list};
  SharedReceiveQueue* const shared = options_.shared_receives;
  Must(shared != nullptr ? shared->PostReceive(request) : qp_.PostReceive(request));
  return request.id;
}

std::uint64_t Side::PostFetchAdd(RemoteAddress remote, std::uint64_t add, std::size_t offset) {
  return Post({.opcode = Opcode::kFetchAdd,
               .local = region_.Slice(offset, 8),
               .remote = remote,
               .swap_or_add = add});
}

std::uint64_t Side::PostCompareSwap(RemoteAddress remote, std::uint64_t compare, std::uint64_t swap,
                                    std::size_t offset) {
  return Post({.opcode = Opcode::kCompareSwap,
               .local = region_.Slice(offset, 8),
               .remote = remote,
               .compare = compare,
               .swap_or_add = swap});
}

std::uint64_t Side::PostBind(const Binding& binding) {
  return Post({.opcode = Opcode::kBind, .binding = binding});
}

std::uint64_t Side::PostInvalidate(RemoteKey key) {
  return Post({.opcode = Opcode::kInvalidate, .invalidate = key});
}

std::optional<Completion> Side::Await(bool (*wanted)(const Completion&), Time timeout) {
  if (const auto found = std::ranges::find_if(passed_over_, wanted); found != passed_over_.end()) {
    const Completion completion = *found;
    passed_over_.erase(found);
    return completion;
  }
  const Time deadline = nic_->fabric().Now() + timeout;
  while (auto completion = cq_.Wait(std::max(deadline - nic_->fabric().Now(), Time{0}))) {
    if (wanted(*completion)) {
      return completion;
    }
    passed_over_.push_back(*completion);
  }
  return std::nullopt;
}

std::optional<Completion> Side::AwaitCompletion(Time timeout) {
  return Await([](const Completion&) { return true; }, timeout);
}

std::optional<Completion> Side::AwaitSendCompletion(Time timeout) {
  return Await([](const Completion& completion) { return !IsReceive(completion); }, timeout);
}

std::optional<Completion> Side::AwaitReceiveCompletion(Time timeout) {
  return Await(IsReceive, timeout);
}

std::vector<Completion> Side::TakeCompletions(std::size_t count, Time timeout) {
  std::vector<Completion> completions;
  while (completions.size() < count) {
    const std::optional<Completion> completion = AwaitCompletion(timeout);
    if (!completion) {
      return completions;
    }
    completions.push_back(*completion);
  }
  nic_->Settle();
  while (const std::optional<Completion> completion = AwaitCompletion(Time{0})) {
    completions.push_back(*completion);
  }
  return completions;
}

}  // namespace skerry::cosim
