#include "tests/support/transfer.h"

#include <algorithm>
#include <cstring>

#include "tests/support/must.h"

namespace skerry::cosim {
namespace {

using testing::AssertionResult;
using testing::AssertionSuccess;

// An unreliable message must not overtake the doorbell of its receive.
constexpr Time kDoorbellTime = 2us;

constexpr Sge kEmptySge{.address = 0xDEAD'0000'0001, .length = 0, .key = LocalKey{0xFFFF'FFFF}};

std::uint64_t NumberIn(const Bytes& bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data(), sizeof(number));
  return number;
}

TransferOptions Normalised(TransferOptions options) {
  if (IsAtomic(options.opcode)) {
    options.length = 8;
    options.pieces.clear();
  }
  options.is_inline &= IsSend(options.opcode) || IsWrite(options.opcode);
  return options;
}

}  // namespace

Transfer::Transfer(Side& requester, Side& responder, const TransferOptions& options)
    : requester_(&requester),
      responder_(&responder),
      options_(Normalised(options)),
      data_(requester.nic().random().Bytes(options_.length)),
      immediate_(requester.nic().random().Next()),
      id_(requester.NextId()),
      grh_(responder.options().service == Service::kDatagram ? kGrhBytes : 0, kPoison) {
  if (IsAtomic(options.opcode)) {
    PlaceAtomic();
    return;
  }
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
    const std::vector room{grh_.size() + options.length};
    receive_sges_ =
        PlaceTarget(responder, options.receive_pieces.empty() ? room : options.receive_pieces);
    remote_.key = options.invalidate;
  } else {
    remote_ = {PlaceTarget(responder, whole).front().address, responder.region().rkey()};
  }
}

void Transfer::PlaceAtomic() {
  Random& random = requester_->nic().random();
  counter_ = responder_->ReserveCounter(NumberIn(data_));
  remote_ = responder_->remote_buffer(counter_);
  sges_ = PlaceTarget(*requester_, {options_.length});
  swap_or_add_ = random.Next();
  if (options_.opcode == Opcode::kCompareSwap) {
    compare_ = NumberIn(data_) ^ (random.OneIn(2) ? 0 : std::uint64_t{1} << random.Between(0, 63));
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
          .compare = compare_,
          .swap_or_add = swap_or_add_,
          .invalidate = options_.invalidate,
          .to = requester_->destination(),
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
                   .solicited = options_.solicited && TakesReceive(options_.opcode),
                   .service = requester_->wire_service(),
                   .swap_or_add = swap_or_add_,
                   .compare = compare_});
}

void Transfer::PostReceive() {
  if (TakesReceive(options_.opcode)) {
    receive_id_ = responder_->PostReceive(receive_sges_);
  }
}

void Transfer::Post() {
  PostReceive();
  if (requester_->options().service != Service::kReliable) {
    responder_->nic().fabric().RunFor(kDoorbellTime);
  }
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
  AssertionResult result = AssertionSuccess();
  if (TakesReceive(options_.opcode)) {
    result = CheckReceive(timeout);
  } else if (IsAtomic(options_.opcode)) {
    result = CheckCounter();
  } else if (requester_->options().service != Service::kReliable) {
    responder_->nic().Settle();  // Nothing tells when such a WRITE has landed.
  }
  return result ? CheckData() : result;
}

AssertionResult Transfer::CheckReceive(Time timeout) {
  const std::optional<Completion> received = responder_->AwaitReceiveCompletion(timeout);
  if (!received) {
    return Failure() << "its receive did not complete";
  }
  const bool source_is_right =
      received->source ? !grh_.empty() && received->source->qpn == requester_->qp().number()
                       : grh_.empty();
  received_ = *received;
  if (!received->ok() || received->id != receive_id_ || !Announces(*received, request()) ||
      received->length != grh_.size() + options_.length ||
      received->qpn != responder_->qp().number() || !source_is_right) {
    return Failure() << "receive " << receive_id_ << " completed as " << *received;
  }
  return AssertionSuccess();
}

AssertionResult Transfer::CheckCounter() {
  const std::uint64_t found = NumberIn(data_);
  const std::uint64_t swapped = found == compare_ ? swap_or_add_ : found;
  const std::uint64_t expected =
      options_.opcode == Opcode::kFetchAdd ? found + swap_or_add_ : swapped;
  if (const std::uint64_t left = responder_->Load(counter_); left != expected) {
    return Failure() << "it turned " << found << " into " << left << ", not " << expected;
  }
  std::ranges::fill(responder_->memory().subspan(counter_, 8), kPoison);
  const std::span guarded =
      responder_->memory().subspan(counter_ - Side::kGuardBytes, 8 + 2 * Side::kGuardBytes);
  if (std::ranges::count(guarded, kPoison) != std::ssize(guarded)) {
    return Failure() << "it wrote beside its target";
  }
  return AssertionSuccess();
}

// Takes the IP header as it is. Before one of IPv4, poison is still expected.
void Transfer::ReadGrh() {
  const std::size_t first = responder_->local_address().ip.is_ipv4() ? kGrhBytes / 2 : 0;
  std::size_t at = 0;
  for (const Piece& piece : targets_) {
    for (std::size_t i = 0; i < piece.length && at < grh_.size(); ++i, ++at) {
      grh_[at] = at < first ? kPoison : responder_->memory()[piece.offset + i];
    }
  }
}

AssertionResult Transfer::CheckData() {
  const bool fetches = options_.opcode == Opcode::kRead || IsAtomic(options_.opcode);
  const std::span memory = (fetches ? requester_ : responder_)->memory();
  ReadGrh();
  Bytes whole = grh_;
  whole.insert(whole.end(), data_.begin(), data_.end());
  std::size_t done = 0;
  for (const Piece& piece : targets_) {
    const std::size_t landed = std::min(piece.length, whole.size() - done);
    Bytes expected(piece.length + 2 * Side::kGuardBytes, kPoison);
    std::copy_n(whole.begin() + done, landed, expected.begin() + Side::kGuardBytes);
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
  if (requester_->options().service != Service::kReliable) {
    responder_->nic().fabric().RunFor(kDoorbellTime);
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
