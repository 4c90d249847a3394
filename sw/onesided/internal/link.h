#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "driver/skerry.h"
#include "sw/onesided/internal/inbox.h"
#include "sw/onesided/internal/wire.h"
#include "sw/onesided/types.h"

namespace skerry::onesided::internal {

inline constexpr const char* kDeviceFailed = "this rank's own device has failed";

// The connection to one rank. Its work requests are numbered from 1 and complete in order, so a
// number is all that a request or a fence has to remember. Not thread-safe.
class Link {
 public:
  static std::uint32_t SendDepth(const GroupOptions& options);
  static std::uint32_t ReceiveDepth(const GroupOptions& options);
  static Rank RankOf(const Completion& completion) { return completion.id >> 32; }

  static Result<Link> Create(ProtectionDomain& domain, CompletionQueue& completions, Rank peer,
                             const GroupOptions& options);

  Result<Endpoint> endpoint(std::uint32_t local_address) const;
  Result<void> Connect(const Endpoint& remote, const ConnectionOptions& options);

  Rank peer() const { return peer_; }
  std::uint64_t posted() const { return posted_; }
  std::uint64_t completed() const { return completed_; }
  const std::optional<Error>& failure() const { return failure_; }
  bool DeviceHasFailed();
  // Ends the connection and its DMA, unless that has happened already.
  void Fail(ErrorCode code, const char* why);

  // How many work requests may be posted now. Each Post needs room, and a refusal fails the link.
  std::uint32_t room() const;
  // Gives the requests their ids, and signals the last.
  void Post(std::span<SendRequest> chain);
  void Post(const Message& message);
  void PostListing(WindowId window, const Listing& listing);
  void PostProbe();
  void PostBarrier();
  // The request points to the message.
  static SendRequest RequestFor(const Message& message);

  // Places in the peer's lanes.
  bool HasCredit(Lane lane) const { return lanes_[lane].credits > 0; }
  void SpendCredit(Lane lane) { --lanes_[lane].credits; }
  // One of the peer's messages has been taken from an inbox.
  void ReturnCredit(Lane lane);

  // Empty unless the peer has such a window.
  std::optional<RemoteBuffer> Window(WindowId window) const;
  std::uint64_t barriers_sent() const { return barriers_sent_; }
  std::uint64_t barriers_seen() const { return barriers_seen_; }

  void Handle(const Completion& completion, std::span<Inbox> inboxes);
  // Takes the messages that have landed. It does not go by their completions, which may land later
  // than the acknowledgement that ends the sender's fence.
  void Collect(std::span<Inbox> inboxes);

 private:
  struct LaneState {
    std::uint32_t credits = 0;
    std::uint32_t waiting = 0;  // The peer's messages in this rank's inbox.
    std::uint32_t owed = 0;     // Credits that found no room to be sent.
  };

  Link(Rank peer, const GroupOptions& options, MemoryRegion mailbox, QueuePair queue_pair);

  std::uint64_t IdOf(std::uint64_t count) const;
  std::size_t SlotOffset(std::uint64_t count) const;
  PostResult PostReceive(std::uint64_t count);
  void Check(const PostResult& result);
  void PayCredits(Lane lane);
  bool Accept(const Message& message, std::span<Inbox> inboxes);

  Rank peer_;
  GroupOptions options_;
  MemoryRegion mailbox_;  // The directory of the peer's windows, then a ring of its messages.
  QueuePair queue_pair_;
  RemoteBuffer peers_mailbox_;
  std::vector<LaneState> lanes_;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
  std::uint64_t collected_ = 0;
  std::uint64_t receives_completed_ = 0;
  std::uint64_t owed_ = 0;  // In all lanes.
  std::uint64_t barriers_sent_ = 0;
  std::uint64_t barriers_seen_ = 0;
  std::optional<Error> failure_;
};

}  // namespace skerry::onesided::internal
