#include "driver/queue_pair.h"

#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/queue_pair_core.h"
#include "driver/internal/slot_pool.h"

namespace skerry {
namespace {

Error Closed() { return internal::Gone("queue pair"); }

}  // namespace

Result<QueuePair> QueuePair::Create(ProtectionDomain& domain, CompletionQueue& send_completions,
                                    CompletionQueue& receive_completions,
                                    const QueuePairOptions& options) {
  if (!domain.domain_) {
    return internal::Gone("protection domain");
  }
  SKERRY_ASSIGN_OR_RETURN(const auto slots,
                          internal::SlotPool::Reserve(domain.domain_, 1, options));
  return Start(slots, send_completions, receive_completions);
}

Result<QueuePair> QueuePair::Start(const std::shared_ptr<internal::SlotPool>& slots,
                                   CompletionQueue& send_completions,
                                   CompletionQueue& receive_completions) {
  if (!send_completions.ring_ || !receive_completions.ring_) {
    return internal::Gone("completion queue");
  }
  SKERRY_ASSIGN_OR_RETURN(auto core, internal::QueuePairCore::Create(slots, send_completions.ring_,
                                                                     receive_completions.ring_));
  return QueuePair(std::move(core));
}

QueuePair::QueuePair(std::unique_ptr<internal::QueuePairCore> core) : core_(std::move(core)) {}
QueuePair::QueuePair(QueuePair&&) noexcept = default;
QueuePair& QueuePair::operator=(QueuePair&&) noexcept = default;
QueuePair::~QueuePair() = default;

Result<void> QueuePair::Close() {
  return core_ ? std::exchange(core_, nullptr)->Close() : Closed();
}

ObjectId QueuePair::id() const { return core_ ? core_->id() : ObjectId{}; }

QpNumber QueuePair::number() const { return core_ ? core_->number() : QpNumber{}; }

const QueuePairOptions& QueuePair::options() const {
  static constexpr QueuePairOptions kNone;
  return core_ ? core_->slots().options() : kNone;
}

const QueuePairAttributes& QueuePair::attributes() const {
  static constexpr QueuePairAttributes kNone;
  return core_ ? core_->attributes() : kNone;
}

Endpoint QueuePair::endpoint() const { return core_ ? core_->endpoint() : Endpoint{}; }

Endpoint QueuePair::endpoint(const MemoryRegion& offered) const {
  Endpoint local = endpoint();
  local.buffer = offered.remote();
  return local;
}

Result<void> QueuePair::Connect(const Endpoint& remote, const ConnectionOptions& options) {
  return Connect(endpoint(), remote, options);
}

Result<void> QueuePair::Connect(const Endpoint& local, const Endpoint& remote,
                                const ConnectionOptions& options) {
  if (!core_) {
    return Closed();
  }
  const Endpoint own = endpoint();
  if (local.mac != own.mac || local.ip != own.ip || local.qpn != own.qpn) {
    return Error(ErrorCode::kInvalidArgument, "the local endpoint (" + local.ToString() +
                                                  ") is not this queue pair's (" + own.ToString() +
                                                  ")");
  }
  return core_->Connect({.peer = remote, .send_psn = local.psn, .connection = options});
}

Result<void> QueuePair::Modify(QpState state, const QueuePairAttributes& attributes) {
  return core_ ? core_->Modify(state, attributes) : Closed();
}

Result<QpState> QueuePair::QueryState() const { return core_ ? core_->QueryState() : Closed(); }

PostResult QueuePair::PostSend(std::span<const SendRequest> chain) {
  return core_ ? core_->PostSend(chain) : internal::RefuseForState(chain);
}

PostResult QueuePair::PostReceive(std::span<const ReceiveRequest> chain) {
  return core_ ? core_->PostReceive(chain) : internal::RefuseForState(chain);
}

std::uint32_t QueuePair::send_room() const { return core_ ? core_->send_room() : 0; }

std::uint32_t QueuePair::receive_room() const { return core_ ? core_->receive_room() : 0; }

Result<void> Connect(QueuePair& one, QueuePair& other, const ConnectionOptions& options) {
  if (!one.core_ || !other.core_) {
    return Closed();
  }
  SKERRY_RETURN_IF_ERROR(other.core_->CheckConnect(
      {.peer = one.endpoint(), .send_psn = other.endpoint().psn, .connection = options}));
  SKERRY_RETURN_IF_ERROR(one.Connect(other.endpoint(), options));
  return other.Connect(one.endpoint(), options);
}

}  // namespace skerry
