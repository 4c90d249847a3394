#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "driver/completion_queue.h"
#include "driver/device.h"
#include "driver/memory.h"
#include "driver/network/frames.h"
#include "driver/queue_pair.h"
#include "driver/result.h"

namespace skerry::internal {

// A raw queue pair with its buffers: whole Ethernet frames in and out. Its completion queue is
// always armed, so an event tells of a frame, or of room to send one.
class RawQueue {
 public:
  static constexpr std::uint32_t kReceiveDepth = 64;
  static constexpr std::uint32_t kSendDepth = 32;

  static Result<std::unique_ptr<RawQueue>> Open(Device& device);

  RawQueue(MemoryRegion buffers, CompletionQueue completions, QueuePair qp);

  const QueuePair& qp() const { return qp_; }
  const CompletionQueue& completions() const { return completions_; }

  // Shows `take` the frames that have come, at most kReceiveDepth of them, so that a flood cannot
  // hold the caller. A queue pair that has failed is started again.
  Result<void> Receive(const std::function<void(FrameView)>& take);

  bool can_send() const { return qp_.send_room() > 0; }
  // Only if can_send(), and for at most abi::kMaxFrameBytes.
  Result<void> Send(FrameView frame);

 private:
  Result<void> Start();
  ReceiveRequest ReceiveInto(std::size_t buffer) const;
  std::span<std::uint8_t> BytesOf(std::size_t buffer) const;

  MemoryRegion buffers_;  // Those for receives, then those for sends.
  CompletionQueue completions_;
  QueuePair qp_;
  std::array<Completion, kReceiveDepth + kSendDepth> polled_;
  std::size_t frames_sent_ = 0;
};

}  // namespace skerry::internal
