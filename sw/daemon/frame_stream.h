#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "driver/remote/descriptor.h"

namespace skerry::daemon {

// Ethernet frames on a stream socket, as QEMU sends them: a 4-byte big-endian length, and then the
// frame without its FCS. No call blocks.
class FrameStream {
 public:
  using Clock = std::chrono::steady_clock;
  using Sink = std::function<void(std::span<const std::byte> frame)>;

  enum class State {
    kOpen,
    kClosed,       // The peer has left, between two frames.
    kCut,          // It has left in the middle of one.
    kWrongLength,  // The stream has no marks, so nothing behind this can be trusted.
  };

  static constexpr std::size_t kMinFrameBytes = 14;
  static constexpr std::size_t kMaxFrameBytes = 65'535;
  static constexpr std::size_t kMaxQueuedBytes = 1 << 20;

  explicit FrameStream(remote::Descriptor socket) : socket_(std::move(socket)) {}

  int descriptor() const { return socket_.get(); }
  bool has_output() const { return !output_.empty(); }

  // Reads a bounded amount, and passes on every frame that is then whole.
  State Read(const Sink& sink, Clock::time_point now);
  // The caller has no room for frames, so the wait for the rest of one is not the peer's fault.
  void PostponeReading(Clock::time_point now) { last_read_ = now; }

  // False if too much is waiting already.
  bool Queue(std::span<const std::byte> frame);
  void Write(Clock::time_point now);

  // Since when the peer has owed the rest of a frame, or has taken none of those that wait for it.
  std::optional<Clock::time_point> stalled_since() const;

 private:
  remote::Descriptor socket_;
  std::vector<std::byte> input_;  // The beginning of a frame.
  std::vector<std::byte> output_;
  Clock::time_point last_read_;
  std::optional<Clock::time_point> blocked_since_;
};

}  // namespace skerry::daemon
