#include "driver/internal/work_queues.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "driver/address_handle.h"
#include "driver/internal/common.h"
#include "driver/internal/paths.h"
#include "driver/internal/posting.h"
#include "hw/abi/abi.h"

namespace skerry::internal {
namespace {

constexpr std::uint32_t kEthernetHeaderBytes = 14;

// Nothing if the service does not have the opcode.
std::optional<abi::WorkOpcode> ToCode(Opcode opcode, Service service) {
  using Code = abi::WorkOpcode;
  const auto only_if = [](bool allowed, Code code) {
    return allowed ? std::optional(code) : std::nullopt;
  };
  const bool connection = IsConnection(service);
  const bool reliable = service == Service::kReliable;
  switch (opcode) {
    case Opcode::kSend:
      return Code::kSend;
    case Opcode::kSendWithImmediate:
      return only_if(service != Service::kRaw, Code::kSendWithImmediate);
    case Opcode::kWrite:
      return only_if(connection, Code::kWrite);
    case Opcode::kWriteWithImmediate:
      return only_if(connection, Code::kWriteWithImmediate);
    case Opcode::kRead:
      return only_if(reliable, Code::kRead);
    case Opcode::kCompareSwap:
      return only_if(reliable, Code::kCompareSwap);
    case Opcode::kFetchAdd:
      return only_if(reliable, Code::kFetchAdd);
    case Opcode::kSendWithInvalidate:
      return only_if(reliable, Code::kSendWithInvalidate);
    case Opcode::kBind:
      return only_if(connection, Code::kBind);
    case Opcode::kInvalidate:
      return only_if(connection, Code::kInvalidate);
    case Opcode::kWait:
      return only_if(service == Service::kRaw, Code::kWait);
    default:
      return std::nullopt;
  }
}

}  // namespace

SendQueue::SendQueue(Doorbells doorbells, const QpSlot& slot, const QueuePairOptions& options,
                     const QpShape& shape, QpNumber number, WindowLog& windows)
    : doorbells_(doorbells),
      qp_index_(slot.index),
      number_(number),
      service_(shape.service),
      windows_(windows),
      ring_(slot.send_ring),
      max_sges_(options.max_send_sges),
      max_inline_bytes_(options.max_inline_bytes),
      pushes_(options.push_descriptors),
      max_length_(IsConnection(service_) ? abi::kMaxMessageBytes : Raw(Mtu::k4096)),
      first_index_(static_cast<std::uint16_t>(shape.first_index)),
      next_index_(first_index_),
      ledger_(options.send_depth) {}

void SendQueue::SetMtu(Mtu mtu) {
  if (!IsConnection(service_)) {
    max_length_.store(Raw(mtu), std::memory_order_relaxed);
  }
}

PostResult SendQueue::Post(std::span<const SendRequest> chain) {
  const std::uint16_t first = next_index_;
  const PostResult result = AppendChain(
      doorbells_, chain, [this](const SendRequest& request) { return Append(request); });
  if (result.posted > 0) {
    RingBeforeDoorbellBarrier();
    if (pushes_ && static_cast<std::uint16_t>(next_index_ - first) == 1) {
      doorbells_.Push(qp_index_, next_index_,
                      &ring_[first * std::size_t{abi::kUnitBytes} % ring_.size()]);
    }
    doorbells_.Ring(abi::Doorbell::kSend, qp_index_, next_index_);
  }
  return result;
}

PostStatus SendQueue::Append(const SendRequest& request) {
  const std::optional<abi::WorkOpcode> opcode = ToCode(request.opcode, service_);
  if (!opcode) {
    return PostStatus::kBadOpcode;
  }
  const abi::SendHeader header = abi::SendHeader()
                                     .set_opcode(*opcode)
                                     .set_signalled(request.signalled)
                                     .set_fence(request.fence)
                                     .set_solicited(request.solicited)
                                     .set_remote_address(request.remote.address)
                                     .set_remote_key(Raw(request.remote.key));
  const bool is_inline = !request.inline_data.empty();
  switch (request.opcode) {
    case Opcode::kRead:
      return is_inline ? PostStatus::kBadInline : AppendMessage(request, header);
    case Opcode::kCompareSwap:
    case Opcode::kFetchAdd:
      return is_inline ? PostStatus::kBadInline : AppendAtomic(request, header);
    case Opcode::kBind:
      return is_inline ? PostStatus::kBadInline : AppendBind(request, header);
    case Opcode::kInvalidate:
      return is_inline ? PostStatus::kBadInline : AppendInvalidate(request, header);
    case Opcode::kWait:
      return is_inline ? PostStatus::kBadInline : AppendWait(request, header);
    default:
      return AppendMessage(request, header);
  }
}

PostStatus SendQueue::AppendMessage(const SendRequest& request, abi::SendHeader header) {
  const std::span<const Sge> sges = request.local.view();
  const std::span<const std::byte> data = request.inline_data;
  if (!data.empty() && !sges.empty()) {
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
  if (length > max_length_.load(std::memory_order_relaxed)) {
    return PostStatus::kMessageTooLong;
  }
  if (service_ == Service::kRaw && length < kEthernetHeaderBytes) {
    return PostStatus::kMessageTooShort;
  }
  const bool datagram = service_ == Service::kDatagram;
  if (datagram) {
    if (request.to.address == nullptr || Raw(request.to.qpn) > kMax24Bits) {
      return PostStatus::kBadDestination;
    }
    header.set_remote_address(Raw(request.to.qpn)).set_remote_key(request.to.qkey);
  }

  const bool invalidates = request.opcode == Opcode::kSendWithInvalidate;
  header.set_sge_count(static_cast<std::uint32_t>(sges.size()))
      .set_is_inline(!data.empty())
      .set_checksums(request.checksums)
      .set_length(static_cast<std::uint32_t>(length))
      .set_immediate(invalidates ? Raw(request.invalidate) : request.immediate);
  std::byte* body =
      Begin(request, header,
            (datagram ? sizeof(abi::Path) : 0) + sges.size() * sizeof(abi::Sge) + data.size());
  if (body == nullptr) {
    return PostStatus::kQueueFull;
  }
  if (datagram) {
    abi::Path path;
    std::ranges::copy(request.to.address->words_, std::begin(path.words));
    body = Put(body, path.set_udp_source_port(SourcePort(number_, request.to.qpn)));
  }
  std::ranges::copy(data, PutSges(body, sges));
  return PostStatus::kOk;
}

PostStatus SendQueue::AppendAtomic(const SendRequest& request, abi::SendHeader header) {
  const std::span<const Sge> sges = request.local.view();
  if (sges.size() > 1) {
    return PostStatus::kTooManySges;
  }
  if (sges.empty() || sges[0].length < abi::kAtomicBytes) {
    return PostStatus::kMessageTooShort;
  }
  std::byte* body = Begin(request, header.set_sge_count(1).set_length(abi::kAtomicBytes),
                          sizeof(abi::Sge) + sizeof(abi::AtomicOperands));
  if (body == nullptr) {
    return PostStatus::kQueueFull;
  }
  const Sge result{sges[0].address, abi::kAtomicBytes, sges[0].key};
  Put(PutSges(body, {&result, 1}),
      abi::AtomicOperands()
          .set_swap_or_add(request.swap_or_add)
          .set_compare(request.opcode == Opcode::kCompareSwap ? request.compare : 0));
  return PostStatus::kOk;
}

PostStatus SendQueue::AppendBind(const SendRequest& request, abi::SendHeader header) {
  const Binding& binding = request.binding;
  header.set_remote_address(binding.address).set_remote_key(Raw(binding.key));
  std::byte* body = Begin(request, header, sizeof(abi::Binding));
  if (body == nullptr) {
    return PostStatus::kQueueFull;
  }
  Put(body, abi::Binding()
                .set_length(binding.length)
                .set_region_key(Raw(binding.region))
                .set_remote_write(binding.options.remote_write)
                .set_remote_read(binding.options.remote_read)
                .set_remote_atomic(binding.options.remote_atomic)
                .set_zero_based(binding.options.zero_based));
  windows_.Note(binding);
  return PostStatus::kOk;
}

PostStatus SendQueue::AppendInvalidate(const SendRequest& request, abi::SendHeader header) {
  header.set_remote_address(0).set_remote_key(Raw(request.invalidate));
  return Begin(request, header, 0) != nullptr ? PostStatus::kOk : PostStatus::kQueueFull;
}

PostStatus SendQueue::AppendWait(const SendRequest& request, abi::SendHeader header) {
  header.set_remote_address(std::max<std::int64_t>(request.time.count(), 0));
  return Begin(request, header, 0) != nullptr ? PostStatus::kOk : PostStatus::kQueueFull;
}

std::byte* SendQueue::Begin(const SendRequest& request, abi::SendHeader header,
                            std::size_t body_bytes) {
  if (ledger_.room() == 0) {
    return nullptr;
  }
  const std::uint32_t units = UnitsFor(sizeof(header) + body_bytes);
  PadIfCrossingBlock(units);
  ledger_.Append({request.id, request.opcode, next_index_});
  doorbells_.Note(WorkNote::Queue::kSend, qp_index_, next_index_, request.id);
  return Put(Claim(units), header.set_units(units));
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
  const PostResult result = AppendChain(
      doorbells_, chain, [this](const ReceiveRequest& request) { return Append(request); });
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
  PutReceive(ring_.subspan((next_index_ * stride_) & (ring_.size() - 1), stride_), sges);
  ledger_.Append({request.id, Opcode::kReceive, next_index_});
  doorbells_.Note(WorkNote::Queue::kReceive, qp_index_, next_index_, request.id);
  ++next_index_;
  return PostStatus::kOk;
}

void ReceiveQueue::Restart() {
  next_index_ = first_index_;
  ledger_.Clear();
}

}  // namespace skerry::internal
