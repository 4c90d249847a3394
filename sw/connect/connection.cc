#include "sw/connect/connection.h"

#include <algorithm>
#include <ostream>
#include <sstream>
#include <utility>

#include "sw/connect/channel.h"
#include "sw/connect/dialogue.h"

namespace skerry::conn {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using std::chrono::nanoseconds;

// A change of the tally ends no wait for a completion. So a wait looks up often at first, and then
// after pauses that add an eighth to its length.
constexpr nanoseconds kShortestPause = 200ns;
constexpr nanoseconds kLongestPause = 100us;
constexpr milliseconds kSocketPause = 10ms;

}  // namespace

Connection::Connection(std::uint32_t id, std::unique_ptr<Channel> channel, milliseconds timeout)
    : id_(id), timeout_(timeout), channel_(std::move(channel)) {}

Connection::~Connection() = default;

std::span<std::byte> Connection::buffer() const { return channel_->buffer(); }
const Endpoint& Connection::local() const { return channel_->ours().endpoint; }
const Endpoint& Connection::remote() const { return channel_->theirs().endpoint; }

Result<void> Connection::PostWrite(const Transfer& transfer, const PostOptions& options) {
  SKERRY_RETURN_IF_ERROR(AwaitRoom());
  return Named(channel_->Write(transfer, options));
}

Result<void> Connection::PostRead(const Transfer& transfer, const PostOptions& options) {
  SKERRY_RETURN_IF_ERROR(AwaitRoom());
  return Named(channel_->Read(transfer, options));
}

Result<void> Connection::PostSend(std::size_t offset, std::size_t length,
                                  const PostOptions& options) {
  SKERRY_RETURN_IF_ERROR(AwaitRoom());
  return Named(channel_->Send(offset, length, options));
}

Result<void> Connection::PostParameters(const ParameterMessage& message,
                                        const PostOptions& options) {
  SKERRY_RETURN_IF_ERROR(AwaitRoom());
  return Named(channel_->Send(message, options));
}

Result<std::vector<std::byte>> Connection::Receive(Timeout timeout) {
  SKERRY_RETURN_IF_ERROR(AwaitMessage(timeout));
  std::vector<std::byte> message(channel_->message().begin(), channel_->message().end());
  channel_->DropMessage();
  return message;
}

Result<ParameterMessage> Connection::ReceiveParameters(Timeout timeout) {
  SKERRY_RETURN_IF_ERROR(AwaitMessage(timeout));
  Result<ParameterMessage> message = ParameterMessage::FromBytes(channel_->message());
  if (!message) {
    return Named(message.error().code(), message.error().message());
  }
  channel_->DropMessage();
  return message;
}

// The pause lets a simulator in this process move on.
Result<Counters> Connection::Poll() {
  SKERRY_RETURN_IF_ERROR(CheckMet());
  Progress(kShortestPause);
  const Counters counters = channel_->counters();
  if (std::exchange(last_polled_, counters) == counters && failure_) {
    return *failure_;
  }
  return counters;
}

Counters Connection::counters() const { return channel_->counters(); }

Result<void> Connection::Await(const Counters& least, Timeout timeout) {
  Result<void> outcome = WaitFor("the counters", Source::kNic, DeadlineOf(timeout), [&] {
    const Counters now = channel_->counters();
    return now.landed >= least.landed && now.sent >= least.sent &&
           now.acknowledged >= least.acknowledged;
  });
  if (outcome || !connected()) {
    return outcome;
  }
  std::ostringstream message;
  message << outcome.error() << ". They are " << channel_->counters() << ", and not " << least;
  return Error(outcome.error().code(), message.str());
}

Result<void> Connection::Drain(Timeout timeout) { return DrainBy(DeadlineOf(timeout)); }

void Connection::Clear(CounterKind counter) {
  if (dialogue_) {
    Progress();
    channel_->Clear(counter);
  }
}

void Connection::ClearAll() {
  Clear(CounterKind::kLanded);
  channel_->Clear(CounterKind::kSent);
  channel_->Clear(CounterKind::kAcknowledged);
}

Result<void> Connection::Barrier(Timeout timeout) {
  const Deadline deadline = DeadlineOf(timeout);
  SKERRY_RETURN_IF_ERROR(DrainBy(deadline));
  if (!in_barrier_) {
    SKERRY_RETURN_IF_ERROR(CheckOpen());
    dialogue_->EnterBarrier(channel_->sends_posted());
    in_barrier_ = true;
  }
  SKERRY_RETURN_IF_ERROR(WaitFor("the peer's barrier", Source::kSocket, deadline, [this] {
    return dialogue_->peer_reached_barrier() && PeersSendsAreIn();
  }));
  in_barrier_ = false;
  return {};
}

Result<void> Connection::SendWord(std::uint32_t word, Timeout timeout) {
  SKERRY_RETURN_IF_ERROR(WaitFor("the peer to take a word", Source::kSocket, DeadlineOf(timeout),
                                 [this] { return dialogue_->has_room_for_word(); }));
  SKERRY_RETURN_IF_ERROR(CheckOpen());
  dialogue_->SendWord(word);
  return {};
}

