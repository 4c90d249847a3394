#include "tests/cosim/workload/message_traffic.h"

#include <algorithm>
#include <utility>

#include "tests/support/must.h"
#include "tests/support/opcodes.h"

namespace skerry::cosim {
namespace {

constexpr std::uint32_t kDepth = 8;
constexpr std::uint32_t kSharedDepth = 20;
constexpr std::uint32_t kSharedSges = 3;
// From its completion until an unreliable message counts as lost.
constexpr Time kLongestFlight = 100us;

bool IsReliable(const Side& side) { return side.options().service == Service::kReliable; }

std::span<const std::byte> BytesOf(const MemoryRegion& region, const Piece& piece) {
  return region.bytes().subspan(piece.offset, piece.length);
}

}  // namespace

MessageTraffic::MessageTraffic(Nic& one, Nic& other, const WorkloadOptions& options)
    : one_(one), other_(other), random_(one.random()), options_(options) {
  for (Nic* nic : {&one, &other}) {
    SharedReceiveQueue& queue = shared_.emplace_back(Must(
        SharedReceiveQueue::Create(nic->domain(), {.depth = kSharedDepth,
                                                   .max_sges = kSharedSges,
                                                   .first_index = JustBelow(random_, 1 << 16)})));
    pools_.emplace_back(
        *nic, kSharedDepth, kSharedSges, options.longest,
        [&queue](const ReceiveRequest& request) { return queue.PostReceive(request); });
  }
  for (int i = 0; i < options.queue_pairs / 2; ++i) {
    auto [near, far] = RandomOptions(one, options, kDepth);
    near.service = far.service = kServices[(i + 1) % kServices.size()];
    End& first = AddEnd(*NicsOf(i, one, other)[0], near);
    End& second = AddEnd(*NicsOf(i, one, other)[1], far);
    first.peer = &second;
    second.peer = &first;
    ConnectBoth(first.side, second.side);
    for (End* end : {&first, &second}) {
      if (end->pool == nullptr) {
        end->pool = &pools_.emplace_back(
            end->side.nic(), kDepth, end->side.options().receive_sges, options.longest,
            [end](const ReceiveRequest& request) { return end->side.qp().PostReceive(request); });
      }
    }
  }
  one.Settle();
}

auto MessageTraffic::AddEnd(Nic& nic, SideOptions options) -> End& {
  const std::size_t place = &nic == &one_ ? 0 : 1;
  const bool shares = options.service == Service::kReliable || random_.OneIn(2);
  options.shared_receives = shares ? &shared_[place] : nullptr;
  options.cq.depth = kDepth + kSharedDepth;
  options.memory_bytes = 2 * options_.longest;
  End& end = ends_.emplace_back(End{Side(nic, options), shares ? &pools_[place] : nullptr});
  random_.Fill(end.side.outbox().bytes());
  return end;
}

void MessageTraffic::Post(End& end) {
  const SideOptions& options = end.side.options();
  const Opcode opcode =
      random_.Pick(OperationsOf(IsReliable(end.side) ? Service::kUnreliable : options.service));
  if (std::ssize(end.sent) == options_.requests || end.side.qp().send_room() == 0 ||
      !end.peer->pool->Promise()) {
    return;
  }
  // It waited like the others, or a busy pool would leave only plain WRITEs.
  if (!TakesReceive(opcode)) {
    end.peer->pool->Resolve();
  }
  const std::size_t longest = options.service == Service::kDatagram
                                  ? std::min<std::size_t>(Raw(options.mtu), options_.longest)
                                  : options_.longest;
  const Piece source{random_.Between(0, options_.longest),
                     RandomLength(random_, options.mtu, longest)};
  SendRequest request{.id = end.side.NextId(),
                      .opcode = opcode,
                      .remote = end.peer->side.remote_buffer(source.offset),
                      .immediate = static_cast<std::uint32_t>(random_.Next()),
                      .solicited = random_.OneIn(4)};
  end.sent.push_back({request, source, TakesReceive(opcode)});

  std::vector<Sge> sges;
  if (source.length <= end.side.qp().options().max_inline_bytes && random_.OneIn(2)) {
    request.inline_data = BytesOf(end.side.outbox(), source);
  } else {
    std::size_t offset = source.offset;
    for (const std::size_t length : random_.Split(source.length, random_.Pick({1, 1, 4, 12}))) {
      sges.push_back(end.side.outbox().Slice(offset, length));
      offset += length;
    }
    request.local = sges;
  }
  end.side.Post(request);
}

void MessageTraffic::Receive(End& end, const Completion& completion) {
  End& sender = *end.peer;
  const Service service = end.side.options().service;
  const bool is_write = completion.opcode == Opcode::kReceiveWriteWithImmediate;
  const std::size_t header = service == Service::kDatagram ? kGrhBytes : 0;
  const std::optional<Bytes> landed = end.pool->Take(
      completion.id, is_write ? 0 : completion.length, service == Service::kUnreliable);
  if (!landed) {
    Fail(end.side, "more was written than ", completion);
  }
  const auto matches = [&](const Sent& sent) {
    return TakesReceive(sent.posted.opcode) && Announces(completion, sent.posted) &&
           completion.length == header + sent.source.length &&
           std::ranges::equal(BytesOf(sender.side.outbox(), sent.source),
                              is_write ? BytesOf(end.side.region(), sent.source)
                                       : std::span(*landed).subspan(header));
  };

  const auto next = sender.sent.begin() + sender.next_arrival;
  auto found = std::find_if(next, sender.sent.end(), [&](const Sent& sent) {
    return IsReliable(end.side) ? TakesReceive(sent.posted.opcode) : matches(sent);
  });
  if (found != sender.sent.end()) {
    sender.next_arrival = found - sender.sent.begin() + 1;
  } else if (!IsReliable(end.side) && IsDisorderly(one_.fabric().options().faults)) {
    found = std::ranges::find_if(sender.sent, matches);
  }
  if (found == sender.sent.end() || !matches(*found)) {
    Fail(end.side, "no message that is due matches ", completion);
  }
  found->delivered = true;
  if (std::exchange(found->awaited, false)) {
    end.pool->Resolve();
  }
}

bool MessageTraffic::Poll(End& end) {
  bool progressed = false;
  while (const std::optional<Completion> completion = end.side.cq().Poll()) {
    progressed = true;
    if (!completion->ok() || completion->qpn != end.side.qp().number()) {
      Fail(end.side, *completion);
    }
    if (IsReceive(*completion)) {
      Receive(end, *completion);
    } else if (end.completed < end.sent.size() &&
               completion->id == end.sent[end.completed].posted.id) {
      end.sent[end.completed++].completed_at = one_.fabric().Now();
    } else {
      Fail(end.side, "out of turn: ", *completion);
    }
  }
  return progressed;
}

void MessageTraffic::WriteOffLostMessages(End& end) {
  const Time overdue = one_.fabric().Now() - kLongestFlight;
  for (std::size_t i = 0; i < end.completed && !IsReliable(end.side); ++i) {
    Sent& sent = end.sent[i];
    if ((i < end.next_arrival || sent.completed_at < overdue) &&
        std::exchange(sent.awaited, false)) {
      end.peer->pool->Resolve();
    }
  }
}

bool MessageTraffic::Step() {
  bool progressed = false;
  for (End& end : ends_) {
    progressed |= Poll(end);
    WriteOffLostMessages(end);
    for (auto count = random_.OneIn(3) ? random_.Between(1, 4) : 0; count > 0; --count) {
      Post(end);
    }
  }
  return progressed;
}

bool MessageTraffic::Done() const {
  return std::ranges::all_of(ends_, [&](const End& end) {
    return std::cmp_equal(end.completed, options_.requests) &&
           std::ranges::none_of(end.sent, &Sent::awaited);
  });
}

void MessageTraffic::FailIfWaiting() {
  for (End& end : ends_) {
    if (end.completed < end.sent.size()) {
      Fail(end.side, end.sent[end.completed].posted.opcode, " ", end.completed + 1, " is stuck");
    }
  }
}

void MessageTraffic::CheckWrites(End& end, bool all_have_landed) {
  const std::span memory = end.peer->side.memory();
  Bytes expected(memory.size(), kPoison);
  for (const Sent& sent : end.sent) {
    if (IsWrite(sent.posted.opcode)) {
      std::ranges::copy(BytesOf(end.side.outbox(), sent.source),
                        expected.begin() + sent.source.offset);
    }
  }
  for (std::size_t i = 0; i < memory.size(); ++i) {
    if (memory[i] != expected[i] && (all_have_landed || memory[i] != kPoison)) {
      Fail(end.side, "its WRITEs left a wrong byte at ", i);
    }
  }
}

void MessageTraffic::Finish() {
  const sim::FabricOptions& platform = one_.fabric().options();
  // On a hostile host, a message may overtake the doorbell of its receive.
  const bool is_sound = platform.faults.loss == 0 && platform.faults.corruption == 0 &&
                        !IsDisorderly(platform.faults) && !platform.hostile;
  const std::uint64_t dropped = one_.Count("rx_overflow") + other_.Count("rx_overflow");
  std::uint64_t missing = 0;
  std::ranges::for_each(ends_, [&](End& end) { Poll(end); });
  for (End& end : ends_) {
    CheckWrites(end, IsReliable(end.side) || (is_sound && dropped == 0));
    missing += std::ranges::count_if(end.sent, [](const Sent& sent) {
      return TakesReceive(sent.posted.opcode) && !sent.delivered;
    });
    if (is_sound && missing > dropped) {
      Fail(end.side, missing, " messages are missing, and only ", dropped, " frames were dropped");
    }
    if (std::ranges::none_of(end.sent, &Sent::delivered)) {
      Fail(end.side, "none of its messages was delivered");
    }
    if (!end.pool->GuardsHold()) {
      Fail(end.side, "bytes between its receives were written");
    }
  }
}

}  // namespace skerry::cosim
