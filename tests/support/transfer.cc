#include "tests/support/transfer.h"

#include <algorithm>

#include "tests/support/must.h"

namespace skerry::cosim {
namespace {

using testing::AssertionResult;
using testing::AssertionSuccess;

constexpr Sge kEmptySge{.address = 0xDEAD'0000'0001, .length = 0, .key = LocalKey{0xFFFF'FFFF}};

bool CarriesImmediate(Opcode opcode) {
  return opcode == Opcode::kSendWithImmediate || opcode == Opcode::kWriteWithImmediate;
}

}  // namespace

bool IsSend(Opcode opcode) {
  return opcode == Opcode::kSend || opcode == Opcode::kSendWithImmediate;
}

bool TakesReceive(Opcode opcode) { return IsSend(opcode) || opcode == Opcode::kWriteWithImmediate; }

Transfer::Transfer(Side& requester, Side& responder, const TransferOptions& options)
    : requester_(&requester),
      responder_(&responder),
      options_(options),
      data_(requester.nic().random().Bytes(options.length)),
      immediate_(requester.nic().random().Next()),
      id_(requester.NextId()) {
  const std::vector whole{options.length};
  const auto& pieces = options.pieces.empty() ? whole : options.pieces;
  if (options.opcode == Opcode::kRead) {
    remote_ = {PlaceSource(responder, whole).front().address, responder.outbox().rkey()};
    sges_ = PlaceTarget(requester, pieces);
    return;
  }
  if (!options.is_inline) {
    sges_ = PlaceSource(requester, pieces);
  }
  if (IsSend(options.opcode)) {
    receive_sges_ =
        PlaceTarget(responder, options.receive_pieces.empty() ? whole : options.receive_pieces);
  } else {
    remote_ = {PlaceTarget(responder, whole).front().address, responder.region().rkey()};
  }
}

std::vector<Sge> Transfer::PlaceSource(Side& side, const std::vector<std::size_t>& lengths) {
  std::vector<Sge> sges;
  std::size_t done = 0;
  for (const std::size_t length : lengths) {
    const std::size_t offset = side.ReserveOutbox(length, options_.source_alignment);
    std::copy_n(data_.begin() + done, std::min(length, data_.size() - done),
                side.outbox().bytes().begin() + offset);
    done = std::min(done + length, data_.size());
    sges.push_back(length == 0 ? kEmptySge : side.outbox().Slice(offset, length));
  }
  return sges;
}

std::vector<Sge> Transfer::PlaceTarget(Side& side, const std::vector<std::size_t>& lengths) {
  std::vector<Sge> sges;
  for (const std::size_t length : lengths) {
    const std::size_t offset = side.ReserveMemory(length, options_.target_alignment);
    targets_.push_back({offset, length});
    sges.push_back(length == 0 ? kEmptySge : side.region().Slice(offset, length));
  }
  return sges;
}

SendRequest Transfer::request() const {
  return {.id = id_,
          .opcode = options_.opcode,
          .local = sges_,
          .inline_data = options_.is_inline ? std::span(data_) : std::span<const std::byte>(),
          .remote = remote_,
          .immediate = immediate_,
          .signalled = options_.signalled,
          .fence = options_.fence,
          .solicited = options_.solicited};
}

Packets Transfer::ExpectedRequests(Psn psn) const {
  return Requests({.opcode = options_.opcode,
                   .data = data_,
                   .psn = psn,
                   .mtu = requester_->options().mtu,
                   .remote = remote_,
                   .immediate = immediate_,
                   .solicited = options_.solicited && TakesReceive(options_.opcode)});
}

void Transfer::PostReceive() {
  if (TakesReceive(options_.opcode)) {
    receive_id_ = responder_->NextId();
    Must(responder_->qp().PostReceive({.id = receive_id_, .local = receive_sges_}));
  }
}

void Transfer::Post() {
  PostReceive();
  PostRequest();
}

AssertionResult Transfer::Failure() const {
  return testing::AssertionFailure()
         << "request " << id_ << " (" << options_.opcode << " of " << options_.length << " bytes, "
         << sges_.size() << " SGEs, MTU " << Raw(requester_->options().mtu) << "): ";
}

AssertionResult Transfer::Finish(Time timeout) {
  const AssertionResult result = AwaitRequest(timeout);
  return result ? CheckDelivery(timeout) : result;
}

AssertionResult Transfer::AwaitRequest(Time timeout) {
  const std::optional<Completion> sent = requester_->AwaitSendCompletion(timeout);
  if (!sent) {
    return Failure() << "it did not complete";
  }
  if (!sent->ok() || sent->id != id_ || sent->opcode != options_.opcode ||
      sent->length != options_.length || sent->qpn != requester_->qp().number()) {
    return Failure() << "its completion is " << *sent;
  }
  return AssertionSuccess();
}

AssertionResult Transfer::CheckDelivery(Time timeout) {
  const AssertionResult result =
      TakesReceive(options_.opcode) ? CheckReceive(timeout) : AssertionSuccess();
  return result ? CheckData() : result;
}

AssertionResult Transfer::CheckReceive(Time timeout) {
  const std::optional<Completion> received = responder_->AwaitReceiveCompletion(timeout);
  if (!received) {
    return Failure() << "its receive did not complete";
  }
  const Opcode opcode =
      IsSend(options_.opcode) ? Opcode::kReceive : Opcode::kReceiveWriteWithImmediate;
  const bool immediate_is_right = CarriesImmediate(options_.opcode)
                                      ? received->immediate == immediate_
                                      : !received->immediate.has_value();
  if (!received->ok() || received->id != receive_id_ || received->opcode != opcode ||
      received->length != options_.length || received->solicited != options_.solicited ||
      received->qpn != responder_->qp().number() || !immediate_is_right) {
    return Failure() << "receive " << receive_id_ << " completed as " << *received;
  }
  return AssertionSuccess();
}

AssertionResult Transfer::CheckData() {
  const std::span memory = (options_.opcode == Opcode::kRead ? requester_ : responder_)->memory();
  std::size_t done = 0;
  for (const Piece& piece : targets_) {
    const std::size_t landed = std::min(piece.length, data_.size() - done);
    Bytes expected(piece.length + 2 * Side::kGuardBytes, kPoison);
    std::copy_n(data_.begin() + done, landed, expected.begin() + Side::kGuardBytes);
    const std::span window = memory.subspan(piece.offset - Side::kGuardBytes, expected.size());
    if (const auto wrong = std::ranges::mismatch(window, expected); wrong.in1 != window.end()) {
      return Failure() << "of the " << landed << " bytes from " << done << " on that land at "
                       << piece.offset << ", byte " << &*wrong.in1 - &memory[piece.offset] << " is "
                       << std::to_integer<int>(*wrong.in1)
                       << (*wrong.in1 == kPoison ? " (poison)" : "") << ", not "
                       << std::to_integer<int>(*wrong.in2);
    }
    std::ranges::fill(window, kPoison);
    done += landed;
  }
  return AssertionSuccess();
}

AssertionResult Moves(Side& requester, Side& responder, const TransferOptions& options) {
  Transfer transfer(requester, responder, options);
  transfer.Post();
  return transfer.Finish();
}

Transfer& Batch::Add(const TransferOptions& options) {
  return transfers_.emplace_back(*requester_, *responder_, options);
}

void Batch::Post() {
  std::vector<SendRequest> chain;
  for (Transfer& transfer : transfers_) {
    transfer.PostReceive();
    chain.push_back(transfer.request());
  }
  Must(requester_->qp().PostSend(chain));
}

AssertionResult Batch::Finish(Time timeout) {
  // An unsignalled request is known to be done only once a later one has completed.
  std::size_t finished = 0;
  for (std::size_t i = 0; i < transfers_.size(); ++i) {
    if (!transfers_[i].request().signalled) {
      continue;
    }
    if (AssertionResult result = transfers_[i].AwaitRequest(timeout); !result) {
      return result;
    }
    for (; finished <= i; ++finished) {
      if (AssertionResult result = transfers_[finished].CheckDelivery(timeout); !result) {
        return result;
      }
    }
  }
  return finished == transfers_.size() ? AssertionSuccess()
                                       : testing::AssertionFailure() << "the last is unsignalled";
}

AssertionResult Batch::PostAndFinish() {
  Post();
  return Finish();
}

Packets Batch::ExpectedRequests(Psn psn) const {
  Packets packets;
  for (const Transfer& transfer : transfers_) {
    const Packets more = transfer.ExpectedRequests(psn);
    packets.insert(packets.end(), more.begin(), more.end());
    psn = psn + PsnsOf(transfer.data().size(), requester_->options().mtu);
  }
  return packets;
}

}  // namespace skerry::cosim
