#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "driver/skerry.h"
#include "sw/connect/connection_map.h"

namespace skerry::conn {

// What one end tells the other in the handshake.
struct Offer {
  Endpoint endpoint{};
  Mtu mtu{};
  std::uint32_t max_reads_in = 0;
  std::uint32_t max_send_bytes = 0;
  RemoteAddress tally{};
};

// The RDMA side of a connection: its queue pair, memory and counters. Only Progress waits.
//
// A NIC tells its host nothing of the WRITEs and READs that it serves. So each end writes how many
// it has made into the other's tally, which needs no work of that host.
class Channel {
 public:
  static Result<void> Check(const MapOptions& options, const DeviceLimits& limits);
  static QueuePairOptions QueuePairOptionsOf(const MapOptions& options);
  static Result<std::unique_ptr<Channel>> Create(Device& device, ProtectionDomain& domain,
                                                 QueuePairPool& pool, std::size_t buffer_bytes,
                                                 const MapOptions& options);

  std::span<std::byte> buffer() const { return buffer_.bytes(); }
  const Offer& ours() const { return ours_; }
  const Offer& theirs() const { return theirs_; }

  Result<void> Join(const Offer& theirs);
  // Undoes Join, and makes a new offer.
  Result<void> Reset();
  // The NIC leaves this end's memory alone from now on.
  void Stop();

  // Each needs room, and changes nothing if it fails.
  bool has_room() const { return outstanding_ < options_.send_depth; }
  Result<void> Write(const Transfer& transfer, const PostOptions& options);
  Result<void> Read(const Transfer& transfer, const PostOptions& options);
  Result<void> Send(std::size_t offset, std::size_t length, const PostOptions& options);
  Result<void> Send(const ParameterMessage& message, const PostOptions& options);

  // Takes in what has happened. It waits up to `pause` of the bus's time for a completion.
  Result<void> Progress(std::chrono::nanoseconds pause);

  bool drained() const { return outstanding_ == 0 && reads_reported_ == reads_done_; }
  std::uint64_t sends_posted() const { return sends_posted_; }
  bool sends_outstanding() const { return sends_done_ < sends_posted_; }
  std::uint64_t sends_received() const { return received_; }

  bool has_message() const { return taken_ < received_; }
  std::span<const std::byte> message() const;
  void DropMessage();

  Counters counters() const;
  void Clear(CounterKind counter);

 private:
  Channel(Device& device, const MapOptions& options, MemoryRegion buffer, MemoryRegion mailbox,
          CompletionQueue completions, QueuePair queue_pair);

  Result<void> MakeOffer();
  Result<void> CheckRanges(const Transfer& transfer) const;
  Result<void> Post(std::span<const SendRequest> chain, const PostOptions& options);
  Result<void> PostSend(const SendRequest& request, const PostOptions& options);
  std::size_t OffsetOfSlot(std::uint64_t message) const;
  Result<void> PostReceive(std::uint64_t message);
  Result<void> Count(const Completion& completion);
  Result<void> ReportReads();
  Counters totals() const;

  Device& device_;
  MapOptions options_;
  MemoryRegion buffer_;
  MemoryRegion mailbox_;  // The tally, and then the inbox's slots.
  CompletionQueue completions_;
  QueuePair queue_pair_;
  Offer ours_;
  Offer theirs_;
  bool stopped_ = false;

  std::uint32_t outstanding_ = 0;
  // These count messages, and are never cleared.
  std::uint64_t posted_ = 0;
  std::uint64_t writes_posted_ = 0;
  std::uint64_t writes_done_ = 0;
  std::uint64_t sends_posted_ = 0;
  std::uint64_t sends_done_ = 0;
  std::uint64_t reads_done_ = 0;
  std::uint64_t reads_in_report_ = 0;  // In the last report posted,
  std::uint64_t reads_reported_ = 0;   // and in the last one completed.
  std::uint64_t peers_writes_ = 0;
  std::uint64_t peers_reads_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t taken_ = 0;
  std::vector<std::uint32_t> lengths_;  // Of the message in each slot.
  Counters zero_;                       // The totals that read as 0.
};

}  // namespace skerry::conn
