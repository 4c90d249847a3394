#include "driver/network/raw_queue.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "hw/abi/abi.h"

namespace skerry::internal {
namespace {

constexpr std::size_t kBufferBytes = abi::kMaxFrameBytes;
constexpr std::uint32_t kBuffers = RawQueue::kReceiveDepth + RawQueue::kSendDepth;

}  // namespace

Result<std::unique_ptr<RawQueue>> RawQueue::Open(Device& device) {
  SKERRY_ASSIGN_OR_RETURN(ProtectionDomain domain, ProtectionDomain::Create(device));
  SKERRY_ASSIGN_OR_RETURN(MemoryRegion buffers,
                          MemoryRegion::Allocate(domain, kBuffers * kBufferBytes));
  SKERRY_ASSIGN_OR_RETURN(CompletionQueue completions,
                          CompletionQueue::Create(device, {.depth = kBuffers}));
  const QueuePairOptions options{.service = Service::kRaw,
                                 .send_depth = kSendDepth,
                                 .receive_depth = kReceiveDepth,
                                 .max_send_sges = 1,
                                 .max_inline_bytes = 0,
                                 .max_reads_in = 0,
                                 .first_psn = Psn{0}};
  SKERRY_ASSIGN_OR_RETURN(QueuePair qp, QueuePair::Create(domain, completions, options));
  auto queue =
      std::make_unique<RawQueue>(std::move(buffers), std::move(completions), std::move(qp));
  SKERRY_RETURN_IF_ERROR(queue->Start());
  return queue;
}

RawQueue::RawQueue(MemoryRegion buffers, CompletionQueue completions, QueuePair qp)
    : buffers_(std::move(buffers)), completions_(std::move(completions)), qp_(std::move(qp)) {}

Result<void> RawQueue::Start() {
  SKERRY_RETURN_IF_ERROR(qp_.Modify(QpState::kInit));
  std::vector<ReceiveRequest> receives;
  for (std::size_t buffer = 0; buffer < kReceiveDepth; ++buffer) {
    receives.push_back(ReceiveInto(buffer));
  }
  SKERRY_RETURN_IF_ERROR(qp_.PostReceive(receives));
  completions_.Arm();
  SKERRY_RETURN_IF_ERROR(qp_.Modify(QpState::kReadyToReceive));
  return qp_.Modify(QpState::kReadyToSend);
}

Result<void> RawQueue::Receive(const std::function<void(FrameView)>& take) {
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
      take(BytesOf(completion.id).first(std::min<std::size_t>(completion.length, kBufferBytes)));
      reposts.push_back(ReceiveInto(completion.id));
    }
  }
  SKERRY_RETURN_IF_ERROR(qp_.PostReceive(reposts));
  completions_.Arm();
  return {};
}

Result<void> RawQueue::Send(FrameView frame) {
  // Sends complete in order, so room in the queue means that this buffer's last one has.
  const std::size_t buffer = kReceiveDepth + frames_sent_++ % kSendDepth;
  std::ranges::copy(frame, BytesOf(buffer).begin());
  SKERRY_RETURN_IF_ERROR(
      qp_.PostSend({.local = buffers_.Slice(buffer * kBufferBytes, frame.size())}));
  return {};
}

ReceiveRequest RawQueue::ReceiveInto(std::size_t buffer) const {
  return {.id = buffer, .local = buffers_.Slice(buffer * kBufferBytes, kBufferBytes)};
}

std::span<std::uint8_t> RawQueue::BytesOf(std::size_t buffer) const {
  return {reinterpret_cast<std::uint8_t*>(&buffers_.bytes()[buffer * kBufferBytes]), kBufferBytes};
}

}  // namespace skerry::internal
