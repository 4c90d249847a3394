#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>

#include "driver/remote/descriptor.h"
#include "driver/result.h"
#include "sw/meeting/message.h"

namespace skerry::meeting {

// The other end of a stream socket. A thread reads it and sends pulses, so that a peer which waits
// long for a file or a NIC is told from one that has stalled.
class Peer {
 public:
  Peer(remote::Descriptor socket, const Protocol& protocol, std::chrono::milliseconds timeout);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  // Gives the peer a moment to read what was sent.
  ~Peer();

  // A failure shows in the calls below.
  void Send(const Message& message);

  // The next message, if one comes within `wait`. Those that came before a failure are not lost.
  Result<std::optional<Message>> Take(std::chrono::milliseconds wait = {});
  bool has_message() const;
  // Fails once the peer has given up, closed, fallen silent or broken the protocol.
  Result<void> Check() const;

 private:
  using Clock = std::chrono::steady_clock;

  void Write(std::string_view bytes);
  Error Listen();
  Result<void> Deliver(Message message);
  void Fail(const Error& error);

  remote::Descriptor socket_;
  Protocol protocol_;
  std::chrono::milliseconds timeout_;
  std::mutex writing_;
  mutable std::mutex mutex_;  // Guards the two below.
  std::deque<Message> inbox_;
  std::optional<Error> failure_;
  std::condition_variable changed_;
  std::thread listener_;
};

// Signals are left to the main thread, whose blocked system calls they must interrupt.
std::thread StartWithoutSignals(std::function<void()> work);

}  // namespace skerry::meeting
