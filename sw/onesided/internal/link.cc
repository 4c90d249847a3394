#include "sw/onesided/internal/link.h"

#include <atomic>
#include <cstring>
#include <utility>

#include "sw/onesided/internal/errors.h"
#include "sw/onesided/internal/transfer.h"

namespace skerry::onesided::internal {
namespace {

// For barriers, and for messages that were collected ahead of their completions.
constexpr std::uint32_t kSpareReceives = 16;

// The messages that one rank may have waiting at another, and so the credits that may come back.
std::uint32_t Places(const GroupOptions& options) {
  return LaneOf(options.queues) * options.queue_depth;
}

// A word that the NIC writes.
std::atomic_ref<std::uint64_t> WordAt(const MemoryRegion& region, std::size_t offset) {
  return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(&region.bytes()[offset]));
}

}  // namespace

// Credits have room of their own, so that taking never waits.
std::uint32_t Link::SendDepth(const GroupOptions& options) {
  return options.send_depth + Places(options);
}

// A message always finds a receive, so a full queue holds up nothing else.
std::uint32_t Link::ReceiveDepth(const GroupOptions& options) {
  return 2 * Places(options) + kSpareReceives;
}

Result<Link> Link::Create(ProtectionDomain& domain, CompletionQueue& completions, Rank peer,
                          const GroupOptions& options) {
  const std::uint32_t receives = ReceiveDepth(options);
  SKERRY_ASSIGN_OR_RETURN(
      auto mailbox,
      MemoryRegion::Allocate(domain, options.windows * sizeof(Listing) + receives * sizeof(Message),
                             {.remote_write = true, .virtual_address = 0}));
  SKERRY_ASSIGN_OR_RETURN(auto queue_pair,
                          QueuePair::Create(domain, completions,
                                            {.send_depth = SendDepth(options),
                                             .receive_depth = receives,
                                             .max_send_sges = kMaxSges,
                                             .max_inline_bytes = sizeof(Message),
                                             .max_reads_in = options.connection.max_reads_in}));
  SKERRY_RETURN_IF_ERROR(queue_pair.Modify(QpState::kInit));
  Link link(peer, options, std::move(mailbox), std::move(queue_pair));
  for (std::uint32_t count = 0; count < receives; ++count) {
    SKERRY_RETURN_IF_ERROR(link.PostReceive(count));
  }
  return link;
}

Link::Link(Rank peer, const GroupOptions& options, MemoryRegion mailbox, QueuePair queue_pair)
    : peer_(peer),
      options_(options),
      mailbox_(std::move(mailbox)),
      queue_pair_(std::move(queue_pair)),
      lanes_(LaneOf(options.queues), {.credits = options.queue_depth}) {}

Result<Endpoint> Link::endpoint(std::uint32_t local_address) const {
  SKERRY_ASSIGN_OR_RETURN(Endpoint endpoint, queue_pair_.EndpointAt(local_address));
  endpoint.buffer = mailbox_.remote();
  return endpoint;
}

Result<void> Link::Connect(const Endpoint& remote, const ConnectionOptions& options) {
  peers_mailbox_ = remote.buffer;
  return queue_pair_.Connect(remote, options);
}

// A failed device refuses even an empty chain.
bool Link::DeviceHasFailed() {
  if (failure_) {
    return failure_->code() == ErrorCode::kDeviceFailure;
  }
  return queue_pair_.PostSend(std::span<const SendRequest>()).status == PostStatus::kDeviceFailure;
}

void Link::Fail(ErrorCode code, const char* why) {
  if (failure_) {
    return;
  }
  // Only a failed device refuses, and then the peer is not to blame.
  const bool reset = queue_pair_.Modify(QpState::kReset).ok();
  failure_ = MakeError(reset ? code : ErrorCode::kDeviceFailure, "rank ", peer_,
                       " is lost: ", reset ? why : kDeviceFailed);
}

void Link::Check(const PostResult& result) {
  if (!result) {
    Fail(result.error().code(), ToString(result.status));
  }
}

std::uint32_t Link::room() const {
  const std::uint32_t room = queue_pair_.send_room();
  return failure_ || room < Places(options_) ? 0 : room - Places(options_);
}

std::uint64_t Link::IdOf(std::uint64_t count) const {
  return std::uint64_t{peer_} << 32 | static_cast<std::uint32_t>(count);
}

void Link::Post(std::span<SendRequest> chain) {
  for (SendRequest& request : chain) {
    request.id = IdOf(++posted_);
    request.signalled = &request == &chain.back();
  }
  Check(queue_pair_.PostSend(chain));
}

// A READ may be repeated until its data has landed, so what speaks of earlier work waits for that.
SendRequest Link::RequestFor(const Message& message) {
  return {.opcode = Opcode::kSend,
          .inline_data = std::as_bytes(std::span(&message, 1)),
          .fence = message.kind != Message::Kind::kCredit};
}

