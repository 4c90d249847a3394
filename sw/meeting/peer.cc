#include "sw/meeting/peer.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <string>
#include <utility>

namespace skerry::meeting {
namespace {

constexpr std::chrono::milliseconds kPulsePeriod{200};
constexpr std::chrono::seconds kLinger{2};

}  // namespace

Peer::Peer(remote::Descriptor socket, const Protocol& protocol, std::chrono::milliseconds timeout)
    : socket_(std::move(socket)), protocol_(protocol), timeout_(timeout) {
  const int on = 1;
  const timeval patience{.tv_sec = timeout.count() / 1000,
                         .tv_usec = timeout.count() % 1000 * 1000};
  fcntl(socket_.get(), F_SETFL, 0);
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  Write(Preamble(protocol_));
  listener_ = StartWithoutSignals([this] { Fail(Listen()); });
}

// Closing a socket that has unread bytes would discard what it has not sent yet.
Peer::~Peer() {
  shutdown(socket_.get(), SHUT_WR);
  {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kLinger, [this] { return failure_.has_value(); });
  }
  shutdown(socket_.get(), SHUT_RDWR);
  listener_.join();
}

void Peer::Send(const Message& message) {
  const std::lock_guard lock(writing_);
  Write(Encode(message));
}

// Of a broken connection, the reading thread learns the better cause.
void Peer::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) {
      if (errno == EAGAIN) {
        Fail({ErrorCode::kTimeout, "the peer has read nothing for " + InSeconds(timeout_)});
      }
      return;
    }
    bytes.remove_prefix(count < 0 ? 0 : static_cast<std::size_t>(count));
  }
}

Error Peer::Listen() {
  Decoder decoder(protocol_);
  bool greeted = false;
  std::array<char, 4096> buffer{};
  for (auto heard = Clock::now(), pulsed = heard; true;) {
    if (pollfd wanted{socket_.get(), POLLIN}; poll(&wanted, 1, kPulsePeriod.count()) > 0) {
      const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (count <= 0) {
        const int cause = count == 0 ? ECONNRESET : errno;
        shutdown(socket_.get(), SHUT_WR);  // The peer lingers until it sees this.
        return {ErrorCode::kIo, cause == ECONNRESET
                                    ? "the peer closed the connection"
                                    : std::string("the peer is lost: ") + std::strerror(cause)};
      }
      decoder.Add({buffer.data(), static_cast<std::size_t>(count)});
    }
    while (true) {
      SKERRY_ASSIGN_OR_RETURN(std::optional<Message> message, decoder.Next());
      if (!message) {
        break;
      }
      // Pulses do not excuse a missing greeting.
      greeted |= message->kind != kPulse;
      heard = greeted ? Clock::now() : heard;
      SKERRY_RETURN_IF_ERROR(Deliver(std::move(*message)));
    }
    if (Clock::now() - heard >= timeout_) {
      return {ErrorCode::kTimeout, "the peer has been silent for " + InSeconds(timeout_)};
    }
    if (const std::unique_lock lock(writing_, std::try_to_lock);
        lock && Clock::now() - pulsed >= kPulsePeriod) {
      Write(Encode({kPulse}));
      pulsed = Clock::now();
    }
  }
}

Result<void> Peer::Deliver(Message message) {
  if (message.kind == kFailure) {
    shutdown(socket_.get(), SHUT_WR);
    return Error(ErrorCode::kIo, "the peer failed: " + Printable(message.text));
  }
  const std::lock_guard lock(mutex_);
  if (inbox_.size() == protocol_.max_waiting) {
    return BrokenProtocol("it does not wait for answers");
  }
  if (message.kind != kPulse) {
    inbox_.push_back(std::move(message));
    changed_.notify_all();
  }
  return {};
}

void Peer::Fail(const Error& error) {
  const std::lock_guard lock(mutex_);
  failure_ = failure_.value_or(error);
  changed_.notify_all();
}

Result<std::optional<Message>> Peer::Take(std::chrono::milliseconds wait) {
  std::unique_lock lock(mutex_);
  if (wait.count() > 0) {
    changed_.wait_for(lock, wait, [this] { return !inbox_.empty() || failure_; });
  }
  if (inbox_.empty()) {
    return failure_ ? Result<std::optional<Message>>(*failure_) : std::nullopt;
  }
  std::optional message = std::move(inbox_.front());
  inbox_.pop_front();
  return message;
}

bool Peer::has_message() const {
  const std::lock_guard lock(mutex_);
  return !inbox_.empty();
}

Result<void> Peer::Check() const {
  const std::lock_guard lock(mutex_);
  return failure_ ? *failure_ : Result<void>();
}

std::thread StartWithoutSignals(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::thread thread(std::move(work));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace skerry::meeting
