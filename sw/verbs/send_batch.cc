#include "sw/verbs/send_batch.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "sw/verbs/ah.h"
#include "sw/verbs/lists.h"

namespace skerry::verbs {
namespace {

constexpr std::uint32_t kMaxQpn = 0xFFFFFF;
constexpr std::uint32_t kKeyTag = 0xFF;
constexpr std::uint32_t kAtomicBytes = 8;
constexpr std::uint32_t kLeastFrameBytes = 14;

// By ibv_wr_opcode, which is also the number of its bit in ibv_qp_create_send_ops_flags.
constexpr std::array kOpcodes{
    Opcode::kWrite, Opcode::kWriteWithImmediate, Opcode::kSend,     Opcode::kSendWithImmediate,
    Opcode::kRead,  Opcode::kCompareSwap,        Opcode::kFetchAdd, Opcode::kInvalidate,
    Opcode::kBind,  Opcode::kSendWithInvalidate,
};
static_assert(kOpcodes.size() == IBV_WR_SEND_WITH_INV + 1);

bool IsAtomic(Opcode opcode) {
  return opcode == Opcode::kCompareSwap || opcode == Opcode::kFetchAdd;
}

bool IsLocal(Opcode opcode) { return opcode == Opcode::kBind || opcode == Opcode::kInvalidate; }

std::uint64_t LongestMessage(Service service, const Device& device) {
  if (service == Service::kRaw) {
    return Raw(Mtu::k4096);
  }
  return service == Service::kDatagram ? Raw(device.mtu()) : device.limits().message_bytes;
}

}  // namespace

std::uint64_t OperationsOf(Service service) {
  constexpr std::uint64_t kDatagram = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
  constexpr std::uint64_t kUnreliable = kDatagram | IBV_QP_EX_WITH_RDMA_WRITE |
                                        IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                                        IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW;
  constexpr std::uint64_t kReliable =
      kUnreliable | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
      IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_SEND_WITH_INV;
  if (service == Service::kReliable) {
    return kReliable;
  }
  if (service == Service::kRaw) {
    return IBV_QP_EX_WITH_SEND;
  }
  return service == Service::kUnreliable ? kUnreliable : kDatagram;
}

SendBatch::SendBatch(const Pd& domain, const QueuePairOptions& options, bool signal_all,
                     std::size_t capacity)
    : domain_(&domain.domain()),
      service_(options.service),
      operations_(OperationsOf(service_)),
      max_sges_(options.max_send_sges),
      max_inline_bytes_(options.max_inline_bytes),
      max_message_bytes_(LongestMessage(service_, domain.owner().device())),
      signal_all_(signal_all),
      capacity_(capacity),
      inline_bytes_(std::make_unique_for_overwrite<std::byte[]>(capacity * max_inline_bytes_)) {
  requests_.reserve(capacity);
  sges_.reserve(capacity * max_sges_);
}

SendRequest& SendBatch::Begin(ibv_wr_opcode opcode, std::uint64_t id, unsigned flags) {
  End();
  begun_ = true;
  current_ = {.id = id,
              .signalled = signal_all_ || (flags & IBV_SEND_SIGNALED) != 0,
              .fence = (flags & IBV_SEND_FENCE) != 0,
              .solicited = (flags & IBV_SEND_SOLICITED) != 0,
              .checksums = (flags & IBV_SEND_IP_CSUM) != 0};
  const auto number = static_cast<std::size_t>(opcode);
  if (number >= kOpcodes.size() || (current_.checksums && service_ != Service::kRaw) ||
      (opcode == IBV_WR_SEND_WITH_INV && service_ == Service::kUnreliable)) {
    Fail(EOPNOTSUPP);
    return current_;
  }
  Check((operations_ >> number & 1) != 0);
  Fail(full() ? ENOMEM : 0);
  current_.opcode = kOpcodes[number];
  return current_;
}

void SendBatch::SetList(std::span<const ibv_sge> list) {
  Check(list.size() <= max_sges_ && current_.local.view().empty());
  if (accepting()) {
    std::ranges::transform(list, std::back_inserter(sges_), ToSge);
    current_.local = std::span(sges_).last(list.size());
  }
}

void SendBatch::AppendInline(const void* data, std::size_t size) {
  const std::size_t used = current_.inline_data.size();
  Check(size <= max_inline_bytes_ - used);
  if (accepting()) {
    std::byte* place = inline_bytes_.get() + requests_.size() * max_inline_bytes_;
    std::copy_n(static_cast<const std::byte*>(data), size, place + used);
    current_.inline_data = {place, used + size};
  }
}

void SendBatch::SetDestination(ibv_ah* ah, std::uint32_t qpn, std::uint32_t qkey) {
  Check(ah != nullptr && &Pd::Of(ah->pd).domain() == domain_ && qpn <= kMaxQpn);
  if (accepting()) {
    current_.to = {&Ah::Of(ah).address(), QpNumber{qpn}, qkey};
  }
}

void SendBatch::SetBinding(const ibv_mw* window, ibv_mw_type type, std::uint32_t key,
                           const ibv_mw_bind_info& target) {
  Check(window != nullptr && window->type == type && (target.mr != nullptr || target.length == 0));
  if (!accepting()) {
    return;
  }
  const auto has = [&](unsigned flag) { return (target.mw_access_flags & flag) != 0; };
  current_.binding = {.key = RemoteKey{(window->rkey & ~kKeyTag) | (key & kKeyTag)},
                      .region = LocalKey{target.mr != nullptr ? target.mr->lkey : 0},
                      .address = target.addr,
                      .length = target.length,
                      .options = {.remote_write = has(IBV_ACCESS_REMOTE_WRITE),
                                  .remote_read = has(IBV_ACCESS_REMOTE_READ),
                                  .remote_atomic = has(IBV_ACCESS_REMOTE_ATOMIC),
                                  .zero_based = has(IBV_ACCESS_ZERO_BASED)}};
}

void SendBatch::End() {
  if (!accepting()) {
    return;
  }
  begun_ = false;
  const Opcode opcode = current_.opcode;
  const std::span<const Sge> list = current_.local.view();
  std::uint64_t length = current_.inline_data.size();
  if (length != 0) {
    Check(list.empty() && opcode != Opcode::kRead);
  }
  for (const Sge& sge : list) {
    length += sge.length;
  }
  Check(length <= max_message_bytes_);
  Check(service_ != Service::kRaw || length >= kLeastFrameBytes);
  Check(!IsAtomic(opcode) || (list.size() == 1 && length >= kAtomicBytes));
  Check(!IsLocal(opcode) || (list.empty() && length == 0));
  Check(service_ != Service::kDatagram || current_.to.address != nullptr);
  if (error_ == 0) {
    requests_.push_back(current_);
  }
}

void SendBatch::AddData(const ibv_send_wr& request) {
  Check(static_cast<std::size_t>(request.num_sge) <= max_sges_);
  if (!accepting()) {
    return;
  }
  const std::span<const ibv_sge> list(request.sg_list, request.num_sge);
  if ((request.send_flags & IBV_SEND_INLINE) == 0) {
    return SetList(list);
  }
  for (const ibv_sge& piece : list) {
    AppendInline(reinterpret_cast<const void*>(piece.addr), piece.length);
  }
}

void SendBatch::Add(const ibv_send_wr& request, ibv_mw_type window_type) {
  SendRequest& out = Begin(request.opcode, request.wr_id, request.send_flags);
  switch (out.opcode) {
    case Opcode::kWriteWithImmediate:
      out.immediate = ntohl(request.imm_data);
      [[fallthrough]];
    case Opcode::kWrite:
    case Opcode::kRead:
      out.remote = {request.wr.rdma.remote_addr, RemoteKey{request.wr.rdma.rkey}};
      break;
    case Opcode::kSendWithImmediate:
      out.immediate = ntohl(request.imm_data);
      break;
    case Opcode::kCompareSwap:
      out.remote = {request.wr.atomic.remote_addr, RemoteKey{request.wr.atomic.rkey}};
      out.compare = request.wr.atomic.compare_add;
      out.swap_or_add = request.wr.atomic.swap;
      break;
    case Opcode::kFetchAdd:
      out.remote = {request.wr.atomic.remote_addr, RemoteKey{request.wr.atomic.rkey}};
      out.swap_or_add = request.wr.atomic.compare_add;
      break;
    case Opcode::kInvalidate:
    case Opcode::kSendWithInvalidate:
      out.invalidate = RemoteKey{request.invalidate_rkey};
      break;
    case Opcode::kBind:
      SetBinding(request.bind_mw.mw, window_type, request.bind_mw.rkey, request.bind_mw.bind_info);
      break;
    default:
      break;
  }
  if (service_ == Service::kDatagram) {
    SetDestination(request.wr.ud.ah, request.wr.ud.remote_qpn, request.wr.ud.remote_qkey);
  }
  if (!IsLocal(out.opcode)) {
    AddData(request);
  }
  End();
}

void SendBatch::Clear() {
  requests_.clear();
  sges_.clear();
  begun_ = false;
  error_ = 0;
}

}  // namespace skerry::verbs
