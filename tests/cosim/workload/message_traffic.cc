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
// Of so many, some arrive on any link.
constexpr int kEnoughMessages = 16;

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
    const std::array<Nic*, 2> nics = NicsOf(options.first_connection + i, one, other);
    End& first = AddEnd(*nics[0], near);
    End& second = AddEnd(*nics[1], far);
    first.peer = &second;
    second.peer = &first;
    ConnectBoth(first.side, second.side);
    for (End* end : {&first, &second}) {
      if (options.rate_limits) {
        ChangeRate(end->side);
      }
      if (end->pool == nullptr) {
        end->pool = &pools_.emplace_back(
            end->side.nic(), kDepth, end->side.options().receive_sges, options.longest,
            [end](const ReceiveRequest& request) { return end->side.qp().PostReceive(request); });
      }
    }
  }
}

auto MessageTraffic::AddEnd(Nic& nic, SideOptions options) -> End& {
  const std::size_t place = &nic == &one_ ? 0 : 1;
  const bool shares = options.service == Service::kReliable || random_.OneIn(2);
  options.shared_receives = shares ? &shared_[place] : nullptr;
  options.cq.depth = kDepth + kSharedDepth;
  options.memory_bytes = 2 * options_.longest;
  End& end = ends_.emplace_back(End{Side(nic, options), shares ? &pools_[place] : nullptr});
  end.to_post = options_.requests;
  random_.Fill(end.side.outbox().bytes());
  return end;
}