Result<std::uint32_t> Connection::ReceiveWord(Timeout timeout) {
  SKERRY_RETURN_IF_ERROR(WaitFor("a word", Source::kSocket, DeadlineOf(timeout),
                                 [this] { return dialogue_->has_word(); }));
  return dialogue_->TakeWord();
}

Result<void> Connection::Close(Timeout timeout) {
  const Deadline deadline = DeadlineOf(timeout);
  SKERRY_RETURN_IF_ERROR(DrainBy(deadline));
  if (!dialogue_->said_goodbye()) {
    SKERRY_RETURN_IF_ERROR(CheckOpen());
    dialogue_->SayGoodbye(channel_->sends_posted());
  }
  SKERRY_RETURN_IF_ERROR(
      WaitFor("the peer to close", Source::kSocket, deadline, [this] { return PeerIsDone(); }));
  End(Named(ErrorCode::kWrongState, "it is closed"));
  return {};
}

Connection::Deadline Connection::DeadlineOf(Timeout timeout) const {
  return {Clock::now(), std::max(timeout.value_or(timeout_), 0ms)};
}

Error Connection::Named(ErrorCode code, const std::string& message) const {
  return {code, "connection " + std::to_string(id_) + ": " + message};
}

Result<void> Connection::Named(const Result<void>& outcome) const {
  return outcome ? outcome : Named(outcome.error().code(), outcome.error().message());
}

Result<void> Connection::CheckMet() const {
  return dialogue_ ? Result<void>()
                   : Named(ErrorCode::kWrongState, "it has no peer: call Connect or Accept first");
}

Result<void> Connection::CheckOpen() const {
  if (failure_) {
    return *failure_;
  }
  return dialogue_->said_goodbye() ? Named(ErrorCode::kWrongState, "it is closing")
                                   : Result<void>();
}

Result<void> Connection::AwaitRoom() {
  SKERRY_RETURN_IF_ERROR(WaitFor("room for a request", Source::kNic, DeadlineOf({}),
                                 [this] { return channel_->has_room(); }));
  return CheckOpen();
}

Result<void> Connection::AwaitMessage(Timeout timeout) {
  return WaitFor("a message", Source::kNic, DeadlineOf(timeout),
                 [this] { return channel_->has_message(); });
}

Result<void> Connection::DrainBy(const Deadline& deadline) {
  return WaitFor("its requests to complete", Source::kNic, deadline,
                 [this] { return channel_->drained(); });
}

Result<void> Connection::WaitFor(std::string_view what, Source source, const Deadline& deadline,
                                 const std::function<bool()>& done) {
  SKERRY_RETURN_IF_ERROR(CheckMet());
  Progress();
  nanoseconds paused{};
  for (bool late = false; !done();) {
    if (failure_) {
      return *failure_;
    }
    if (PeerIsDone()) {
      return Named(ErrorCode::kIo,
                   "the peer is closing, and this end waits for " + std::string(what));
    }
    if (late) {
      return Named(ErrorCode::kTimeout,
                   "waited " + meeting::InSeconds(deadline.timeout) + " for " + std::string(what) +
                       (channel_->sends_outstanding() ? " (is the peer's inbox full?)" : ""));
    }
    if (source == Source::kNic || !channel_->drained() || !PeersSendsAreIn()) {
      const nanoseconds pause = std::clamp(paused / 8, kShortestPause, kLongestPause);
      paused += pause;
      Progress(pause);
    } else {
      Progress({}, std::min(kSocketPause, deadline.timeout));
    }
    late = std::chrono::floor<milliseconds>(Clock::now() - deadline.start) >= deadline.timeout;
  }
  return {};
}

// The socket comes first: what the peer did before it spoke or left is then in memory.
void Connection::Progress(nanoseconds for_nic, milliseconds for_socket) {
  if (failure_) {
    return;
  }
  const Result<void> heard = dialogue_->Progress(for_socket);
  const Result<void> seen = channel_->Progress(for_nic);
  if (!heard || !seen) {
    const Error& cause = heard ? seen.error() : heard.error();
    dialogue_->GiveUp(cause.message());
    End(Named(cause.code(), cause.message()));
  }
}

// Completions may land until the queue pair has stopped. Those that it flushes say nothing new.
void Connection::End(const Error& cause) {
  if (!std::exchange(failure_, cause)) {
    channel_->Stop();
    (void)channel_->Progress({});
  }
}

// An ACK may reach the peer before the receive's completion reaches this host.
bool Connection::PeersSendsAreIn() const {
  return channel_->sends_received() >= dialogue_->peers_sends();
}

// Nothing more can happen without a post at this end.
bool Connection::PeerIsDone() const {
  return dialogue_->heard_goodbye() && PeersSendsAreIn() && channel_->drained();
}

std::ostream& operator<<(std::ostream& out, const Counters& counters) {
  return out << "{landed " << counters.landed << ", sent " << counters.sent << ", acknowledged "
             << counters.acknowledged << '}';
}

}  // namespace skerry::conn
