#include "tests/cosim/workload.h"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "tests/support/must.h"

namespace skerry::cosim {
namespace {

constexpr std::size_t kSharedBytes = 96 << 10;
constexpr std::uint32_t kDepth = 24;
constexpr std::size_t kMostSges = 14;
constexpr std::size_t kSpareBytes = 200;  // That a receive may have beyond its message.
constexpr std::size_t kWidestGap = 70;    // Guard bytes before each piece.

template <typename... Parts>
[[noreturn]] void Fail(Side& side, const Parts&... parts) {
  std::ostringstream message;
  message << "QP 0x" << std::hex << Raw(side.qp().number()) << std::dec << " of NIC "
          << side.nic().index() << ", MTU " << Raw(side.options().mtu) << ": ";
  (message << ... << parts);
  throw std::runtime_error(message.str());
}

bool IsWrite(Opcode opcode) {
  return opcode == Opcode::kWrite || opcode == Opcode::kWriteWithImmediate;
}

}  // namespace

Workload::End::End(Nic& nic, const SideOptions& options) : side(nic, options) {
  nic.random().Fill(side.memory().first(kSharedBytes));
  nic.random().Fill(side.outbox().bytes().first(kSharedBytes));
  shadow.assign(side.memory().begin(), side.memory().end());
}

Workload::Workload(Nic& one, Nic& other, const WorkloadOptions& options)
    : nic_(one),
      random_(one.random()),
      options_(options),
      slot_bytes_(options.longest + kSpareBytes + 16 * kWidestGap) {
  for (int i = 0; i < options.queue_pairs; ++i) {
    SideOptions near = RandomOptions();
    SideOptions far = RandomOptions();
    far.mtu = near.mtu;
    far.max_reads_in = near.max_reads_out;
    near.max_reads_in = far.max_reads_out;
    End& first = ends_.emplace_back(one, near);
    End& second = ends_.emplace_back(other, far);
    first.peer = &second;
    second.peer = &first;
    first.side.ConnectTo(second.side.qp().endpoint());
    second.side.ConnectTo(first.side.qp().endpoint());
  }
}

SideOptions Workload::RandomOptions() {
  const auto just_below = [&](std::uint32_t wrap) {
    return static_cast<std::uint32_t>(wrap - random_.Between(1, random_.Pick({20U, 200U, wrap})));
  };
  return {.mtu = Mtu{256U << random_.Between(0, 4)},
          .first_psn = Psn{just_below(1 << 24)},
          .timeout = options_.timeout,
          .max_reads_out = random_.Pick({1U, 2U, 5U, 16U, 128U}),
          .first_msn = just_below(1 << 24),
          .first_index = just_below(1 << 16),
          .depth = kDepth,
          .receive_sges = random_.Pick({1U, 3U, 8U, 16U}),
          .cq = {.depth = 2 * kDepth, .first_index = just_below(1 << 18)},
          .memory_bytes = kSharedBytes + slot_bytes_ * 2 * kDepth};
}

std::size_t Workload::RandomLength(Mtu mtu) {
  const std::size_t length =
      random_.Pick<std::size_t>({random_.Between(0, 4), random_.Between(0, 224),
                                 random_.Between(0, 224), random_.Between(0, 2 * Raw(mtu)),
                                 random_.Between(1, 3) * Raw(mtu) + random_.Between(0, 2) - 1,
                                 random_.Between(0, random_.OneIn(4) ? options_.longest : 2000)});
  return std::min(length, options_.longest);
}

auto Workload::Scatter(std::size_t slot, std::size_t length, std::size_t most_pieces)
    -> std::vector<Piece> {
  std::vector<Piece> pieces;
  std::size_t offset = kSharedBytes + slot * slot_bytes_;
  const std::size_t count = random_.OneIn(2) ? 1 : random_.Between(1, most_pieces);
  for (const std::size_t piece : random_.Split(length, count)) {
    offset += random_.Between(1, kWidestGap);
    pieces.push_back({offset, piece});
    offset += piece;
  }
  std::ranges::reverse(pieces);
  return pieces;
}

SendRequest Workload::NextRequest(End& end, std::vector<Sge>& sges) {
  const std::size_t length = RandomLength(end.side.options().mtu);
  const int number = end.posted++;
  const bool fills_queue = end.requests.size() + 1 == kDepth;
  Request request{
      .id = end.side.NextId(),
      .opcode = random_.Pick({Opcode::kWrite, Opcode::kWriteWithImmediate, Opcode::kSend,
                              Opcode::kSendWithImmediate, Opcode::kRead, Opcode::kRead}),
      .signalled = fills_queue || end.posted == options_.requests || random_.OneIn(2),
      .solicited = random_.OneIn(4),
      .immediate = static_cast<std::uint32_t>(random_.Next()),
      .remote = {random_.Between(0, random_.OneIn(3) ? 2000 : kSharedBytes - length), length}};
  const auto remote = end.peer->shadow.begin() + request.remote.offset;

  const bool is_inline = request.opcode != Opcode::kRead && length <= 224 && random_.OneIn(2);
  if (request.opcode == Opcode::kRead) {
    request.data.assign(remote, remote + length);
    request.landing = Scatter(number % kDepth, length, kMostSges);
    for (const Piece& piece : request.landing) {
      sges.push_back(end.side.region().Slice(piece.offset, piece.length));
    }
  } else if (is_inline) {
    request.data = random_.Bytes(length);
  } else {
    const std::size_t count = random_.OneIn(2) ? 1 : random_.Between(1, kMostSges);
    for (const std::size_t piece : random_.Split(length, count)) {
      const std::size_t offset = random_.Between(0, kSharedBytes - piece);
      sges.push_back(end.side.outbox().Slice(offset, piece));
      std::ranges::copy(end.side.outbox().bytes().subspan(offset, piece),
                        back_inserter(request.data));
    }
  }

  bool fence = random_.OneIn(16);
  if (IsWrite(request.opcode)) {
    std::ranges::copy(request.data, remote);
    fence |= std::ranges::any_of(end.requests, [&](const Request& earlier) {
      return earlier.opcode == Opcode::kRead &&
             earlier.remote.offset < request.remote.offset + length &&
             request.remote.offset < earlier.remote.offset + earlier.remote.length;
    });
  }
  if (request.opcode != Opcode::kRead && request.opcode != Opcode::kWrite) {
    end.peer->awaiting_receive.push_back(request);
  }
  const Request& kept = end.requests.emplace_back(std::move(request));
  return {.id = kept.id,
          .opcode = kept.opcode,
          .local = sges,
          .inline_data = is_inline ? std::span(kept.data) : std::span<const std::byte>(),
          .remote = end.peer->side.remote_buffer(kept.remote.offset),
          .immediate = kept.immediate,
          .signalled = kept.signalled,
          .fence = fence,
          .solicited = kept.solicited};
}

void Workload::PostRequests(End& end) {
  std::vector<std::vector<Sge>> lists(std::min<std::size_t>(
      {random_.Between(1, random_.OneIn(4) ? kDepth : 4), kDepth - end.requests.size(),
       static_cast<std::size_t>(options_.requests - end.posted)}));
  std::vector<SendRequest> chain;
  for (std::vector<Sge>& sges : lists) {
    chain.push_back(NextRequest(end, sges));
  }
  Must(end.side.qp().PostSend(chain));
}

void Workload::PostReceives(End& end) {
  while (!end.awaiting_receive.empty() && end.receives.size() < kDepth) {
    Request& receive = end.receives.emplace_back(std::move(end.awaiting_receive.front()));
    end.awaiting_receive.pop_front();
    receive.id = end.side.NextId();
    const std::size_t spare = random_.OneIn(2) ? 0 : random_.Between(0, kSpareBytes);
    receive.landing = Scatter(kDepth + end.receives_posted++ % kDepth,
                              (IsWrite(receive.opcode) ? 0 : receive.data.size()) + spare,
                              end.side.options().receive_sges);
    std::vector<Sge> sges;
    for (const Piece& piece : receive.landing) {
      sges.push_back(end.side.region().Slice(piece.offset, piece.length));
    }
    Must(end.side.qp().PostReceive({.id = receive.id, .local = sges}));
  }
}

void Workload::Land(End& end, const Request& request) {
  std::span<const std::byte> rest = request.data;
  for (const Piece& piece : request.landing) {
    const std::span part = rest.first(std::min(rest.size(), piece.length));
    rest = rest.subspan(part.size());
    std::ranges::copy(part, end.shadow.begin() + piece.offset);
    if (!std::ranges::equal(part, end.side.memory().subspan(piece.offset, part.size()))) {
      Fail(end.side, request.opcode, " ", request.id, " of ", request.data.size(),
           " bytes left wrong data in entry ", &piece - request.landing.data(), " of ",
           request.landing.size());
    }
  }
}

void Workload::CompleteRequests(End& end, const Completion& completion) {
  while (!end.requests.empty()) {
    const Request request = std::move(end.requests.front());
    end.requests.pop_front();
    Land(end, request);
    if (request.signalled) {
      if (completion.id != request.id || completion.opcode != request.opcode ||
          completion.length != request.data.size()) {
        Fail(end.side, request.opcode, " ", request.id, " completed as ", completion);
      }
      return;
    }
  }
  Fail(end.side, "nothing was due for ", completion);
}

void Workload::CompleteReceive(End& end, const Completion& completion) {
  if (end.receives.empty()) {
    Fail(end.side, "nothing was due for ", completion);
  }
  const Request& receive = end.receives.front();
  const bool is_write = IsWrite(receive.opcode);
  if (completion.id != receive.id || completion.length != receive.data.size() ||
      completion.opcode != (is_write ? Opcode::kReceiveWriteWithImmediate : Opcode::kReceive) ||
      completion.solicited != receive.solicited ||
      completion.immediate.has_value() == (receive.opcode == Opcode::kSend) ||
      completion.immediate.value_or(receive.immediate) != receive.immediate) {
    Fail(end.side, "receive ", receive.id, " for a ", receive.opcode, " completed as ", completion);
  }
  if (!is_write) {
    Land(end, receive);
  }
  end.receives.pop_front();
}

bool Workload::Poll(End& end) {
  bool progressed = false;
  while (const std::optional<Completion> completion = end.side.cq().Poll()) {
    progressed = true;
    if (!completion->ok()) {
      Fail(end.side, *completion);
    }
    if (IsReceive(*completion)) {
      CompleteReceive(end, *completion);
    } else {
      CompleteRequests(end, *completion);
    }
  }
  return progressed;
}

bool Workload::Done() const {
  return std::ranges::all_of(ends_, [&](const End& end) {
    return end.posted == options_.requests && end.requests.empty() &&
           end.awaiting_receive.empty() && end.receives.empty();
  });
}

void Workload::Run() {
  const Time longest_silence = kPatience + 9 * Time{std::int64_t{4096} << options_.timeout};
  sim::Fabric& fabric = nic_.fabric();
  Time last_progress = fabric.Now();
  while (!Done()) {
    for (End& end : ends_) {
      if (Poll(end)) {
        last_progress = fabric.Now();
      }
      if (random_.OneIn(3)) {
        PostRequests(end);
      }
      if (!random_.OneIn(4)) {
        PostReceives(*end.peer);
      }
      if (fabric.Now() - last_progress > longest_silence && !end.requests.empty()) {
        Fail(end.side, end.requests.front().opcode, " ", end.requests.front().id, " is stuck");
      }
    }
    fabric.RunFor(Time{random_.Between(50, 2000)});
  }

  nic_.Settle();
  for (End& end : ends_) {
    Poll(end);
    const auto wrong = std::ranges::mismatch(end.shadow, end.side.memory());
    if (wrong.in1 != end.shadow.end()) {
      Fail(end.side, "memory differs from its shadow at byte ", wrong.in1 - end.shadow.begin());
    }
  }
}

}  // namespace skerry::cosim
