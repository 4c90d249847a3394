#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "driver/completion_queue.h"
#include "driver/device.h"
#include "driver/memory.h"
#include "driver/queue_pair.h"
#include "driver/result.h"

namespace skerry::internal {

// A queue pair of the driver's own, with a buffer for each request. Its completion queue is always
// armed, so an event tells of a message, or of room to send one.
class BufferedQueue {
 public:
  struct Shape {
    Service service{};
    std::uint32_t receive_depth = 0;
    std::size_t receive_bytes = 0;
    std::uint32_t send_depth = 0;
    std::size_t send_bytes = 0;
    ConnectionOptions connection{};
  };
  using Taker = std::function<void(const Completion&, std::span<const std::uint8_t>)>;

  static Result<BufferedQueue> Open(Device& device, const Shape& shape);

  QpNumber number() const { return qp_.number(); }

  // Shows `take` the messages that have come, at most `receive_depth` of them, so that a flood
  // cannot hold the caller. A queue pair that has failed is started again.
  Result<void> Receive(const Taker& take);

  bool can_send() const { return qp_.send_room() > 0; }
  // Only if can_send(), and for at most `send_bytes`.
  Result<void> Send(std::span<const std::uint8_t> message, const Destination& to = {});

 private:
  BufferedQueue(const Shape& shape, MemoryRegion buffers, CompletionQueue completions,
                QueuePair qp);

  Result<void> Start();
  ReceiveRequest ReceiveInto(std::size_t buffer) const;
  std::uint8_t* BytesAt(std::size_t offset) const;

  Shape shape_;
  MemoryRegion buffers_;  // Those for receives, then those for sends.
  CompletionQueue completions_;
  QueuePair qp_;
  std::vector<Completion> polled_;
  std::size_t sent_ = 0;
};

}  // namespace skerry::internal
