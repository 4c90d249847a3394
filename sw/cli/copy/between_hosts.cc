#include "sw/cli/copy/between_hosts.h"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <utility>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

using std::chrono::nanoseconds;

// Both ends together stay well within the usual limit of 8 MiB of locked memory.
constexpr std::size_t kPieceBytes = std::size_t{256} << 10;
constexpr std::uint64_t kSlots = 4;
// A message names one by its place here.
constexpr std::array kOpcodes{Opcode::kWrite, Opcode::kRead, Opcode::kSend};

struct Piece {
  std::uint64_t size;
  std::uint64_t crc;
};

std::size_t OffsetOf(std::uint64_t piece) { return piece % kSlots * kPieceBytes; }

std::uint64_t CrcOf(std::span<const std::byte> bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// One end's queue pair, with a slot of memory for each piece on its way.
class End {
 public:
  static Result<End> Open(Host& host, Opcode opcode) {
    SKERRY_ASSIGN_OR_RETURN(auto memory, host.Allocate(kSlots * kPieceBytes));
    SKERRY_ASSIGN_OR_RETURN(auto completions, CompletionQueue::Create(host.device()));
    SKERRY_ASSIGN_OR_RETURN(auto queue_pair, QueuePair::Create(host.domain(), completions));
    SKERRY_ASSIGN_OR_RETURN(const RemoteBuffer remote, host.Connect({&queue_pair, 1}, memory, {}));
    return End(host, opcode, std::move(memory), std::move(completions), std::move(queue_pair),
               remote);
  }

  std::span<std::byte> slot(std::uint64_t piece) const {
    return memory_.bytes().subspan(OffsetOf(piece), kPieceBytes);
  }

  Result<void> Request(std::uint64_t piece, std::size_t size) {
    if (!start_) {
      SKERRY_ASSIGN_OR_RETURN(start_, host_->device().ReadClock());
    }
    SKERRY_RETURN_IF_ERROR(queue_pair_.PostSend({.opcode = opcode_,
                                                 .local = memory_.Slice(OffsetOf(piece), size),
                                                 .remote = remote_.At(OffsetOf(piece))}));
    return {};
  }

  // Offers a piece's slot to a SEND, if pieces come that way.
  Result<void> Offer(std::uint64_t piece) {
    if (opcode_ == Opcode::kSend) {
      SKERRY_RETURN_IF_ERROR(
          queue_pair_.PostReceive({.local = memory_.Slice(OffsetOf(piece), kPieceBytes)}));
    }
    return {};
  }

  Result<void> AwaitOldest() {
    SKERRY_ASSIGN_OR_RETURN(const Completion completion, host_->AwaitSuccess(completions_));
    time_ = start_ ? completion.timestamp - *start_ : time_;
    return {};
  }

  // What this end tells the other when it has finished. Only the requester has timed anything.
  Message Farewell() const { return {Kind::kEnd, {static_cast<std::uint64_t>(time_.count())}}; }

  Result<Crossing> Outcome(std::uint64_t bytes, const Message& farewell) const {
    const nanoseconds time = start_ ? time_ : nanoseconds(farewell.numbers[0]);
    if (!start_ && time.count() <= 0) {
      return BrokenProtocol("its copy took no time");
    }
    return Crossing{opcode_, bytes, time, host_->route()};
  }

 private:
  End(Host& host, Opcode opcode, MemoryRegion memory, CompletionQueue completions,
      QueuePair queue_pair, RemoteBuffer remote)
      : host_(&host),
        opcode_(opcode),
        memory_(std::move(memory)),
        completions_(std::move(completions)),
        queue_pair_(std::move(queue_pair)),
        remote_(remote) {}

  Host* host_;
  Opcode opcode_;
  MemoryRegion memory_;
  CompletionQueue completions_;
  QueuePair queue_pair_;
  RemoteBuffer remote_;
  std::optional<nanoseconds> start_;
  nanoseconds time_{};
};

}  // namespace

