#include "sw/daemon/socket_port.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "driver/remote/socket.h"

namespace skerry::daemon {
namespace {

enum Watch : std::size_t { kPeer, kListener };

constexpr const char* kStalled = "dropped a peer that stalled";

}  // namespace

Result<std::unique_ptr<SocketPort>> SocketPort::Listen(const std::string& path, Log log) {
  std::unique_ptr<SocketPort> port(new SocketPort(path, std::move(log)));
  SKERRY_ASSIGN_OR_RETURN(port->listener_, Listener::Open(path, remote::Carries::kStream));
  return port;
}

Result<std::unique_ptr<SocketPort>> SocketPort::Connect(const std::string& path, Log log) {
  std::unique_ptr<SocketPort> port(new SocketPort(path, std::move(log)));
  SKERRY_RETURN_IF_ERROR(port->Dial());
  return port;
}

SocketPort::~SocketPort() {
  if (peer_) {
    peer_->Write(Clock::now());
  }
}

void SocketPort::Send(std::span<const std::byte> frame) {
  if (!peer_) {
    ++counts_.frames_unplugged;
  } else if (!peer_->Queue(frame)) {
    ++counts_.frames_overflowed;
  }
}

std::array<pollfd, SocketPort::kWatched> SocketPort::Watched() const {
  std::array<pollfd, kWatched> watched{{{-1, POLLIN | POLLRDHUP}, {-1, POLLIN}}};
  if (peer_) {
    watched[kPeer].fd = peer_->descriptor();
    watched[kPeer].events |= peer_->has_output() ? POLLOUT : 0;
  }
  if (listener_ && !newcomer_ && !retry_at_) {
    watched[kListener].fd = listener_->socket().get();
  }
  return watched;
}

SocketPort::Clock::time_point SocketPort::deadline() const {
  Clock::time_point first = retry_at_.value_or(Clock::time_point::max());
  if (const auto since = peer_ ? peer_->stalled_since() : std::nullopt) {
    first = std::min(first, *since + kStallPatience);
  }
  return newcomer_ ? std::min(first, newcomer_deadline_) : first;
}

void SocketPort::Attend(std::span<const pollfd, kWatched> ready, const FrameStream::Sink& sink,
                        Clock::time_point now) {
  if (peer_) {
    Exchange((ready[kPeer].revents & ~POLLOUT) != 0, sink, now);
  }
  if (ready[kListener].revents != 0) {
    Accept(now);
  }
  if (newcomer_) {
    SettleNewcomer((ready[kPeer].revents & (POLLHUP | POLLRDHUP)) != 0, now);
  }
  if (retry_at_ && now >= *retry_at_) {
    retry_at_ = listener_ || Dial() ? std::nullopt : std::optional(now + kRetryTime);
  }
}

Result<void> SocketPort::Dial() {
  SKERRY_ASSIGN_OR_RETURN(remote::Descriptor socket, remote::ConnectStream(path_));
  SKERRY_RETURN_IF_ERROR(remote::PeerOf(socket));
  Plug(std::move(socket));
  return {};
}

void SocketPort::Accept(Clock::time_point now) {
  newcomer_ =
      remote::Descriptor(accept4(listener_->socket().get(), nullptr, nullptr, SOCK_CLOEXEC));
  newcomer_deadline_ = now + kNewcomerPatience;
  if (!newcomer_) {
    if (errno != EAGAIN && errno != ECONNABORTED) {
      retry_at_ = now + kRetryTime;  // The process is out of descriptors.
    }
  } else if (!remote::PeerOf(newcomer_)) {
    Refuse("it is another user's");
  }
}

void SocketPort::Exchange(bool readable, const FrameStream::Sink& sink, Clock::time_point now) {
  peer_->Write(now);
  FrameStream::State state = FrameStream::State::kOpen;
  if (readable && sink) {
    state = peer_->Read(sink, now);
  } else if (readable) {
    peer_->PostponeReading(now);
  }
  switch (state) {
    case FrameStream::State::kOpen:
      if (HasStalledFor(kStallPatience, now)) {
        Unplug(counts_.peers_stalled, kStalled, now);
      }
      break;
    case FrameStream::State::kClosed:
      Unplug(counts_.peers_left, "", now);
      break;
    case FrameStream::State::kCut:
      Unplug(counts_.peers_cut, "a peer left in the middle of a frame", now);
      break;
    case FrameStream::State::kWrongLength:
      Unplug(counts_.peers_wrong_length,
             "dropped a peer that sent a length outside 14 to 65,535 bytes", now);
      break;
  }
}

void SocketPort::SettleNewcomer(bool peer_is_leaving, Clock::time_point now) {
  if (HasStalledFor(kNewcomerPatience, now)) {
    Unplug(counts_.peers_stalled, kStalled, now);
  }
  if (!peer_) {
    Plug(std::move(newcomer_));
  } else if (peer_is_leaving) {
    newcomer_deadline_ = now + kNewcomerPatience;
  } else if (now >= newcomer_deadline_) {
    Refuse("the port is taken");
  }
}

void SocketPort::Plug(remote::Descriptor socket) {
  peer_.emplace(std::move(socket));
  ++counts_.peers;
}

void SocketPort::Unplug(std::uint64_t& count, const std::string& complaint, Clock::time_point now) {
  peer_.reset();
  ++count;
  if (!complaint.empty()) {
    log_("'" + path_ + "': " + complaint);
  }
  if (!listener_) {
    retry_at_ = now + kRetryTime;
  }
}

void SocketPort::Refuse(const std::string& cause) {
  newcomer_ = {};
  ++counts_.peers_refused;
  log_("'" + path_ + "': refused a peer: " + cause);
}

bool SocketPort::HasStalledFor(Clock::duration time, Clock::time_point now) const {
  const auto since = peer_ ? peer_->stalled_since() : std::nullopt;
  return since && now - *since >= time;
}

}  // namespace skerry::daemon
