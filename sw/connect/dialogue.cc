#include "sw/connect/dialogue.h"

#include <optional>

namespace skerry::conn {

Result<void> Dialogue::Progress(std::chrono::milliseconds pause) {
  for (;; pause = {}) {
    SKERRY_ASSIGN_OR_RETURN(const std::optional<meeting::Message> message, peer_->Take(pause));
    if (!message) {
      return {};
    }
    SKERRY_RETURN_IF_ERROR(Note(*message));
  }
}

Result<void> Dialogue::Note(const meeting::Message& message) {
  if (message.kind == kWord && words_.size() < kMaxWordsUntaken) {
    if (message.numbers[0] > UINT32_MAX) {
      return meeting::BrokenProtocol("its word has more than 32 bits");
    }
    words_.push_back(static_cast<std::uint32_t>(message.numbers[0]));
  } else if (message.kind == kWordTaken && words_untaken_ > 0) {
    --words_untaken_;
  } else if (message.kind == kBarrier && peers_barriers_ <= barriers_) {
    ++peers_barriers_;
    peers_sends_ = message.numbers[0];
  } else if (message.kind == kGoodbye) {
    heard_goodbye_ = true;
    peers_sends_ = message.numbers[0];
  } else {
    return meeting::OutOfTurn(message);
  }
  return {};
}

void Dialogue::SendWord(std::uint32_t word) {
  ++words_untaken_;
  peer_->Send({kWord, {word}});
}

std::uint32_t Dialogue::TakeWord() {
  const std::uint32_t word = words_.front();
  words_.pop_front();
  peer_->Send({kWordTaken});
  return word;
}

void Dialogue::EnterBarrier(std::uint64_t sends) {
  ++barriers_;
  peer_->Send({kBarrier, {sends}});
}

void Dialogue::SayGoodbye(std::uint64_t sends) {
  said_goodbye_ = true;
  peer_->Send({kGoodbye, {sends}});
}

void Dialogue::GiveUp(const std::string& why) {
  peer_->Send({.kind = meeting::kFailure, .text = why});
}

}  // namespace skerry::conn
