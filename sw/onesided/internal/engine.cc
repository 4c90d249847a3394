#include "sw/onesided/internal/engine.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "sw/onesided/internal/errors.h"

namespace skerry::onesided::internal {
namespace {

// Threads that rely on another's watch see their deadlines this often.
constexpr std::chrono::nanoseconds kLongestWatch = std::chrono::milliseconds{1};

}  // namespace

Result<std::unique_ptr<Engine>> Engine::Create(Device& device, ProtectionDomain& domain,
                                               std::uint32_t ranks, const GroupOptions& options) {
  const DeviceLimits& limits = device.limits();
  const std::uint32_t sends = Link::SendDepth(options);
  const std::uint32_t receives = Link::ReceiveDepth(options);
  const std::uint64_t depth = std::uint64_t{ranks} * (sends + receives);
  if (sends > limits.send_depth || receives > limits.receive_depth ||
      depth > limits.completion_queue_depth) {
    return Invalid("queues, queue_depth and send_depth are too large for ", ranks,
                   " ranks: they need ", sends, " sends and ", receives, " receives a rank, and ",
                   depth, " completions, where the device has ", limits.send_depth, ", ",
                   limits.receive_depth, " and ", limits.completion_queue_depth);
  }
  SKERRY_ASSIGN_OR_RETURN(
      auto completions,
      CompletionQueue::Create(device, {.depth = static_cast<std::uint32_t>(depth)}));
  std::unique_ptr<Engine> engine(new Engine(std::move(completions), options.timeout));
  for (Rank peer = 0; peer < ranks; ++peer) {
    SKERRY_ASSIGN_OR_RETURN(Link link, Link::Create(domain, engine->completions_, peer, options));
    engine->links_.push_back(std::move(link));
  }
  engine->inboxes_.assign(LaneOf(options.queues), Inbox(std::size_t{ranks} * options.queue_depth));
  return engine;
}

Engine::Engine(CompletionQueue completions, std::chrono::nanoseconds timeout)
    : timeout_(timeout), completions_(std::move(completions)) {}

void Engine::Handle(std::size_t count) {
  for (const Completion& completion : std::span(polled_).first(count)) {
    links_[Link::RankOf(completion)].Handle(completion, inboxes_);
  }
}

void Engine::Poll() {
  for (std::size_t count = polled_.size(); !watched_ && count == polled_.size();) {
    count = completions_.Poll(polled_);
    Handle(count);
  }
  for (Link& link : links_) {
    link.Collect(inboxes_);
  }
  NoticeDeviceFailure();
}

Result<void> Engine::CheckDevice() const {
  return device_failed_ ? Error(ErrorCode::kDeviceFailure, kDeviceFailed) : Result<void>();
}

void Engine::NoticeDeviceFailure() {
  if (!device_failed_ && std::ranges::any_of(links_, &Link::DeviceHasFailed)) {
    device_failed_ = true;
    for (Link& link : links_) {
      link.Fail(ErrorCode::kDeviceFailure, kDeviceFailed);
    }
  }
}

void Engine::Sleep(Lock& lock, std::chrono::nanoseconds most) {
  if (watched_) {
    watch_ended_.wait(lock);
    return;
  }
  const std::chrono::nanoseconds duration = std::min(most, kLongestWatch);
  watched_ = true;
  lock.unlock();
  const std::size_t count = completions_.Wait(polled_, duration);
  lock.lock();
  watched_ = false;
  ++ticks_.waits;
  if (count == 0) {
    ticks_.quiet += duration;
  } else {
    ticks_.newest = polled_[count - 1].timestamp;
  }
  Handle(count);
  Poll();
  watch_ended_.notify_all();
}

template <typename Condition>
Result<void> Engine::AwaitPeer(Lock& lock, Link& link, Condition done) {
  while (!done()) {
    if (link.failure()) {
      return *link.failure();
    }
    const std::uint64_t before = link.completed();
    if (!Await(lock, timeout_, [&] { return link.completed() != before || link.failure(); })) {
      link.Fail(ErrorCode::kTimeout, "it completed nothing within the group's timeout");
    }
  }
  return {};
}

Result<void> Engine::AwaitRoom(Lock& lock, Link& link) {
  return AwaitPeer(lock, link, [&] { return link.room() > 0; });
}

Result<void> Engine::AwaitTicket(Lock& lock, Link& link, std::uint64_t ticket) {
  return AwaitPeer(lock, link, [&] { return link.completed() >= ticket; });
}

void Engine::CheckAlive(Lock& lock, Link& link) {
  (void)RoundTrip(lock, {&link, 1}, std::mem_fn(&Link::PostProbe));
}

Result<void> Engine::Reserve(Lock& lock, Link& link, Lane lane) {
  if (!Await(lock, timeout_, [&] { return link.HasCredit(lane) || link.failure(); })) {
    CheckAlive(lock, link);
  }
  if (link.failure()) {
    return *link.failure();
  }
  if (!link.HasCredit(lane) && lane == kCompletionLane) {
    return MakeError(ErrorCode::kTimeout, "rank ", link.peer(),
                     " has not taken this rank's target completions, so nothing was sent");
  }
  if (!link.HasCredit(lane)) {
    return MakeError(ErrorCode::kTimeout, "queue ", lane - LaneOf(0), " of rank ", link.peer(),
                     " stayed full, so nothing was sent");
  }
  link.SpendCredit(lane);
  return {};
}

Result<std::uint64_t> Engine::Post(Lock& lock, Link& link, Transfer& transfer,
                                   const Message* notice) {
  while (!transfer.done() || notice != nullptr) {
    SKERRY_RETURN_IF_ERROR(AwaitRoom(lock, link));
    const std::size_t most = std::min<std::size_t>(link.room(), kChainLength);
    std::size_t length = 0;
    for (; length < most && !transfer.done(); ++length) {
      chain_[length] = transfer.Next(sges_[length]);
    }
    if (length < most && notice != nullptr) {
      chain_[length++] = Link::RequestFor(*std::exchange(notice, nullptr));
    }
    link.Post(std::span(chain_).first(length));
  }
  if (link.failure()) {
    return *link.failure();
  }
  return link.posted();
}

Result<std::optional<Arrival>> Engine::Take(Lock& lock, Lane lane,
                                            std::chrono::nanoseconds timeout) {
  Inbox& inbox = inboxes_[lane];
  if (Await(lock, timeout, [&] { return !inbox.empty(); })) {
    const Arrival arrival = inbox.Pop();
    links_[arrival.sender].ReturnCredit(lane);
    return arrival;
  }
  SKERRY_RETURN_IF_ERROR(CheckDevice());
  return std::nullopt;
}

}  // namespace skerry::onesided::internal
