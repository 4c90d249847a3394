// What a group does once it is set up.

#include <algorithm>
#include <functional>

#include "sw/onesided/group.h"
#include "sw/onesided/internal/errors.h"
#include "sw/onesided/internal/state.h"

namespace skerry::onesided {
namespace {

using internal::Engine;
using internal::Invalid;
using internal::Link;
using internal::MakeError;
using internal::Message;
using internal::Transfer;
using internal::Walk;

Result<void> CheckData(const char* name, std::span<const std::byte> data) {
  if (data.size() > kMaxDataBytes) {
    return Invalid(name, " has ", data.size(), " bytes, and at most ", kMaxDataBytes, " fit");
  }
  return {};
}

Message WithData(Message message, std::span<const std::byte> data) {
  message.data_bytes = static_cast<std::uint8_t>(data.size());
  std::ranges::copy(data, message.data.begin());
  return message;
}

Message EntryMessage(QueueId queue, std::span<const std::byte> entry) {
  return WithData(
      {.kind = Message::Kind::kEntry, .lane = static_cast<std::uint16_t>(internal::LaneOf(queue))},
      entry);
}

Data DataOf(const Message& message) {
  return Data(std::span(message.data).first(message.data_bytes));
}

// Where `memory` starts, as the NIC counts.
Result<Sge> Locate(std::span<const std::optional<MemoryRegion>> windows,
                   std::span<const std::byte> memory) {
  const auto start = reinterpret_cast<std::uintptr_t>(memory.data());
  for (const std::optional<MemoryRegion>& window : windows) {
    if (!window) {
      continue;
    }
    const std::uintptr_t offset = start - reinterpret_cast<std::uintptr_t>(window->bytes().data());
    if (offset <= window->size() && memory.size() <= window->size() - offset) {
      return window->Slice(offset, 0);
    }
  }
  return Invalid("the local memory is not inside one of this rank's windows");
}

Result<RemoteBuffer> WindowAt(const Link& link, WindowId window) {
  if (link.failure()) {
    return *link.failure();
  }
  if (const std::optional<RemoteBuffer> buffer = link.Window(window)) {
    return *buffer;
  }
  return MakeError(ErrorCode::kNotFound, "rank ", link.peer(), " has no window ", window);
}

Result<RemoteAddress> Resolve(const Link& link, const Remote& remote, std::uint64_t reach) {
  SKERRY_ASSIGN_OR_RETURN(const RemoteBuffer window, WindowAt(link, remote.window));
  if (remote.offset > window.length || reach > window.length - remote.offset) {
    return Invalid("a range of ", reach, " bytes at offset ", remote.offset, " is outside window ",
                   remote.window, " of rank ", remote.rank, ", which has ", window.length);
  }
  return window.At(remote.offset);
}

Result<void> CheckTicket(const Link& link, std::uint64_t ticket) {
  return ticket <= link.posted() ? Result<void>() : Invalid("the request is another group's");
}

}  // namespace

Result<void> Group::CheckRank(Rank rank) const {
  SKERRY_RETURN_IF_ERROR(CheckJoined());
  if (rank >= size()) {
    return MakeError(ErrorCode::kNotFound, "there is no rank ", rank, " in a group of ", size());
  }
  return {};
}

Result<void> Group::CheckQueue(QueueId queue) const {
  SKERRY_RETURN_IF_ERROR(CheckJoined());
  if (queue >= state_->options.queues) {
    return MakeError(ErrorCode::kNotFound, "there is no queue ", queue, ": each rank has ",
                     state_->options.queues, ", numbered from 0");
  }
  return {};
}

Result<void> Group::CheckEntry(Rank rank, QueueId queue, std::span<const std::byte> entry) const {
  SKERRY_RETURN_IF_ERROR(CheckRank(rank));
  SKERRY_RETURN_IF_ERROR(CheckQueue(queue));
  return CheckData("the entry", entry);
}

Result<std::uint64_t> Group::WindowSize(Rank rank, WindowId window) const {
  SKERRY_RETURN_IF_ERROR(CheckRank(rank));
  const auto lock = state_->engine->Enter();
  SKERRY_ASSIGN_OR_RETURN(const auto buffer, WindowAt(state_->engine->links()[rank], window));
  return buffer.length;
}

Result<Request> Group::Start(Operation operation, std::span<const std::byte> memory,
                             const Layout& layout, const Remote& remote, const Notice& notice) {
  SKERRY_RETURN_IF_ERROR(CheckRank(remote.rank));
  const std::span<const std::byte> data = notice.value_or(std::span<const std::byte>());
  SKERRY_RETURN_IF_ERROR(CheckData("the notice", data));
  SKERRY_ASSIGN_OR_RETURN(const Walk here, Walk::Over(layout, memory.size()));
  const std::uint64_t bytes = here.left();
  SKERRY_ASSIGN_OR_RETURN(const Walk there, Walk::Over(remote.layout, bytes));
  if (here.reach() > memory.size()) {
    return Invalid("the local layout spans ", here.reach(), " bytes, and its memory has ",
                   memory.size());
  }
  if (there.left() != bytes) {
    return Invalid("the local layout holds ", bytes, " bytes, and the remote one ", there.left());
  }

  Engine& engine = *state_->engine;
  auto lock = engine.Enter();
  Link& link = engine.links()[remote.rank];
  SKERRY_ASSIGN_OR_RETURN(const RemoteAddress target, Resolve(link, remote, there.reach()));
  Sge start;
  if (bytes > 0 && !Transfer::GoesInline(operation, bytes)) {
    SKERRY_ASSIGN_OR_RETURN(start, Locate(state_->windows, memory.first(here.reach())));
  }
  std::optional<Message> message;
  if (notice) {
    SKERRY_RETURN_IF_ERROR(engine.Reserve(lock, link, internal::kCompletionLane));
    const auto kind = operation == Operation::kPut ? Message::Kind::kPut : Message::Kind::kGet;
    message = WithData({.kind = kind,
                        .lane = internal::kCompletionLane,
                        .window = remote.window,
                        .offset = remote.offset,
                        .size = bytes},
                       data);
  }
  Transfer transfer(operation, memory.data(), start, here, target, there);
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t ticket,
                          engine.Post(lock, link, transfer, message ? &*message : nullptr));
  return Request(remote.rank, ticket);
}