Result<Crossing> SendFile(Host& host, Opcode opcode, Source& source, const CopyProgress& progress) {
  const auto code = static_cast<std::uint64_t>(std::ranges::find(kOpcodes, opcode) - &kOpcodes[0]);
  host.peer().Send({Kind::kCopy, {code, source.permissions()}});
  SKERRY_ASSIGN_OR_RETURN(End end, End::Open(host, opcode));
  SKERRY_RETURN_IF_ERROR(host.Synchronise());

  // A piece is started, then announced once the peer can have it, and then taken.
  std::array<Piece, kSlots> pieces{};
  std::uint64_t started = 0;
  std::uint64_t announced = 0;
  std::uint64_t taken = 0;
  std::uint64_t bytes = 0;
  for (bool ended = false; !ended || taken < started;) {
    const bool requests = opcode != Opcode::kRead;
    if (!ended && started - taken < kSlots && (requests || announced == started)) {
      SKERRY_ASSIGN_OR_RETURN(const std::size_t size, source.Read(end.slot(started)));
      ended = size < kPieceBytes;
      // An empty file crosses as one empty message.
      if (size > 0 || started == 0) {
        SKERRY_RETURN_IF_ERROR(requests ? end.Request(started, size) : Result<void>());
        pieces[started % kSlots] = {size, CrcOf(end.slot(started).first(size))};
        ++started;
      }
    } else if (announced < started && (taken == announced || !host.peer().has_message())) {
      SKERRY_RETURN_IF_ERROR(requests ? end.AwaitOldest() : Result<void>());
      const Piece& piece = pieces[announced++ % kSlots];
      host.peer().Send({Kind::kPiece, {piece.size, piece.crc}});
    } else {
      SKERRY_RETURN_IF_ERROR(host.Receive(Kind::kTaken));
      progress(bytes += pieces[taken++ % kSlots].size);
    }
  }
  host.peer().Send(end.Farewell());
  SKERRY_ASSIGN_OR_RETURN(const Message farewell, host.Receive(Kind::kEnd));
  return end.Outcome(bytes, farewell);
}

Result<Crossing> ReceiveFile(Host& host, Destination& destination, const CopyProgress& progress,
                             const std::function<Result<void>()>& finish) {
  SKERRY_ASSIGN_OR_RETURN(const Message plan, host.Receive(Kind::kCopy));
  if (plan.numbers[0] >= kOpcodes.size()) {
    return BrokenProtocol("its operation is unknown");
  }
  const Opcode opcode = kOpcodes[plan.numbers[0]];
  destination.LimitPermissions(plan.numbers[1] & ACCESSPERMS);
  SKERRY_ASSIGN_OR_RETURN(End end, End::Open(host, opcode));
  for (std::uint64_t piece = 0; piece < kSlots; ++piece) {
    SKERRY_RETURN_IF_ERROR(end.Offer(piece));
  }
  SKERRY_RETURN_IF_ERROR(host.Synchronise());

  std::deque<Piece> announced;
  for (std::uint64_t taken = 0, bytes = 0; true;) {
    if (!announced.empty() && !host.peer().has_message()) {
      SKERRY_RETURN_IF_ERROR(opcode == Opcode::kWrite ? Result<void>() : end.AwaitOldest());
      const auto arrived = end.slot(taken).first(announced.front().size);
      if (CrcOf(arrived) != announced.front().crc) {
        return Failed("the bytes that arrived are not those that were sent");
      }
      SKERRY_RETURN_IF_ERROR(destination.Append(arrived));
      SKERRY_RETURN_IF_ERROR(end.Offer(taken++));
      announced.pop_front();
      host.peer().Send({Kind::kTaken});
      progress(bytes += arrived.size());
      continue;
    }
    SKERRY_ASSIGN_OR_RETURN(const Message message, host.Receive());
    if (message.kind == Kind::kEnd && announced.empty() && taken > 0) {
      SKERRY_ASSIGN_OR_RETURN(const Crossing crossing, end.Outcome(bytes, message));
      SKERRY_RETURN_IF_ERROR(finish());
      host.peer().Send(end.Farewell());
      return crossing;
    }
    if (message.kind != Kind::kPiece || announced.size() == kSlots) {
      return OutOfTurn(message);
    }
    if (message.numbers[0] > kPieceBytes) {
      return BrokenProtocol("a piece is larger than its memory");
    }
    if (opcode == Opcode::kRead) {
      SKERRY_RETURN_IF_ERROR(end.Request(taken + announced.size(), message.numbers[0]));
    }
    announced.push_back({message.numbers[0], message.numbers[1]});
  }
}

}  // namespace skerry::cli