void MessageTraffic::Post(End& end) {
  const SideOptions& options = end.side.options();
  const Opcode opcode =
      random_.Pick(OperationsOf(IsReliable(end.side) ? Service::kUnreliable : options.service));
  if (end.sent.size() == end.to_post || end.side.qp().send_room() == 0 ||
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
                     RandomLength(random_, options.mtu, longest, options_)};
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
    const int pieces = Thins(random_, options_) ? 1 : random_.Pick({1, 1, 4, 12});
    for (const std::size_t length : random_.Split(source.length, pieces)) {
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
  Count(options_,
        end.side.options().shared_receives != nullptr ? "received.shared" : "received.private");
  if (std::exchange(found->awaited, false)) {
    end.pool->Resolve();
  }
}

bool MessageTraffic::Poll(End& end) {
  bool progressed = false;
  while (const std::optional<Completion> completion =
             end.gone ? std::nullopt : end.side.cq().Poll()) {
    progressed = true;
    ++end.polled;
    if (!completion->ok() || completion->qpn != end.side.qp().number()) {
      Fail(end.side, *completion);
    }
    if (IsReceive(*completion)) {
      Receive(end, *completion);
    } else if (end.completed < end.sent.size() &&
               completion->id == end.sent[end.completed].posted.id) {
      Sent& sent = end.sent[end.completed++];
      sent.completed_at = one_.fabric().Now();
      end.moved = true;
      CountRequest(options_, end.side.options().service, sent.posted.opcode, sent.source.length);
    } else {
      Fail(end.side, "out of turn: ", *completion);
    }
  }
  return progressed;
}

void MessageTraffic::WriteOffLostMessages(End& end) {
  const Time overdue = one_.fabric().Now() - kLongestFlight;
  for (; end.written_off < end.completed && !IsReliable(end.side); ++end.written_off) {
    Sent& sent = end.sent[end.written_off];
    if (end.written_off >= end.next_arrival && sent.completed_at >= overdue) {
      return;
    }
    if (std::exchange(sent.awaited, false)) {
      end.peer->pool->Resolve();
    }
  }
}

void MessageTraffic::Doom() {
  const Nic* const last = random_.OneIn(2) ? &one_ : &other_;
  for (End& end : ends_) {
    end.moved = false;
    doomed_.insert(&end.side.nic() == last ? doomed_.begin() : doomed_.end(), &end);
  }
}

void MessageTraffic::DestroyAnEnd() {
  wrecked_ = true;
  End& end = *doomed_.back();
  doomed_.pop_back();
  const auto forbid = [&](std::span<const std::byte> memory, const char* what) {
    holds_.push_back(options_.quarantine->Forbid(memory, what));
  };

  DestroyQueues(end.side, end.polled);
  end.gone = true;
  if (end.completed < end.sent.size() || end.peer->completed < end.peer->sent.size()) {
    Count(options_, "destroyed.queue_pairs");
    Count(options_, "destroyed.completion_queues");
  }
  forbid(end.side.memory(), "the memory of a QP that was destroyed");
  forbid(end.side.outbox().bytes(), "the outbox of a QP that was destroyed");
  if (end.side.options().shared_receives == nullptr) {
    forbid(end.pool->memory(), "a receive of a QP that was destroyed");
  }
  if (doomed_.empty() || &doomed_.back()->side.nic() != &end.side.nic()) {
    const std::size_t place = &end.side.nic() == &one_ ? 0 : 1;
    Must(shared_[place].Close());
    Count(options_, "destroyed.shared_receive_queues");
    forbid(pools_[place].memory(), "a receive of a shared queue that was destroyed");
  }
}

bool MessageTraffic::Step() {
  bool progressed = false;
  for (End& end : ends_) {
    progressed |= Poll(end);
    WriteOffLostMessages(end);
    for (auto count = random_.OneIn(3) ? random_.Between(1, 4) : 0; count > 0 && !end.gone;
         --count) {
      Post(end);
    }
  }
  if (!doomed_.empty() && std::ranges::all_of(ends_, &End::moved)) {
    DestroyAnEnd();
  }
  return progressed;
}

void MessageTraffic::WindDown() {
  cut_short_ = true;
  for (End& end : ends_) {
    end.to_post = end.sent.size();
  }
  if (!wrecked_) {
    doomed_.clear();
  }
}

bool MessageTraffic::Done() const {
  if (wrecked_) {
    return doomed_.empty();
  }
  return std::ranges::all_of(ends_, [&](const End& end) {
    return end.completed == end.to_post && std::ranges::none_of(end.sent, &Sent::awaited);
  });
}

void MessageTraffic::FailIfWaiting() {
  for (End& end : ends_) {
    if (end.completed < end.sent.size()) {
      Fail(end.side, end.sent[end.completed].posted.opcode, " ", end.completed + 1, " is stuck");
    }
  }
}

// The WRITEs among the first `landed` requests must be there, and the others may be.
void MessageTraffic::CheckWrites(End& end, std::size_t landed) {
  const std::span memory = end.peer->side.memory();
  Bytes expected(memory.size(), kPoison);
  std::vector<char> is_due(memory.size());
  for (std::size_t i = 0; i < end.sent.size(); ++i) {
    if (const Sent& sent = end.sent[i]; IsWrite(sent.posted.opcode)) {
      std::ranges::copy(BytesOf(end.side.outbox(), sent.source),
                        expected.begin() + sent.source.offset);
      std::fill_n(is_due.begin() + sent.source.offset, i < landed ? sent.source.length : 0, 1);
    }
  }
  for (std::size_t i = 0; i < memory.size(); ++i) {
    if (memory[i] != expected[i] && (is_due[i] != 0 || memory[i] != kPoison)) {
      Fail(end.side, "its WRITEs left a wrong byte at ", i);
    }
  }
}

void MessageTraffic::CheckDeliveries(bool is_sound, std::uint64_t dropped) {
  std::uint64_t missing = 0;
  for (End& end : ends_) {
    CheckNoCompletionWasHidden(end.side, end.polled);
    const auto messages = std::ranges::count_if(
        end.sent, [](const Sent& sent) { return TakesReceive(sent.posted.opcode); });
    const auto delivered = std::ranges::count_if(end.sent, &Sent::delivered);
    missing += messages - delivered;
    if (is_sound && missing > dropped) {
      Fail(end.side, missing, " messages are missing, and only ", dropped, " frames were dropped");
    }
    if (delivered == 0 && (!cut_short_ || messages >= kEnoughMessages)) {
      Fail(end.side, "none of its messages was delivered");
    }
  }
}

void MessageTraffic::Finish() {
  const sim::FabricOptions& platform = one_.fabric().options();
  // On a hostile host, a message may overtake the doorbell of its receive.
  const bool is_sound = platform.faults.loss == 0 && platform.faults.corruption == 0 &&
                        !IsDisorderly(platform.faults) && !platform.hostile && !wrecked_;
  const std::uint64_t dropped = one_.Count("rx_overflow") + other_.Count("rx_overflow");
  std::ranges::for_each(ends_, [&](End& end) { Poll(end); });
  if (!wrecked_) {
    CheckDeliveries(is_sound, dropped);
  }
  for (End& end : ends_) {
    CheckWrites(end, IsReliable(end.side) || (is_sound && dropped == 0) ? end.completed : 0);
    if (!end.pool->GuardsHold()) {
      Fail(end.side, "bytes between its receives were written");
    }
  }
}

}  // namespace skerry::cosim
