#include "sw/cli/copy/channel.h"

#include <algorithm>
#include <string>
#include <utility>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

// 66 us: a few times what the pieces in flight take, so a lost last packet costs little.
constexpr std::uint32_t kTimeoutCode = 4;

}  // namespace

Result<Channel> Channel::Open(Testbed& testbed, Opcode opcode, std::optional<Mtu> mtu) {
  const ConnectionOptions connection =
      testbed.Fit({.mtu = mtu.value_or(Mtu::k4096), .timeout = kTimeoutCode});
  if (mtu && *mtu != connection.mtu) {
    return BadInput("--mtu must be at most " + std::to_string(Raw(connection.mtu)) +
                    ", the MTU of a port in '" + testbed.options().file + "'");
  }
  SKERRY_ASSIGN_OR_RETURN(End from, OpenEnd(testbed, testbed.node(0)));
  SKERRY_ASSIGN_OR_RETURN(End to, OpenEnd(testbed, testbed.node(1)));
  SKERRY_RETURN_IF_ERROR(Connect(from.queue_pair, to.queue_pair, connection));
  return Channel(testbed, opcode, std::move(from), std::move(to));
}

Result<Channel::End> Channel::OpenEnd(Testbed& testbed, Node& node) {
  SKERRY_ASSIGN_OR_RETURN(auto memory, testbed.Allocate(node, kPiecesInFlight * kPieceBytes));
  SKERRY_ASSIGN_OR_RETURN(auto completions, CompletionQueue::Create(node.device));
  SKERRY_ASSIGN_OR_RETURN(auto queue_pair, QueuePair::Create(node.domain, completions));
  return End{std::move(memory), std::move(completions), std::move(queue_pair)};
}

Channel::Channel(Testbed& testbed, Opcode opcode, End from, End to)
    : testbed_(&testbed), opcode_(opcode), from_(std::move(from)), to_(std::move(to)) {}

std::span<std::byte> Channel::next_piece() const {
  return from_.memory.bytes().subspan(OffsetOf(started_), kPieceBytes);
}

Result<void> Channel::Start(std::size_t size) {
  const std::size_t offset = OffsetOf(started_);
  sizes_[started_++ % kPiecesInFlight] = size;
  if (opcode_ == Opcode::kSend) {
    SKERRY_RETURN_IF_ERROR(
        to_.queue_pair.PostReceive({.local = to_.memory.Slice(offset, kPieceBytes)}));
  }
  End& requester = opcode_ == Opcode::kRead ? to_ : from_;
  const End& responder = opcode_ == Opcode::kRead ? from_ : to_;
  SKERRY_RETURN_IF_ERROR(
      requester.queue_pair.PostSend({.opcode = opcode_,
                                     .local = requester.memory.Slice(offset, size),
                                     .remote = responder.memory.remote().At(offset)}));
  return {};
}

Result<std::span<const std::byte>> Channel::Finish() {
  const std::size_t offset = OffsetOf(finished_);
  const std::size_t size = sizes_[finished_++ % kPiecesInFlight];
  std::size_t arrived_size = size;
  if (opcode_ != Opcode::kRead) {
    SKERRY_RETURN_IF_ERROR(testbed_->AwaitSuccess(from_.completions));
  }
  if (opcode_ != Opcode::kWrite) {
    SKERRY_ASSIGN_OR_RETURN(const Completion arrival, testbed_->AwaitSuccess(to_.completions));
    arrived_size = std::min<std::size_t>(arrival.length, kPieceBytes);
  }
  const auto arrived = to_.memory.bytes().subspan(offset, arrived_size);
  if (!std::ranges::equal(arrived, from_.memory.bytes().subspan(offset, size))) {
    return Failed("the bytes that arrived are not those that were sent");
  }
  return arrived;
}

}  // namespace skerry::cli
