#pragma once

#include <poll.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "driver/remote/descriptor.h"
#include "driver/result.h"
#include "sw/daemon/frame_stream.h"
#include "sw/daemon/listener.h"

namespace skerry::daemon {

struct SocketPortCounts {
  std::uint64_t peers = 0;               // Connections that got the port. Each ends in one way:
  std::uint64_t peers_left = 0;          // between two frames,
  std::uint64_t peers_cut = 0;           // in the middle of one,
  std::uint64_t peers_stalled = 0;       // or dropped by the port.
  std::uint64_t peers_wrong_length = 0;  // Dropped too.
  std::uint64_t peers_refused = 0;       // The port was taken, or they were another user's.
  std::uint64_t frames_unplugged = 0;    // There was no peer to send them to.
  std::uint64_t frames_overflowed = 0;   // The peer was too far behind.
};

// A socket that carries one peer's frames at a time. It serves an event loop, and never blocks.
class SocketPort {
 public:
  using Clock = FrameStream::Clock;
  using Log = std::function<void(const std::string& line)>;

  static constexpr std::size_t kWatched = 2;
  static constexpr std::chrono::seconds kStallPatience{10};
  // A newcomer waits this long for the peer before it to leave, or to prove stalled.
  static constexpr std::chrono::seconds kNewcomerPatience{1};
  static constexpr std::chrono::seconds kRetryTime{1};

  // Treats the path as Listener does. `log` hears of peers that are dropped or refused.
  static Result<std::unique_ptr<SocketPort>> Listen(const std::string& path, Log log);
  // Fails if nothing listens there now. A connection that is lost later is made again.
  static Result<std::unique_ptr<SocketPort>> Connect(const std::string& path, Log log);

  // Sends what is waiting, as far as the socket takes it.
  ~SocketPort();

  const std::string& path() const { return path_; }
  const SocketPortCounts& counts() const { return counts_; }

  void Send(std::span<const std::byte> frame);

  // Attend is due when one of these is ready, and at the deadline.
  std::array<pollfd, kWatched> Watched() const;
  Clock::time_point deadline() const;
  // Without a sink it reads nothing, and the full socket then holds the peer back.
  void Attend(std::span<const pollfd, kWatched> ready, const FrameStream::Sink& sink,
              Clock::time_point now);

 private:
  SocketPort(std::string path, Log log) : path_(std::move(path)), log_(std::move(log)) {}

  Result<void> Dial();
  void Accept(Clock::time_point now);
  void Exchange(bool readable, const FrameStream::Sink& sink, Clock::time_point now);
  void SettleNewcomer(bool peer_is_leaving, Clock::time_point now);
  void Plug(remote::Descriptor socket);
  void Unplug(std::uint64_t& count, const std::string& complaint, Clock::time_point now);
  void Refuse(const std::string& cause);
  bool HasStalledFor(Clock::duration time, Clock::time_point now) const;

  std::string path_;
  Log log_;
  std::unique_ptr<Listener> listener_;  // Null if this end connects.
  std::optional<FrameStream> peer_;
  remote::Descriptor newcomer_;
  Clock::time_point newcomer_deadline_;
  std::optional<Clock::time_point> retry_at_;  // Of a failed accept, or a lost connection.
  SocketPortCounts counts_;
};

}  // namespace skerry::daemon