void Link::Post(const Message& message) {
  SendRequest request = RequestFor(message);
  Post({&request, 1});
}

void Link::PostListing(WindowId window, const Listing& listing) {
  SendRequest request{.opcode = Opcode::kWrite,
                      .inline_data = std::as_bytes(std::span(&listing, 1)),
                      .remote = peers_mailbox_.At(window * sizeof(Listing))};
  Post({&request, 1});
}

void Link::PostProbe() {
  SendRequest request{.opcode = Opcode::kWrite, .remote = peers_mailbox_.At(0)};
  Post({&request, 1});
}

void Link::PostBarrier() {
  ++barriers_sent_;
  Post(Message{.kind = Message::Kind::kBarrier});
}

void Link::ReturnCredit(Lane lane) {
  --lanes_[lane].waiting;
  ++lanes_[lane].owed;
  ++owed_;
  PayCredits(lane);
}

void Link::PayCredits(Lane lane) {
  if (!failure_ && lanes_[lane].owed > 0 && queue_pair_.send_room() > 0) {
    owed_ -= lanes_[lane].owed;
    Post(Message{.kind = Message::Kind::kCredit,
                 .lane = static_cast<std::uint16_t>(lane),
                 .size = std::exchange(lanes_[lane].owed, 0)});
  }
}

std::optional<RemoteBuffer> Link::Window(WindowId window) const {
  if (window >= options_.windows) {
    return std::nullopt;
  }
  const std::size_t listing = window * sizeof(Listing);
  const std::uint64_t key = WordAt(mailbox_, listing + offsetof(Listing, key));
  if ((key & kLanded) == 0) {
    return std::nullopt;
  }
  return RemoteBuffer{.length = WordAt(mailbox_, listing + offsetof(Listing, size)),
                      .key = RemoteKey{static_cast<std::uint32_t>(key)}};
}

std::size_t Link::SlotOffset(std::uint64_t count) const {
  return options_.windows * sizeof(Listing) + count % ReceiveDepth(options_) * sizeof(Message);
}

PostResult Link::PostReceive(std::uint64_t count) {
  return queue_pair_.PostReceive(
      {.id = IdOf(count), .local = mailbox_.Slice(SlotOffset(count), sizeof(Message))});
}

void Link::Handle(const Completion& completion, std::span<Inbox> inboxes) {
  if (failure_) {
    return;
  }
  if (completion.status == CompletionStatus::kRetryExceeded) {
    Fail(ErrorCode::kTimeout, "its NIC does not answer");
  } else if (completion.status == CompletionStatus::kFlushed) {
    Fail(ErrorCode::kWrongState, "this NIC refused one of its requests");
  } else if (!completion.ok()) {
    Fail(ErrorCode::kWrongState, ToString(completion.status));
  } else if (completion.opcode == Opcode::kSend || completion.opcode == Opcode::kWrite ||
             completion.opcode == Opcode::kRead) {
    completed_ += static_cast<std::uint32_t>(completion.id - completed_);
    for (Lane lane = 0; owed_ > 0 && lane < lanes_.size(); ++lane) {
      PayCredits(lane);
    }
  } else {
    Collect(inboxes);
    if (collected_ == receives_completed_) {
      Fail(ErrorCode::kUnsupported, "it speaks another protocol");
    }
    Check(PostReceive(receives_completed_++));
  }
}

void Link::Collect(std::span<Inbox> inboxes) {
  for (;; ++collected_) {
    const std::size_t slot = SlotOffset(collected_);
    const auto landed = WordAt(mailbox_, slot + offsetof(Message, landed));
    if ((landed.load(std::memory_order_acquire) & kLanded) == 0) {
      return;
    }
    Message message;
    std::memcpy(&message, &mailbox_.bytes()[slot], sizeof message);
    landed.store(0, std::memory_order_relaxed);
    if (!Accept(message, inboxes)) {
      Fail(ErrorCode::kUnsupported, "it speaks another protocol");
    }
  }
}

bool Link::Accept(const Message& message, std::span<Inbox> inboxes) {
  if (message.lane >= lanes_.size() || message.data_bytes > kMaxDataBytes) {
    return false;
  }
  LaneState& lane = lanes_[message.lane];
  switch (message.kind) {
    case Message::Kind::kPut:
    case Message::Kind::kGet:
    case Message::Kind::kEntry:
      if (lane.waiting == options_.queue_depth) {
        return false;
      }
      ++lane.waiting;
      inboxes[message.lane].Push({peer_, message});
      return true;
    case Message::Kind::kCredit:
      if (message.size > options_.queue_depth - lane.credits) {
        return false;
      }
      lane.credits += static_cast<std::uint32_t>(message.size);
      return true;
    case Message::Kind::kBarrier:
      ++barriers_seen_;
      return true;
  }
  return false;
}

}  // namespace skerry::onesided::internal
