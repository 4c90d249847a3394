#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/endpoint.h"
#include "driver/result.h"
#include "driver/work.h"

// Not `connect`, which would hide the system call. See docs/connect.md.
namespace skerry::conn {

class Channel;
class Dialogue;

// On the wall clock. By default, MapOptions::timeout.
using Timeout = std::optional<std::chrono::milliseconds>;

// The offsets are into this end's buffer and the peer's.
struct Transfer {
  std::size_t local_offset = 0;
  std::size_t remote_offset = 0;
  std::size_t length = 0;
};

struct PostOptions {
  // Counters::acknowledged starts again at 0, and counts only this request and later ones.
  bool clear_acknowledged = false;
  // False makes a WRITE or READ a part of the next message, which alone is counted.
  bool last = true;
};

// Messages since each was last cleared.
struct Counters {
  // Whole at this end: the peer's WRITEs and SENDs, and this end's READs.
  std::uint64_t landed = 0;
  // Gone from this end for good, so that their bytes may be changed: this end's WRITEs and SENDs,
  // and the peer's READs.
  std::uint64_t sent = 0;
  // This end's requests of every kind that have completed.
  std::uint64_t acknowledged = 0;

  bool operator==(const Counters&) const = default;
};

enum class CounterKind { kLanded, kSent, kAcknowledged };

// A reliable queue pair with a buffer that the peer may read and write, and a TCP socket to that
// peer. A ConnectionMap makes and owns it. One thread at a time may use it.
//
// A refused argument and a wait that ran out (kTimeout) leave it working. Once the peer is lost or
// a request has failed, posts and waits fail with that cause, but what had arrived can still be
// read.
class Connection {
 public:
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  std::uint32_t id() const { return id_; }
  // From the handshake until it is closed or has been seen to fail.
  bool connected() const { return dialogue_ && !failure_; }
  // Zeroed at first, and page-aligned.
  std::span<std::byte> buffer() const;
  const Endpoint& local() const;
  // Empty before the handshake. Its `buffer.length` is the size of the peer's buffer.
  const Endpoint& remote() const;

  // Requests start in the order of posting. A post waits while MapOptions::send_depth are
  // outstanding. Leave a request's bytes alone until it has completed.
  Result<void> PostWrite(const Transfer& transfer, const PostOptions& options = {});
  Result<void> PostRead(const Transfer& transfer, const PostOptions& options = {});
  // These two go to the peer's inbox. While that is full, they and all behind them wait.
  Result<void> PostSend(std::size_t offset, std::size_t length, const PostOptions& options = {});
  Result<void> PostParameters(const ParameterMessage& message, const PostOptions& options = {});

  // Takes the oldest message from the inbox.
  Result<std::vector<std::byte>> Receive(Timeout timeout = {});
  // The same. One of another size fails with kInvalidArgument, and stays there.
  Result<ParameterMessage> ReceiveParameters(Timeout timeout = {});

  // Fit for a loop: after a failure it gives the last change, and then the error.
  Result<Counters> Poll();
  // As the last call left them.
  Counters counters() const;
  // Until each counter has reached its like in `least`.
  Result<void> Await(const Counters& least, Timeout timeout = {});
  // Until every request has completed.
  Result<void> Drain(Timeout timeout = {});
  // What is still on its way counts afterwards.
  void Clear(CounterKind counter);
  void ClearAll();

  // Until both ends have entered it. All that either posted before has then taken effect, and is
  // counted at both. After kTimeout, the next call waits for the same barrier.
  Result<void> Barrier(Timeout timeout = {});

  // Acknowledgement words go by TCP. They keep their own order, but may overtake requests. Sending
  // waits while the peer has 1,024 to take.
  Result<void> SendWord(std::uint32_t word, Timeout timeout = {});
  Result<std::uint32_t> ReceiveWord(Timeout timeout = {});

  // Drains, and waits until the peer has called it too, so that neither end loses a request.
  Result<void> Close(Timeout timeout = {});

 private:
  friend class ConnectionMap;

  enum class Source { kNic, kSocket };  // Of what a wait is for.

  struct Deadline {
    std::chrono::steady_clock::time_point start;
    std::chrono::milliseconds timeout;
  };

  Connection(std::uint32_t id, std::unique_ptr<Channel> channel, std::chrono::milliseconds timeout);

  Deadline DeadlineOf(Timeout timeout) const;
  Error Named(ErrorCode code, const std::string& message) const;
  Result<void> Named(const Result<void>& outcome) const;
  Result<void> CheckMet() const;
  Result<void> CheckOpen() const;
  Result<void> AwaitRoom();
  Result<void> AwaitMessage(Timeout timeout);
  Result<void> DrainBy(const Deadline& deadline);
  Result<void> WaitFor(std::string_view what, Source source, const Deadline& deadline,
                       const std::function<bool()>& done);
  void Progress(std::chrono::nanoseconds for_nic = {}, std::chrono::milliseconds for_socket = {});
  void End(const Error& cause);
  bool PeersSendsAreIn() const;
  bool PeerIsDone() const;

  std::uint32_t id_;
  std::chrono::milliseconds timeout_;
  std::unique_ptr<Channel> channel_;
  std::unique_ptr<Dialogue> dialogue_;  // Null before the handshake.
  std::optional<Error> failure_;
  Counters last_polled_;
  bool in_barrier_ = false;
};

std::ostream& operator<<(std::ostream& out, const Counters& counters);

}  // namespace skerry::conn
