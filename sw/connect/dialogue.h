#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>

#include "driver/result.h"
#include "sw/connect/protocol.h"
#include "sw/meeting/peer.h"

namespace skerry::conn {

// The TCP side of a connection after its handshake: words, barriers and the goodbye.
class Dialogue {
 public:
  explicit Dialogue(std::unique_ptr<meeting::Peer> peer) : peer_(std::move(peer)) {}

  // Takes in all that the peer has said, and waits up to `pause` if that is nothing. Fails once
  // the peer is lost.
  Result<void> Progress(std::chrono::milliseconds pause);

  bool has_room_for_word() const { return words_untaken_ < kMaxWordsUntaken; }
  void SendWord(std::uint32_t word);
  bool has_word() const { return !words_.empty(); }
  std::uint32_t TakeWord();

  // Both tell the peer how many SENDs it must have seen before it goes on.
  void EnterBarrier(std::uint64_t sends);
  void SayGoodbye(std::uint64_t sends);
  std::uint64_t peers_sends() const { return peers_sends_; }
  bool peer_reached_barrier() const { return peers_barriers_ >= barriers_; }
  bool said_goodbye() const { return said_goodbye_; }
  bool heard_goodbye() const { return heard_goodbye_; }

  void GiveUp(const std::string& why);

 private:
  Result<void> Note(const meeting::Message& message);

  std::unique_ptr<meeting::Peer> peer_;
  std::deque<std::uint32_t> words_;
  std::size_t words_untaken_ = 0;  // Of this end's.
  std::uint64_t barriers_ = 0;
  std::uint64_t peers_barriers_ = 0;
  std::uint64_t peers_sends_ = 0;
  bool said_goodbye_ = false;
  bool heard_goodbye_ = false;
};

}  // namespace skerry::conn