Result<Request> Group::StartPut(const Local<const std::byte>& from, const Remote& to,
                                const Notice& notice) {
  return Start(Operation::kPut, from.memory, from.layout, to, notice);
}

Result<Request> Group::StartGet(const Local<std::byte>& into, const Remote& from,
                                const Notice& notice) {
  return Start(Operation::kGet, into.memory, into.layout, from, notice);
}

Result<void> Group::Put(const Local<const std::byte>& from, const Remote& to,
                        const Notice& notice) {
  SKERRY_ASSIGN_OR_RETURN(const Request request, StartPut(from, to, notice));
  return Wait(request);
}

Result<void> Group::Get(const Local<std::byte>& into, const Remote& from, const Notice& notice) {
  SKERRY_ASSIGN_OR_RETURN(const Request request, StartGet(into, from, notice));
  return Wait(request);
}

Result<bool> Group::Test(Request request, std::chrono::nanoseconds timeout) {
  SKERRY_RETURN_IF_ERROR(CheckRank(request.rank_));
  auto lock = state_->engine->Enter();
  const Link& link = state_->engine->links()[request.rank_];
  SKERRY_RETURN_IF_ERROR(CheckTicket(link, request.ticket_));
  const auto complete = [&] { return link.completed() >= request.ticket_; };
  state_->engine->Await(lock, timeout, [&] { return complete() || link.failure(); });
  if (!complete() && link.failure()) {
    return *link.failure();
  }
  return complete();
}

Result<void> Group::Wait(Request request) {
  SKERRY_RETURN_IF_ERROR(CheckRank(request.rank_));
  auto lock = state_->engine->Enter();
  Link& link = state_->engine->links()[request.rank_];
  SKERRY_RETURN_IF_ERROR(CheckTicket(link, request.ticket_));
  return state_->engine->AwaitTicket(lock, link, request.ticket_);
}

// The NIC acknowledges a request only when it and all before it are in the host's memory.
Result<void> Group::Fence(Rank rank) {
  SKERRY_RETURN_IF_ERROR(CheckRank(rank));
  Engine& engine = *state_->engine;
  auto lock = engine.Enter();
  return engine.RoundTrip(lock, engine.links().subspan(rank, 1), std::mem_fn(&Link::PostProbe));
}

