#include "driver/internal/work_queues.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "hw/abi/abi.h"

namespace skerry::internal {
namespace {

static_assert(abi::kRingIndexBits == 16, "Ring indices wrap as a std::uint16_t does.");

template <typename Layout>
std::byte* Put(std::byte* out, const Layout& layout) {
  std::memcpy(out, &layout, sizeof(layout));
  return out + sizeof(layout);
}

std::byte* PutSges(std::byte* out, std::span<const Sge> sges) {
  for (const Sge& sge : sges) {
    out =
        Put(out, abi::Sge().set_address(sge.address).set_length(sge.length).set_key(Raw(sge.key)));
  }
  return out;
}

std::optional<abi::WorkOpcode> ToCode(Opcode opcode) {
  switch (opcode) {
    case Opcode::kSend:
      return abi::WorkOpcode::kSend;
    case Opcode::kSendWithImmediate:
      return abi::WorkOpcode::kSendWithImmediate;
    case Opcode::kWrite:
      return abi::WorkOpcode::kWrite;
    case Opcode::kWriteWithImmediate:
      return abi::WorkOpcode::kWriteWithImmediate;
    case Opcode::kRead:
      return abi::WorkOpcode::kRead;
    default:
      return std::nullopt;
  }
}

// Appends requests until one is refused.
template <typename Request, typename Append>
PostResult AppendChain(std::span<const Request> chain, Append append) {
  PostResult result;
  for (const Request& request : chain) {
    result.status = append(request);
    if (!result.ok()) {
      result.failed_id = request.id;
      break;
    }
    ++result.posted;
  }
  return result;
}

}  // namespace

SendQueue::SendQueue(Doorbells doorbells, const QpSlot& slot, const QueuePairOptions& options,
                     const QpShape& shape)
    : doorbells_(doorbells),
      qp_index_(slot.index),
      ring_(slot.send_ring),
      max_sges_(options.max_send_sges),
      max_inline_bytes_(options.max_inline_bytes),
      first_index_(static_cast<std::uint16_t>(shape.first_index)),
      next_index_(first_index_),
      ledger_(options.send_depth) {}

PostResult SendQueue::Post(std::span<const SendRequest> chain) {
  const PostResult result =
      AppendChain(chain, [this](const SendRequest& request) { return Append(request); });
  if (result.posted > 0) {
    RingBeforeDoorbellBarrier();
    doorbells_.Ring(abi::Doorbell::kSend, qp_index_, next_index_);
  }
  return result;
}

PostStatus SendQueue::Append(const SendRequest& request) {
  const std::optional<abi::WorkOpcode> opcode = ToCode(request.opcode);
  const std::span<const Sge> sges = request.local.view();
  const std::span<const std::byte> data = request.inline_data;
  if (!opcode) {
    return PostStatus::kBadOpcode;
  }
  if (!data.empty() && (!sges.empty() || request.opcode == Opcode::kRead)) {
    return PostStatus::kBadInline;
  }
  if (data.size() > max_inline_bytes_) {
    return PostStatus::kInlineTooLong;
  }
  if (sges.size() > max_sges_) {
    return PostStatus::kTooManySges;
  }
  std::uint64_t length = data.size();
  for (const Sge& sge : sges) {
    length += sge.length;
  }
  if (length > abi::kMaxMessageBytes) {
    return PostStatus::kMessageTooLong;
  }
  if (ledger_.room() == 0) {
    return PostStatus::kQueueFull;
  }

  const std::uint32_t units =
      UnitsFor(sizeof(abi::SendHeader) + sges.size() * sizeof(abi::Sge) + data.size());
  PadIfCrossingBlock(units);
  ledger_.Append({request.id, request.opcode, next_index_});
  std::byte* body = Put(Claim(units), abi::SendHeader()
                                          .set_opcode(*opcode)
                                          .set_units(units)
                                          .set_sge_count(static_cast<std::uint32_t>(sges.size()))
                                          .set_signalled(request.signalled)
                                          .set_fence(request.fence)
                                          .set_solicited(request.solicited)
                                          .set_is_inline(!data.empty())
                                          .set_length(static_cast<std::uint32_t>(length))
                                          .set_remote_address(request.remote.address)
                                          .set_remote_key(Raw(request.remote.key))
                                          .set_immediate(request.immediate));
  std::ranges::copy(data, PutSges(body, sges));
  return PostStatus::kOk;
}

std::byte* SendQueue::Claim(std::uint32_t units) {
  std::byte* descriptor = &ring_[(std::size_t{next_index_} * abi::kUnitBytes) & (ring_.size() - 1)];
  next_index_ = static_cast<std::uint16_t>(next_index_ + units);
  return descriptor;
}

void SendQueue::PadIfCrossingBlock(std::uint32_t units) {
  const std::uint32_t left = abi::kBlockUnits - next_index_ % abi::kBlockUnits;
  if (units > left) {
    Put(Claim(left), abi::SendHeader().set_opcode(abi::WorkOpcode::kPad).set_units(left));
  }
}

void SendQueue::Restart() {
  next_index_ = first_index_;
  ledger_.Clear();
}

ReceiveQueue::ReceiveQueue(Doorbells doorbells, const QpSlot& slot, const QueuePairOptions& options,
                           const QpShape& shape)
    : doorbells_(doorbells),
      qp_index_(slot.index),
      ring_(slot.receive_ring),
      stride_(std::size_t{abi::kUnitBytes} << shape.receive_stride_log2),
      max_sges_(options.max_receive_sges),
      first_index_(static_cast<std::uint16_t>(shape.first_index)),
      next_index_(first_index_),
      ledger_(options.receive_depth) {}

PostResult ReceiveQueue::Post(std::span<const ReceiveRequest> chain) {
  const PostResult result =
      AppendChain(chain, [this](const ReceiveRequest& request) { return Append(request); });
  if (result.posted > 0) {
    RingBeforeDoorbellBarrier();
    doorbells_.Ring(abi::Doorbell::kReceive, qp_index_, next_index_);
  }
  return result;
}

PostStatus ReceiveQueue::Append(const ReceiveRequest& request) {
  const std::span<const Sge> sges = request.local.view();
  if (sges.size() > max_sges_) {
    return PostStatus::kTooManySges;
  }
  if (ledger_.room() == 0) {
    return PostStatus::kQueueFull;
  }
  std::byte* descriptor = &ring_[(next_index_ * stride_) & (ring_.size() - 1)];
  std::fill(PutSges(descriptor, sges), descriptor + stride_, std::byte{0});
  ledger_.Append({request.id, Opcode::kReceive, next_index_});
  ++next_index_;
  return PostStatus::kOk;
}

void ReceiveQueue::Restart() {
  next_index_ = first_index_;
  ledger_.Clear();
}

}  // namespace skerry::internal
