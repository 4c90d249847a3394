#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "driver/skerry.h"
#include "sw/cli/hosts/device_flags.h"
#include "sw/cli/hosts/message.h"
#include "sw/meeting/peer.h"

namespace skerry::cli {

// What two hosts agree on when they meet.
struct Route {
  Mtu mtu{};
  bool simulated = false;  // Either NIC is.
  bool loopback = false;   // They are one NIC.
};

// One end of a command that works between two hosts: its device, and the way to the other end.
class Host {
 public:
  using Clock = std::chrono::steady_clock;
  using Work = std::function<Result<void>(Host&)>;

  // Runs `lead` with --peer, and `follow` with --listen. With neither it runs both, `follow` on a
  // second thread. When one fails, the other is told why.
  static Result<void> Meet(const DeviceFlags& flags, const std::string& command, const Work& lead,
                           const Work& follow);

  Device& device() { return device_; }
  ProtectionDomain& domain() { return domain_; }
  meeting::Peer& peer() { return peer_; }
  const Route& route() const { return route_; }
  bool leads() const { return leads_; }
  // Of two ends in one process, only one talks to the user.
  bool reports() const { return leads_ || flags_.two_hosts(); }

  // Memory that the peer may read and write.
  Result<MemoryRegion> Allocate(std::size_t size);
  // Connects each to its like at the other end, and returns the memory on offer there, which is
  // as large as `memory`. Neither end may send before Synchronise.
  Result<RemoteBuffer> Connect(std::span<QueuePair> queue_pairs, const MemoryRegion& memory,
                               ConnectionOptions options);
  Result<void> Synchronise();

  // These wait for as long as the peer is alive: its own waits for its NIC have deadlines.
  Result<Message> Receive();
  Result<Message> Receive(Kind::Value kind);

  // For a loop that waits for the NIC: fails once that is pointless, or has lasted too long.
  Result<void> CheckWait(Clock::time_point since) const;
  Result<Completion> AwaitSuccess(CompletionQueue& completions);
  Result<void> CheckSuccess(const Completion& completion) const;

 private:
  Host(const DeviceFlags& flags, Device& device, ProtectionDomain& domain,
       remote::Descriptor socket, bool leads);

  Result<void> Greet(const std::string& command);
  Result<void> CheckOwnEnd() const;

  const DeviceFlags& flags_;
  Device& device_;
  ProtectionDomain& domain_;
  meeting::Peer peer_;
  bool leads_;
  Route route_;
};

}  // namespace skerry::cli