Result<void> Group::FenceAll() {
  SKERRY_RETURN_IF_ERROR(CheckJoined());
  Engine& engine = *state_->engine;
  auto lock = engine.Enter();
  return engine.RoundTrip(lock, engine.links(), std::mem_fn(&Link::PostProbe));
}

Result<void> Group::Barrier() {
  SKERRY_RETURN_IF_ERROR(CheckJoined());
  const std::lock_guard one_at_a_time(state_->barrier_mutex);
  Engine& engine = *state_->engine;
  auto lock = engine.Enter();
  const std::span<Link> links = engine.links();
  const std::uint64_t passed = state_->barriers_passed;
  if (links[rank()].barriers_sent() == passed) {
    SKERRY_RETURN_IF_ERROR(engine.RoundTrip(lock, links, std::mem_fn(&Link::PostProbe)));
    // A rank may leave as soon as it has this message, though its acknowledgement was lost.
    (void)engine.RoundTrip(lock, links, std::mem_fn(&Link::PostBarrier));
  }
  const auto absent = [&](const Link& link) { return link.barriers_seen() == passed; };
  const auto lost = [&](const Link& link) { return absent(link) && link.failure(); };
  const auto decided = [&] {
    return std::ranges::none_of(links, absent) || std::ranges::any_of(links, lost);
  };
  engine.Await(lock, state_->options.timeout, decided);
  for (Link& link : links) {
    if (absent(link) && !decided()) {
      engine.CheckAlive(lock, link);
    }
  }
  if (const auto link = std::ranges::find_if(links, lost); link != links.end()) {
    return *link->failure();
  }
  if (const auto link = std::ranges::find_if(links, absent); link != links.end()) {
    return MakeError(ErrorCode::kTimeout, "rank ", link->peer(), " has not come to the barrier");
  }
  ++state_->barriers_passed;
  return {};
}

Result<void> Group::Append(Rank rank, QueueId queue, std::span<const std::byte> entry) {
  SKERRY_RETURN_IF_ERROR(CheckEntry(rank, queue, entry));
  Engine& engine = *state_->engine;
  auto lock = engine.Enter();
  Link& link = engine.links()[rank];
  SKERRY_RETURN_IF_ERROR(engine.Reserve(lock, link, internal::LaneOf(queue)));
  SKERRY_RETURN_IF_ERROR(engine.AwaitRoom(lock, link));
  link.Post(EntryMessage(queue, entry));
  return link.failure() ? *link.failure() : Result<void>();
}

Result<bool> Group::TryAppend(Rank rank, QueueId queue, std::span<const std::byte> entry) {
  SKERRY_RETURN_IF_ERROR(CheckEntry(rank, queue, entry));
  Engine& engine = *state_->engine;
  auto lock = engine.Enter();
  Link& link = engine.links()[rank];
  const internal::Lane lane = internal::LaneOf(queue);
  const bool fits = engine.Await(lock, {}, [&] { return link.HasCredit(lane) && link.room() > 0; });
  if (fits) {
    link.SpendCredit(lane);
    link.Post(EntryMessage(queue, entry));
  }
  if (link.failure()) {
    return *link.failure();
  }
  return fits;
}

Result<std::optional<QueueEntry>> Group::Take(QueueId queue, std::chrono::nanoseconds timeout) {
  SKERRY_RETURN_IF_ERROR(CheckQueue(queue));
  auto lock = state_->engine->Enter();
  SKERRY_ASSIGN_OR_RETURN(const auto arrival,
                          state_->engine->Take(lock, internal::LaneOf(queue), timeout));
  if (!arrival) {
    return std::nullopt;
  }
  return QueueEntry{arrival->sender, DataOf(arrival->message)};
}

Result<std::optional<TargetCompletion>> Group::TakeCompletion(std::chrono::nanoseconds timeout) {
  SKERRY_RETURN_IF_ERROR(CheckJoined());
  auto lock = state_->engine->Enter();
  SKERRY_ASSIGN_OR_RETURN(const auto arrival,
                          state_->engine->Take(lock, internal::kCompletionLane, timeout));
  if (!arrival) {
    return std::nullopt;
  }
  const Message& message = arrival->message;
  return TargetCompletion{
      .operation = message.kind == Message::Kind::kGet ? Operation::kGet : Operation::kPut,
      .initiator = arrival->sender,
      .window = message.window,
      .offset = message.offset,
      .size = message.size,
      .data = DataOf(message)};
}

}  // namespace skerry::onesided
