#include "sw/connect/handshake.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace skerry::conn {
namespace {

using meeting::BrokenProtocol;
using meeting::Message;

enum Number { kId, kMtu, kMaxReadsIn, kMaxSendBytes, kTallyKey, kTallyAddress };

Message Encode(Kind kind, std::uint32_t id, const Offer& offer) {
  const std::vector<std::byte> endpoint = offer.endpoint.Encode();
  return {kind,
          {id, Raw(offer.mtu), offer.max_reads_in, offer.max_send_bytes, Raw(offer.tally.key),
           offer.tally.address},
          std::string(reinterpret_cast<const char*>(endpoint.data()), endpoint.size())};
}

Result<Offer> Decode(Kind kind, const Message& message) {
  if (message.kind != kind) {
    return meeting::OutOfTurn(message);
  }
  if (std::ranges::max(std::span(message.numbers).first(kTallyAddress)) > UINT32_MAX) {
    return BrokenProtocol("a number of its offer has more than 32 bits");
  }
  const auto number = [&](Number which) {
    return static_cast<std::uint32_t>(message.numbers[which]);
  };
  if (!std::has_single_bit(number(kMtu)) || number(kMtu) < Raw(Mtu::k256)) {
    return BrokenProtocol("its MTU is " + std::to_string(number(kMtu)));
  }
  if (number(kMaxReadsIn) == 0 || number(kMaxSendBytes) < ParameterMessage::kBytes) {
    return BrokenProtocol("it takes no READ or no parameter message");
  }
  const Result<Endpoint> endpoint = Endpoint::Decode(std::as_bytes(std::span(message.text)));
  if (!endpoint) {
    return BrokenProtocol(endpoint.error().message());
  }
  return Offer{.endpoint = *endpoint,
               .mtu = static_cast<Mtu>(number(kMtu)),
               .max_reads_in = number(kMaxReadsIn),
               .max_send_bytes = number(kMaxSendBytes),
               .tally = {message.numbers[kTallyAddress], RemoteKey{number(kTallyKey)}}};
}

}  // namespace

Handshake::Handshake(remote::Descriptor socket, std::chrono::milliseconds timeout)
    : peer_(std::make_unique<meeting::Peer>(std::move(socket), kProtocol, timeout)),
      timeout_(timeout) {}

Result<void> Handshake::Request(std::uint32_t id, Channel& channel) {
  id_ = id;
  return Settle(TryRequest(channel), &channel);
}

Result<std::uint32_t> Handshake::AwaitRequest() {
  SKERRY_RETURN_IF_ERROR(Settle(TryAwaitRequest(), nullptr));
  return id_;
}

Result<void> Handshake::Answer(Channel& channel) { return Settle(TryAnswer(channel), &channel); }

// Pulses do not excuse a late answer.
Result<Message> Handshake::Next() {
  Result<std::optional<Message>> message = peer_->Take(timeout_);
  if (message ? !*message : message.error().code() == ErrorCode::kTimeout) {
    return Error(ErrorCode::kTimeout, "the peer stalled for " + meeting::InSeconds(timeout_));
  }
  SKERRY_RETURN_IF_ERROR(message);
  return std::move(**message);
}

Result<void> Handshake::TryRequest(Channel& channel) {
  peer_->Send(Encode(kRequest, id_, channel.ours()));
  SKERRY_ASSIGN_OR_RETURN(const Message answer, Next());
  if (answer.kind == kUnknownId) {
    return Error(ErrorCode::kNotFound, "the listener has no such id");
  }
  if (answer.kind == kIdInUse) {
    return Error(ErrorCode::kBusy, "the listener has another peer for that id");
  }
  SKERRY_ASSIGN_OR_RETURN(const Offer offer, Decode(kAnswer, answer));
  if (answer.numbers[kId] != id_) {
    return BrokenProtocol("it answered for the id " + std::to_string(answer.numbers[kId]));
  }
  SKERRY_RETURN_IF_ERROR(channel.Join(offer));
  peer_->Send({kReady});
  return {};
}

Result<void> Handshake::TryAwaitRequest() {
  SKERRY_ASSIGN_OR_RETURN(const Message request, Next());
  SKERRY_ASSIGN_OR_RETURN(callers_offer_, Decode(kRequest, request));
  id_ = static_cast<std::uint32_t>(request.numbers[kId]);
  return {};
}

Result<void> Handshake::TryAnswer(Channel& channel) {
  SKERRY_RETURN_IF_ERROR(channel.Join(callers_offer_));
  peer_->Send(Encode(kAnswer, id_, channel.ours()));
  SKERRY_ASSIGN_OR_RETURN(const Message ready, Next());
  return ready.kind == kReady ? Result<void>() : meeting::OutOfTurn(ready);
}

Result<void> Handshake::Settle(Result<void> outcome, Channel* channel) {
  if (!outcome) {
    peer_->Send({.kind = meeting::kFailure, .text = outcome.error().message()});
    if (channel != nullptr) {
      SKERRY_RETURN_IF_ERROR(channel->Reset());
    }
  }
  return outcome;
}

}  // namespace skerry::conn
