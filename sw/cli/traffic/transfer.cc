#include "sw/cli/traffic/transfer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

constexpr std::uint64_t kMessageBytes = 128 << 10;
// More than a switch takes from one port, so that only the network holds a flow back.
constexpr std::uint64_t kWindowBytes = Transfer::kMostPosted * kMessageBytes;

std::size_t OffsetOf(std::uint64_t message) { return message * kMessageBytes % kWindowBytes; }

// Deregistering would take simulated time from the other flows. The simulator pins nothing.
void ReturnPages(const MemoryRegion& memory) {
  madvise(memory.bytes().data(), memory.bytes().size(), MADV_DONTNEED);
}

}  // namespace

Result<std::unique_ptr<Transfer>> Transfer::Open(Testbed& testbed, std::uint64_t id, Side source,
                                                 Side destination, std::uint64_t bytes,
                                                 const ConnectionOptions& connection) {
  SKERRY_ASSIGN_OR_RETURN(End near, OpenEnd(testbed, source, bytes));
  SKERRY_ASSIGN_OR_RETURN(End far, OpenEnd(testbed, destination, bytes));
  SKERRY_RETURN_IF_ERROR(Connect(near.queue_pair, far.queue_pair, connection));
  return std::unique_ptr<Transfer>(new Transfer(id, bytes, std::move(near), std::move(far)));
}

Result<Transfer::End> Transfer::OpenEnd(Testbed& testbed, Side side, std::uint64_t bytes) {
  SKERRY_ASSIGN_OR_RETURN(
      auto memory, testbed.Allocate(side.node, std::clamp<std::uint64_t>(bytes, 1, kWindowBytes)));
  SKERRY_ASSIGN_OR_RETURN(auto queue_pair, QueuePair::Create(side.node.domain, side.completions,
                                                             {.send_depth = kMostPosted,
                                                              .receive_depth = 1,
                                                              .max_send_sges = 1,
                                                              .max_inline_bytes = 0,
                                                              .max_reads_in = 16}));
  return End{std::move(memory), std::move(queue_pair)};
}

Transfer::Transfer(std::uint64_t id, std::uint64_t bytes, End source, End destination)
    : id_(id),
      bytes_(bytes),
      messages_(bytes == 0 ? 1 : (bytes - 1) / kMessageBytes + 1),
      source_(std::move(source)),
      destination_(std::move(destination)) {}

std::size_t Transfer::SizeOf(std::uint64_t message) const {
  return std::min(kMessageBytes, bytes_ - message * kMessageBytes);
}

Result<void> Transfer::Fill() {
  for (; posted_ < std::min(messages_, completed_ + kMostPosted); ++posted_) {
    const std::size_t offset = OffsetOf(posted_);
    FillWithPattern(source_.memory.bytes().subspan(offset, SizeOf(posted_)), id_ << 32 | posted_);
    SKERRY_RETURN_IF_ERROR(
        source_.queue_pair.PostSend({.id = id_,
                                     .opcode = Opcode::kWrite,
                                     .local = source_.memory.Slice(offset, SizeOf(posted_)),
                                     .remote = destination_.memory.remote().At(offset)}));
  }
  return {};
}

Result<void> Transfer::Retire() {
  const std::size_t offset = OffsetOf(completed_);
  if (std::memcmp(&source_.memory.bytes()[offset], &destination_.memory.bytes()[offset],
                  SizeOf(completed_)) != 0) {
    return Failed("the bytes that arrived are not those that were sent");
  }
  ++completed_;
  if (done()) {
    ReturnPages(source_.memory);
    ReturnPages(destination_.memory);
  }
  return Fill();
}

}  // namespace skerry::cli
