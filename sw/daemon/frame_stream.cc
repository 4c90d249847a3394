#include "sw/daemon/frame_stream.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

namespace skerry::daemon {
namespace {

using Length = std::uint32_t;

constexpr std::size_t kReadBytes = 16'384;

bool MayTryAgain() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

FrameStream::State FrameStream::Read(const Sink& sink, Clock::time_point now) {
  std::array<std::byte, kReadBytes> bytes;
  const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size < 0 && MayTryAgain()) {
    return State::kOpen;
  }
  if (size <= 0) {
    return input_.empty() ? State::kClosed : State::kCut;
  }
  last_read_ = now;
  input_.insert(input_.end(), bytes.begin(), bytes.begin() + size);

  std::span<const std::byte> rest = input_;
  while (rest.size() >= sizeof(Length)) {
    Length length = 0;
    std::memcpy(&length, rest.data(), sizeof length);
    length = ntohl(length);
    if (length < kMinFrameBytes || length > kMaxFrameBytes) {
      return State::kWrongLength;
    }
    if (rest.size() < sizeof length + length) {
      break;
    }
    sink(rest.subspan(sizeof length, length));
    rest = rest.subspan(sizeof length + length);
  }
  input_.erase(input_.begin(), input_.end() - std::ssize(rest));
  return State::kOpen;
}

bool FrameStream::Queue(std::span<const std::byte> frame) {
  const Length length = htonl(frame.size());
  if (output_.size() + sizeof length + frame.size() > kMaxQueuedBytes) {
    return false;
  }
  for (const auto bytes :
       {std::span<const std::byte>(std::as_bytes(std::span(&length, 1))), frame}) {
    output_.insert(output_.end(), bytes.begin(), bytes.end());
  }
  return true;
}

void FrameStream::Write(Clock::time_point now) {
  if (output_.empty()) {
    return;
  }
  const ssize_t size =
      send(socket_.get(), output_.data(), output_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (size < 0 && MayTryAgain()) {
    blocked_since_ = blocked_since_.value_or(now);
    return;
  }
  // Nothing reaches a peer that has left. Read finds that out, behind the last of its frames.
  output_.erase(output_.begin(), size < 0 ? output_.end() : output_.begin() + size);
  blocked_since_ = output_.empty() ? std::nullopt : std::optional(now);
}

std::optional<FrameStream::Clock::time_point> FrameStream::stalled_since() const {
  return input_.empty() ? blocked_since_
                        : std::min(last_read_, blocked_since_.value_or(last_read_));
}

}  // namespace skerry::daemon
