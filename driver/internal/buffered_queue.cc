#include "driver/internal/buffered_queue.h"

#include <algorithm>
#include <utility>

namespace skerry::internal {

Result<BufferedQueue> BufferedQueue::Open(Device& device, const Shape& shape) {
  SKERRY_ASSIGN_OR_RETURN(ProtectionDomain domain, ProtectionDomain::Create(device));
  const std::size_t bytes =
      shape.receive_depth * shape.receive_bytes + shape.send_depth * shape.send_bytes;
  SKERRY_ASSIGN_OR_RETURN(MemoryRegion buffers, MemoryRegion::Allocate(domain, bytes));
  SKERRY_ASSIGN_OR_RETURN(
      CompletionQueue completions,
      CompletionQueue::Create(device, {.depth = shape.receive_depth + shape.send_depth}));
  const QueuePairOptions options{.service = shape.service,
                                 .send_depth = shape.send_depth,
                                 .receive_depth = shape.receive_depth,
                                 .max_send_sges = 1,
                                 .max_inline_bytes = 0,
                                 .max_reads_in = 0,
                                 .first_psn = Psn{0}};
  SKERRY_ASSIGN_OR_RETURN(QueuePair qp, QueuePair::Create(domain, completions, options));
  BufferedQueue queue(shape, std::move(buffers), std::move(completions), std::move(qp));
  SKERRY_RETURN_IF_ERROR(queue.Start());
  return queue;
}

BufferedQueue::BufferedQueue(const Shape& shape, MemoryRegion buffers, CompletionQueue completions,
                             QueuePair qp)
    : shape_(shape),
      buffers_(std::move(buffers)),
      completions_(std::move(completions)),
      qp_(std::move(qp)),
      polled_(shape.receive_depth + shape.send_depth) {}

// The receives are there before the first message can be.
Result<void> BufferedQueue::Start() {
  const QueuePairAttributes attributes{.connection = shape_.connection};
  SKERRY_RETURN_IF_ERROR(qp_.Modify(QpState::kInit, attributes));
  std::vector<ReceiveRequest> receives;
  receives.reserve(shape_.receive_depth);
  for (std::size_t buffer = 0; buffer < shape_.receive_depth; ++buffer) {
    receives.push_back(ReceiveInto(buffer));
  }
  SKERRY_RETURN_IF_ERROR(qp_.PostReceive(receives));
  completions_.Arm();
  SKERRY_RETURN_IF_ERROR(qp_.Modify(QpState::kReadyToReceive, attributes));
  return qp_.Modify(QpState::kReadyToSend, attributes);
}

Result<void> BufferedQueue::Receive(const Taker& take) {
  const std::span<const Completion> completions(polled_.data(), completions_.Poll(polled_));
  if (completions.empty()) {
    return {};
  }
  std::vector<ReceiveRequest> reposts;
  for (const Completion& completion : completions) {
    if (!completion.ok()) {
      SKERRY_RETURN_IF_ERROR(qp_.Modify(QpState::kReset));
      return Start();
    }
    if (completion.opcode == Opcode::kReceive) {
      take(completion, {BytesAt(completion.id * shape_.receive_bytes),
                        std::min<std::size_t>(completion.length, shape_.receive_bytes)});
      reposts.push_back(ReceiveInto(completion.id));
    }
  }
  SKERRY_RETURN_IF_ERROR(qp_.PostReceive(reposts));
  completions_.Arm();
  return {};
}

Result<void> BufferedQueue::Send(std::span<const std::uint8_t> message, const Destination& to) {
  // Sends complete in order, so room in the queue means that this buffer's last one has.
  const std::size_t offset =
      shape_.receive_depth * shape_.receive_bytes + sent_++ % shape_.send_depth * shape_.send_bytes;
  std::ranges::copy(message, BytesAt(offset));
  SKERRY_RETURN_IF_ERROR(qp_.PostSend({.local = buffers_.Slice(offset, message.size()), .to = to}));
  return {};
}

ReceiveRequest BufferedQueue::ReceiveInto(std::size_t buffer) const {
  return {.id = buffer,
          .local = buffers_.Slice(buffer * shape_.receive_bytes, shape_.receive_bytes)};
}

std::uint8_t* BufferedQueue::BytesAt(std::size_t offset) const {
  return reinterpret_cast<std::uint8_t*>(&buffers_.bytes()[offset]);
}

}  // namespace skerry::internal
