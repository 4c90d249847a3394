#include "tests/cosim/workload/reliable_traffic.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/support/must.h"
#include "tests/support/opcodes.h"

namespace skerry::cosim {
namespace {

constexpr std::size_t kSharedBytes = 96 << 10;
constexpr std::uint32_t kDepth = 24;
constexpr std::size_t kMostSges = 14;
constexpr std::size_t kSpareBytes = 200;  // That a receive may have beyond its message.

bool Overlap(const Piece& one, const Piece& other) {
  return one.offset < other.offset + other.length && other.offset < one.offset + one.length;
}

// Whether destroying an object can explain it.
bool FitsAWreck(CompletionStatus status) {
  return status != CompletionStatus::kLocalLengthError &&
         status != CompletionStatus::kBadResponse && status != CompletionStatus::kRnrRetryExceeded;
}

}  // namespace

ReliableTraffic::End::End(Nic& nic, const SideOptions& options, const WorkloadOptions& workload)
    : side(nic, options),
      memory(side.memory()),
      grants{Grant(side, WindowType::k1, kSharedBytes), Grant(side, WindowType::k2, kSharedBytes)},
      to_post(workload.requests) {
  if (workload.quarantine != nullptr) {
    MemoryOptions rights = kEveryRight;
    rights.virtual_address = side.region().address();
    backing = std::exchange(side.region(),
                            Must(MemoryRegion::Register(nic.domain(), side.memory(), rights)));
  }
  nic.random().Fill(side.memory().first(kSharedBytes));
  nic.random().Fill(side.outbox().bytes().first(kSharedBytes));
  shadow.assign(side.memory().begin(), side.memory().end());
}

ReliableTraffic::ReliableTraffic(Nic& one, Nic& other, const WorkloadOptions& options)
    : random_(one.random()),
      options_(options),
      reads_through_windows_(!IsDisorderly(one.fabric().options().faults)) {
  for (int i = 0; i < options.queue_pairs; ++i) {
    auto [near, far] = RandomOptions(one, options, kDepth);
    near.memory_bytes = far.memory_bytes = SlotStart(std::size_t{2} * kDepth);
    const std::array<Nic*, 2> nics = NicsOf(options.first_connection + i, one, other);
    End& first = ends_.emplace_back(*nics[0], near, options);
    End& second = ends_.emplace_back(*nics[1], far, options);
    first.peer = &second;
    second.peer = &first;
    ConnectBoth(first.side, second.side);
  }
}

std::size_t ReliableTraffic::SlotStart(std::size_t slot) const {
  return kSharedBytes + slot * (options_.longest + kSpareBytes + kAllGaps);
}

auto ReliableTraffic::NextEdit(End& end) -> std::optional<Request> {
  Grant& grant = end.grants[random_.Between(0, 1)];
  // The first binds are never thinned, so that there are windows to use.
  const bool edits =
      random_.OneIn(6) && (std::cmp_less(end.posted, kDepth) || !Thins(random_, options_));
  const std::optional<SendRequest> edit = edits ? grant.Edit() : std::nullopt;
  return edit ? std::optional(Request{.posted = *edit, .changes = &grant}) : std::nullopt;
}

// Chooses the request's key, and fences it if it could change what an earlier READ has yet to see.
void ReliableTraffic::Aim(End& end, Request& request) {
  SendRequest& posted = request.posted;
  Grant& grant = end.peer->grants[random_.Between(0, 1)];
  posted.remote = end.peer->side.remote_buffer(request.remote.offset);
  if (posted.opcode == Opcode::kSend) {
    if (const std::optional<RemoteKey> key = grant.Revoke()) {
      posted.opcode = Opcode::kSendWithInvalidate;
      posted.invalidate = *key;
      request.changes = &grant;
    }
  } else if (!IsSend(posted.opcode) && (posted.opcode != Opcode::kRead || reads_through_windows_)) {
    if (const std::optional<RemoteAddress> remote = grant.Use(request.remote)) {
      posted.remote = *remote;
      request.uses = &grant;
    }
  }
  const bool writes = IsWrite(posted.opcode) || IsAtomic(posted.opcode);
  posted.fence = (random_.OneIn(16) && !Thins(random_, options_)) ||
                 std::ranges::any_of(end.requests, [&](const Request& earlier) {
                   return earlier.posted.opcode == Opcode::kRead &&
                          (writes ? Overlap(earlier.remote, request.remote)
                                  : request.changes != nullptr && earlier.uses == request.changes);
                 });
}

void ReliableTraffic::ApplyAtomic(End& end, Request& request) {
  SendRequest& posted = request.posted;
  std::byte* const target = &end.peer->shadow[request.remote.offset];
  std::uint64_t value = 0;
  std::memcpy(&value, target, sizeof(value));
  posted.swap_or_add = random_.Next();
  posted.compare = random_.OneIn(2) ? value : random_.Next();
  if (posted.opcode == Opcode::kFetchAdd) {
    value += posted.swap_or_add;
  } else if (value == posted.compare) {
    value = posted.swap_or_add;
  }
  std::memcpy(target, &value, sizeof(value));
}

auto ReliableTraffic::NextMessage(End& end, std::vector<Sge>& sges) -> Request {
  Opcode opcode = random_.OneIn(8) ? Opcode::kRead : random_.Pick(OperationsOf(Service::kReliable));
  if (IsAtomic(opcode) && Thins(random_, options_)) {
    opcode = Opcode::kWrite;
  }
  const std::size_t most_sges = Thins(random_, options_) ? 2 : kMostSges;
  const std::size_t length =
      IsAtomic(opcode) ? 8
                       : RandomLength(random_, end.side.options().mtu, options_.longest, options_);
  const std::size_t offset = random_.Between(
      0, Thins(random_, options_) ? std::min<std::size_t>(30'000, kSharedBytes - length)
                                  : random_.Pick<std::size_t>({500, 2000, kSharedBytes - length}));
  Request request{.posted = {.opcode = opcode,
                             .immediate = static_cast<std::uint32_t>(random_.Next()),
                             .solicited = random_.OneIn(4)},
                  .remote = {IsAtomic(opcode) ? offset / 8 * 8 : offset, length}};
  const auto remote = end.peer->shadow.begin() + request.remote.offset;

  if (opcode == Opcode::kRead || IsAtomic(opcode)) {
    request.data.assign(remote, remote + length);
    request.landing =
        Scatter(random_, SlotStart(end.posted % kDepth), length, IsAtomic(opcode) ? 1 : most_sges);
    sges = SgesOf(end.side.region(), request.landing);
  } else if (length <= 224 && random_.OneIn(2)) {
    request.data = random_.Bytes(length);
  } else {
    const std::size_t count = random_.OneIn(2) ? 1 : random_.Between(1, most_sges);
    for (const std::size_t piece : random_.Split(length, count)) {
      const std::size_t source = random_.Between(0, kSharedBytes - piece);
      sges.push_back(end.side.outbox().Slice(source, piece));
      std::ranges::copy(end.side.outbox().bytes().subspan(source, piece),
                        back_inserter(request.data));
    }
  }

  if (IsWrite(opcode)) {
    request.replaced.assign(remote, remote + length);
    std::ranges::copy(request.data, remote);
  } else if (IsAtomic(opcode)) {
    request.replaced = request.data;
    ApplyAtomic(end, request);
  }
  Aim(end, request);
  if (TakesReceive(opcode)) {
    end.peer->awaiting_receive.push_back(request);
    request.changes = nullptr;  // The receive's completion tells the owner.
  }
  return request;
}

void ReliableTraffic::PostRequests(End& end) {
  std::vector<std::vector<Sge>> lists(std::min<std::size_t>(
      {random_.Between(1, random_.OneIn(4) ? kDepth : 4), kDepth - end.requests.size(),
       static_cast<std::size_t>(end.to_post - end.posted)}));
  std::vector<SendRequest> chain;
  for (std::vector<Sge>& sges : lists) {
    std::optional<Request> edit = NextEdit(end);
    Request& request = end.requests.emplace_back(edit ? *std::move(edit) : NextMessage(end, sges));
    ++end.posted;
    request.posted.id = end.side.NextId();
    request.posted.signalled =
        end.requests.size() == kDepth || end.posted == end.to_post || random_.OneIn(2);
    SendRequest& link = chain.emplace_back(request.posted);
    link.local = sges;
    if (sges.empty()) {
      link.inline_data = request.data;
    }
  }
  Must(end.side.qp().PostSend(chain));
}

void ReliableTraffic::PostReceives(End& end) {
  while (!end.awaiting_receive.empty() && end.receives.size() < kDepth) {
    Request& receive = end.receives.emplace_back(std::move(end.awaiting_receive.front()));
    end.awaiting_receive.pop_front();
    const std::size_t spare = random_.OneIn(2) ? 0 : random_.Between(0, kSpareBytes);
    receive.landing = Scatter(random_, SlotStart(kDepth + end.receives_posted++ % kDepth),
                              (IsWrite(receive.posted.opcode) ? 0 : receive.data.size()) + spare,
                              end.side.options().receive_sges);
    receive.posted.id = end.side.PostReceive(SgesOf(end.side.region(), receive.landing));
  }
}

void ReliableTraffic::Disturb(End& end) {
  const bool may_modify = end.has_completed && !end.requests.empty();
  if (random_.OneIn(end.draining ? 8 : 300) && (end.draining || may_modify)) {
    end.has_completed = false;
    end.draining = !end.draining;
    Must(end.side.qp().Modify(end.draining ? QpState::kDraining : QpState::kReadyToSend));
  } else if (options_.rate_limits && !end.draining && may_modify && random_.OneIn(300)) {
    end.has_completed = false;
    ChangeRate(end.side);
  }
  if (!end.requests.empty() && random_.OneIn(500)) {
    Must(end.side.cq().Resize(2 * kDepth << random_.Between(0, 3)));
  }
}

void ReliableTraffic::Land(End& end, const Request& request) {
  std::span<const std::byte> rest = request.data;
  for (const Piece& piece : request.landing) {
    const std::span part = rest.first(std::min(rest.size(), piece.length));
    rest = rest.subspan(part.size());
    std::ranges::copy(part, end.shadow.begin() + piece.offset);
    if (!std::ranges::equal(part, end.memory.subspan(piece.offset, part.size()))) {
      Fail(end.side, request.posted.opcode, " ", request.posted.id, " of ", request.data.size(),
           " bytes left wrong data in entry ", &piece - request.landing.data(), " of ",
           request.landing.size());
    }
  }
}

void ReliableTraffic::CompleteRequests(End& end, const Completion& completion) {
  while (!end.requests.empty()) {
    // A failure vouches for the unsignalled requests before it, unless one of those has failed.
    if (const SendRequest& due = end.requests.front().posted;
        !completion.ok() && (due.id == completion.id || due.signalled || !end.unfinished.empty())) {
      Abandon(end, end.requests, end.unfinished, completion);
      return;
    }
    const Request request = std::move(end.requests.front());
    end.requests.pop_front();
    Land(end, request);
    end.moved = end.has_completed = true;
    end.delivered += TakesReceive(request.posted.opcode) ? 1 : 0;
    CountRequest(options_, Service::kReliable, request.posted.opcode, request.data.size());
    if (request.uses != nullptr) {
      request.uses->Release();
      Count(options_, "reliable.through_windows");
    }
    if (request.changes != nullptr) {
      request.changes->Changed();
    }
    if (const SendRequest& posted = request.posted; posted.signalled) {
      if (completion.id != posted.id || completion.opcode != posted.opcode ||
          completion.length != request.data.size()) {
        Fail(end.side, posted.opcode, " ", posted.id, " completed as ", completion);
      }
      return;
    }
  }
  Fail(end.side, "nothing was due for ", completion);
}

void ReliableTraffic::CompleteReceive(End& end, const Completion& completion) {
  if (end.receives.empty()) {
    Fail(end.side, "nothing was due for ", completion);
  }
  if (!completion.ok()) {
    Abandon(end, end.receives, end.unfilled, completion);
    return;
  }
  const Request& receive = end.receives.front();
  const SendRequest& posted = receive.posted;
  if (completion.id != posted.id || completion.length != receive.data.size() ||
      !Announces(completion, posted)) {
    Fail(end.side, "receive ", posted.id, " for a ", posted.opcode, " completed as ", completion);
  }
  if (!IsWrite(posted.opcode)) {
    Land(end, receive);
  }
  if (receive.changes != nullptr) {
    receive.changes->Changed();
  }
  end.receives.pop_front();
  ++end.received;
  Count(options_, "received.private");
}

bool ReliableTraffic::Poll(End& end) {
  bool progressed = false;
  while (const std::optional<Completion> completion =
             end.gone ? std::nullopt : end.side.cq().Poll()) {
    progressed = true;
    ++end.polled;
    if (!completion->ok() && (phase_ == Phase::kSound || !FitsAWreck(completion->status))) {
      Fail(end.side, *completion);
    }
    if (!(IsReceive(*completion) ? end.unfilled : end.unfinished).empty() &&
        completion->status != CompletionStatus::kFlushed) {
      Fail(end.side, "a failure was followed by ", *completion);
    }
    if (IsReceive(*completion)) {
      CompleteReceive(end, *completion);
    } else {
      CompleteRequests(end, *completion);
    }
  }
  return progressed;
}

bool ReliableTraffic::Step() {
  bool progressed = false;
  for (End& end : ends_) {
    progressed |= Poll(end);
    if (phase_ != Phase::kSound) {
      continue;
    }
    if (random_.OneIn(3)) {
      PostRequests(end);
    }
    if (!random_.OneIn(4)) {
      PostReceives(*end.peer);
    }
    Disturb(end);
  }
  if (victim_) {
    StepTowardsWreck();
  }
  return progressed || phase_ == Phase::kStruck;
}

void ReliableTraffic::WindDown() {
  for (End& end : ends_) {
    end.to_post = std::min(end.to_post, end.posted + 1);
  }
}

bool ReliableTraffic::Done() const {
  return std::ranges::all_of(ends_, [&](const End& end) {
    const bool all_complete = end.requests.empty() && end.receives.empty();
    return phase_ == Phase::kSound
               ? all_complete && end.posted == end.to_post && end.awaiting_receive.empty()
               : phase_ == Phase::kFlushing && (all_complete || end.gone);
  });
}

void ReliableTraffic::FailIfWaiting() {
  for (End& end : ends_) {
    if (!end.gone && !end.requests.empty()) {
      Fail(end.side, end.requests.front().posted.opcode, " ", end.requests.front().posted.id,
           " is stuck");
    }
  }
  for (End& end : ends_) {
    if (!end.gone && !end.receives.empty()) {
      Fail(end.side, "receive ", end.receives.front().posted.id, " is stuck");
    }
  }
}

void ReliableTraffic::Finish() {
  for (End& end : ends_) {
    Poll(end);
    if (!end.gone) {
      CheckNoCompletionWasHidden(end.side, end.polled);
    }
  }
  if (phase_ != Phase::kSound) {
    FinishWreck();
  }
  for (End& end : ends_) {
    const auto wrong = std::ranges::mismatch(end.shadow, end.memory);
    if (wrong.in1 != end.shadow.end()) {
      Fail(end.side, "memory differs from its shadow at byte ", wrong.in1 - end.shadow.begin());
    }
  }
}

}  // namespace skerry::cosim
