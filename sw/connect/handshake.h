#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "driver/remote/descriptor.h"
#include "driver/result.h"
#include "sw/connect/channel.h"
#include "sw/connect/protocol.h"
#include "sw/meeting/peer.h"

namespace skerry::conn {

// Joins a channel to the one at the other end of a new socket. If that fails, the peer is told why
// and the channel is as it was.
class Handshake {
 public:
  Handshake(remote::Descriptor socket, std::chrono::milliseconds timeout);

  // The caller's side.
  Result<void> Request(std::uint32_t id, Channel& channel);

  // The listener's side: it learns the id, and then refuses or answers.
  Result<std::uint32_t> AwaitRequest();
  void Refuse(Kind reason) { peer_->Send({reason}); }
  Result<void> Answer(Channel& channel);

  std::unique_ptr<meeting::Peer> TakePeer() { return std::move(peer_); }

 private:
  Result<meeting::Message> Next();
  Result<void> TryRequest(Channel& channel);
  Result<void> TryAwaitRequest();
  Result<void> TryAnswer(Channel& channel);
  Result<void> Settle(Result<void> outcome, Channel* channel);

  std::unique_ptr<meeting::Peer> peer_;
  std::chrono::milliseconds timeout_;
  std::uint32_t id_ = 0;
  Offer callers_offer_;
};

}  // namespace skerry::conn
