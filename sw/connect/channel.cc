#include "sw/connect/channel.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <utility>

#include "sw/meeting/next_hop.h"

namespace skerry::conn {
namespace {

// The tally is two little-endian words.
constexpr std::size_t kWritesWord = 0;
constexpr std::size_t kReadsWord = 8;
constexpr std::size_t kTallyBytes = 64;

// A request's id says what its completion counts as.
enum Purpose : std::uint64_t { kPart, kWrite, kRead, kSend, kReport, kReceive };

Result<void> CheckOption(const char* name, std::uint64_t value, std::uint64_t least,
                         std::uint64_t most) {
  if (value >= least && value <= most) {
    return {};
  }
  return Error(ErrorCode::kInvalidArgument, std::string(name) + " is " + std::to_string(value) +
                                                ", and must be from " + std::to_string(least) +
                                                " to " + std::to_string(most));
}

Result<void> CheckInside(const char* buffer, std::uint64_t size, std::size_t offset,
                         std::size_t length) {
  if (offset <= size && length <= size - offset) {
    return {};
  }
  return Error(ErrorCode::kInvalidArgument, std::to_string(length) + " bytes at offset " +
                                                std::to_string(offset) + " do not fit " + buffer +
                                                " of " + std::to_string(size) + " bytes");
}

// `word` must last until the post.
SendRequest WriteToTally(Purpose purpose, const RemoteAddress& tally, std::size_t offset,
                         const std::uint64_t& word) {
  return {.id = purpose,
          .opcode = Opcode::kWrite,
          .inline_data = std::as_bytes(std::span(&word, 1)),
          .remote = {tally.address + offset, tally.key}};
}

// The low bytes land first, so a word that is caught half written is too small, never too large.
void ReadTally(const MemoryRegion& mailbox, std::size_t offset, std::uint64_t& count) {
  const std::atomic_ref word(*reinterpret_cast<std::uint64_t*>(&mailbox.bytes()[offset]));
  count = std::max<std::uint64_t>(count, le64toh(word.load(std::memory_order_acquire)));
}

}  // namespace

Result<void> Channel::Check(const MapOptions& options, const DeviceLimits& limits) {
  SKERRY_RETURN_IF_ERROR(CheckOption("capacity", options.capacity, 1, limits.queue_pairs));
  SKERRY_RETURN_IF_ERROR(
      CheckOption("send_depth", options.send_depth, 1, (limits.send_depth - 1) / 2));
  SKERRY_RETURN_IF_ERROR(CheckOption("inbox_depth", options.inbox_depth, 1, limits.receive_depth));
  SKERRY_RETURN_IF_ERROR(CheckOption("max_send_bytes", options.max_send_bytes,
                                     ParameterMessage::kBytes, limits.message_bytes));
  if (!options.transport.remote_write || !options.transport.remote_read) {
    return Error(ErrorCode::kInvalidArgument,
                 "transport.remote_write and transport.remote_read must stay set");
  }
  SKERRY_RETURN_IF_ERROR(
      CheckOption("transport.max_reads_out", options.transport.max_reads_out, 1, limits.reads));
  return CheckOption("transport.max_reads_in", options.transport.max_reads_in, 1, limits.reads);
}

// Each WRITE brings one to the tally, and one report of READs may be on its way.
QueuePairOptions Channel::QueuePairOptionsOf(const MapOptions& options) {
  return {.send_depth = 2 * options.send_depth + 1,
          .receive_depth = options.inbox_depth,
          .max_send_sges = 1,
          .max_inline_bytes = ParameterMessage::kBytes,
          .max_reads_in = options.transport.max_reads_in};
}

Result<std::unique_ptr<Channel>> Channel::Create(Device& device, ProtectionDomain& domain,
                                                 QueuePairPool& pool, std::size_t buffer_bytes,
                                                 const MapOptions& options) {
  const QueuePairOptions queues = QueuePairOptionsOf(options);
  SKERRY_ASSIGN_OR_RETURN(
      auto completions,
      CompletionQueue::Create(device, {.depth = queues.send_depth + queues.receive_depth}));
  SKERRY_ASSIGN_OR_RETURN(auto queue_pair, pool.Acquire(completions));
  // From address 0, a capture shows the offsets that were posted.
  SKERRY_ASSIGN_OR_RETURN(
      auto buffer,
      MemoryRegion::Allocate(domain, buffer_bytes,
                             {.remote_write = true, .remote_read = true, .virtual_address = 0}));
  const std::size_t inbox_bytes = std::size_t{options.inbox_depth} * options.max_send_bytes;
  SKERRY_ASSIGN_OR_RETURN(auto mailbox,
                          MemoryRegion::Allocate(domain, kTallyBytes + inbox_bytes,
                                                 {.remote_write = true, .virtual_address = 0}));
  std::unique_ptr<Channel> channel(new Channel(device, options, std::move(buffer),
                                               std::move(mailbox), std::move(completions),
                                               std::move(queue_pair)));
  SKERRY_RETURN_IF_ERROR(channel->MakeOffer());
  return channel;
}

Channel::Channel(Device& device, const MapOptions& options, MemoryRegion buffer,
                 MemoryRegion mailbox, CompletionQueue completions, QueuePair queue_pair)
    : device_(device),
      options_(options),
      buffer_(std::move(buffer)),
      mailbox_(std::move(mailbox)),
      completions_(std::move(completions)),
      queue_pair_(std::move(queue_pair)),
      lengths_(options.inbox_depth) {}

Result<void> Channel::MakeOffer() {
  ours_ = {.endpoint = queue_pair_.endpoint(buffer_),
           .mtu = std::min(options_.transport.mtu, device_.mtu()),
           .max_reads_in = options_.transport.max_reads_in,
           .max_send_bytes = options_.max_send_bytes,
           .tally = mailbox_.remote().At(0)};
  if (const auto index = options_.transport.local_address) {
    SKERRY_ASSIGN_OR_RETURN(const Endpoint chosen, queue_pair_.EndpointAt(*index));
    ours_.endpoint.ip = chosen.ip;
  }
  return {};
}

Result<void> Channel::Join(const Offer& theirs) {
  ConnectionOptions transport = options_.transport;
  transport.mtu = std::min(ours_.mtu, theirs.mtu);
  transport.max_reads_out = std::min(transport.max_reads_out, theirs.max_reads_in);
  Endpoint remote = theirs.endpoint;
  SKERRY_ASSIGN_OR_RETURN(remote.mac, meeting::NextHopTo(device_, remote, options_.peer_timeout,
                                                         transport.local_address));
  SKERRY_RETURN_IF_ERROR(queue_pair_.Connect(ours_.endpoint, remote, transport));
  for (std::uint32_t message = 0; message < options_.inbox_depth; ++message) {
    SKERRY_RETURN_IF_ERROR(PostReceive(message));
  }
  theirs_ = theirs;
  return {};
}

Result<void> Channel::Reset() {
  theirs_ = {};
  SKERRY_RETURN_IF_ERROR(queue_pair_.Modify(QpState::kReset));
  std::ranges::fill(mailbox_.bytes().first(kTallyBytes), std::byte{0});
  return MakeOffer();
}

// Only a failed device refuses.
void Channel::Stop() {
  stopped_ = true;
  (void)queue_pair_.Modify(QpState::kError);
}

Result<void> Channel::CheckRanges(const Transfer& transfer) const {
  SKERRY_RETURN_IF_ERROR(
      CheckInside("this end's buffer", buffer_.size(), transfer.local_offset, transfer.length));
  return CheckInside("the peer's buffer", theirs_.endpoint.buffer.length, transfer.remote_offset,
                     transfer.length);
}

Result<void> Channel::Write(const Transfer& transfer, const PostOptions& options) {
  SKERRY_RETURN_IF_ERROR(CheckRanges(transfer));
  const std::uint64_t writes = htole64(writes_posted_ + 1);
  const std::array<SendRequest, 2> chain{
      {{.id = kPart,
        .opcode = Opcode::kWrite,
        .local = buffer_.Slice(transfer.local_offset, transfer.length),
        .remote = theirs_.endpoint.buffer.At(transfer.remote_offset),
        .signalled = !options.last},
       WriteToTally(kWrite, theirs_.tally, kWritesWord, writes)}};
  SKERRY_RETURN_IF_ERROR(Post(std::span(chain).first(options.last ? 2 : 1), options));
  writes_posted_ += options.last ? 1 : 0;
  return {};
}

Result<void> Channel::Read(const Transfer& transfer, const PostOptions& options) {
  SKERRY_RETURN_IF_ERROR(CheckRanges(transfer));
  const SendRequest request{.id = options.last ? kRead : kPart,
                            .opcode = Opcode::kRead,
                            .local = buffer_.Slice(transfer.local_offset, transfer.length),
                            .remote = theirs_.endpoint.buffer.At(transfer.remote_offset)};
  return Post({&request, 1}, options);
}

Result<void> Channel::Send(std::size_t offset, std::size_t length, const PostOptions& options) {
  SKERRY_RETURN_IF_ERROR(CheckInside("this end's buffer", buffer_.size(), offset, length));
  if (length > theirs_.max_send_bytes) {
    return Error(ErrorCode::kInvalidArgument, "a SEND of " + std::to_string(length) +
                                                  " bytes exceeds the peer's max_send_bytes of " +
                                                  std::to_string(theirs_.max_send_bytes));
  }
  return PostSend({.id = kSend, .local = buffer_.Slice(offset, length)}, options);
}

Result<void> Channel::Send(const ParameterMessage& message, const PostOptions& options) {
  return PostSend({.id = kSend, .inline_data = message.bytes()}, options);
}

Result<void> Channel::PostSend(const SendRequest& request, const PostOptions& options) {
  if (!options.last) {
    return Error(ErrorCode::kInvalidArgument, "a SEND is a whole message, so `last` must stay set");
  }
  SKERRY_RETURN_IF_ERROR(Post({&request, 1}, options));
  ++sends_posted_;
  return {};
}

Result<void> Channel::Post(std::span<const SendRequest> chain, const PostOptions& options) {
  SKERRY_RETURN_IF_ERROR(queue_pair_.PostSend(chain));
  if (options.clear_acknowledged) {
    zero_.acknowledged = posted_;
  }
  ++outstanding_;
  posted_ += options.last ? 1 : 0;
  return {};
}

std::size_t Channel::OffsetOfSlot(std::uint64_t message) const {
  return kTallyBytes + message % options_.inbox_depth * options_.max_send_bytes;
}

Result<void> Channel::PostReceive(std::uint64_t message) {
  SKERRY_RETURN_IF_ERROR(queue_pair_.PostReceive(
      {.id = kReceive, .local = mailbox_.Slice(OffsetOfSlot(message), options_.max_send_bytes)}));
  return {};
}

std::span<const std::byte> Channel::message() const {
  return mailbox_.bytes().subspan(OffsetOfSlot(taken_), lengths_[taken_ % lengths_.size()]);
}

// Only a failed device refuses the receive, and Progress reports that.
void Channel::DropMessage() {
  if (!stopped_) {
    (void)PostReceive(taken_);
  }
  ++taken_;
}

Result<void> Channel::Progress(std::chrono::nanoseconds pause) {
  Result<void> outcome;
  for (auto completion = pause.count() > 0 ? completions_.Wait(pause) : completions_.Poll();
       completion; completion = completions_.Poll()) {
    if (Result<void> counted = Count(*completion); outcome) {
      outcome = std::move(counted);
    }
  }
  ReadTally(mailbox_, kWritesWord, peers_writes_);
  ReadTally(mailbox_, kReadsWord, peers_reads_);
  if (device_.failed()) {
    return Error(ErrorCode::kDeviceFailure, device_.name() + " has stopped answering");
  }
  return outcome ? ReportReads() : outcome;
}

Result<void> Channel::Count(const Completion& completion) {
  if (!completion.ok()) {
    const bool unanswered = completion.status == CompletionStatus::kRetryExceeded;
    return Error(ErrorCode::kIo, std::string("a ") + ToString(completion.opcode) +
                                     " completed with the status \"" + ToString(completion.status) +
                                     (unanswered ? "\": the peer's NIC did not answer" : "\""));
  }
  if (completion.id == kReceive) {
    lengths_[received_++ % lengths_.size()] = completion.length;
  } else if (completion.id == kReport) {
    reads_reported_ = reads_in_report_;
  } else {
    --outstanding_;
    writes_done_ += completion.id == kWrite ? 1 : 0;
    reads_done_ += completion.id == kRead ? 1 : 0;
    sends_done_ += completion.id == kSend ? 1 : 0;
  }
  return {};
}

// A report behind each READ would need a fence, and READs would no longer overlap.
Result<void> Channel::ReportReads() {
  if (stopped_ || reads_in_report_ != reads_reported_ || reads_reported_ == reads_done_) {
    return {};
  }
  const std::uint64_t reads = htole64(reads_done_);
  SKERRY_RETURN_IF_ERROR(
      queue_pair_.PostSend(WriteToTally(kReport, theirs_.tally, kReadsWord, reads)));
  reads_in_report_ = reads_done_;
  return {};
}

Counters Channel::totals() const {
  return {.landed = peers_writes_ + received_ + reads_done_,
          .sent = writes_done_ + sends_done_ + peers_reads_,
          .acknowledged = writes_done_ + sends_done_ + reads_done_};
}

// The zero of `acknowledged` is ahead while requests from before a clearing one are outstanding.
Counters Channel::counters() const {
  const Counters all = totals();
  return {.landed = all.landed - zero_.landed,
          .sent = all.sent - zero_.sent,
          .acknowledged = all.acknowledged - std::min(all.acknowledged, zero_.acknowledged)};
}

void Channel::Clear(CounterKind counter) {
  const auto member = counter == CounterKind::kLanded ? &Counters::landed
                      : counter == CounterKind::kSent ? &Counters::sent
                                                      : &Counters::acknowledged;
  zero_.*member = std::max(zero_.*member, totals().*member);
}

}  // namespace skerry::conn
