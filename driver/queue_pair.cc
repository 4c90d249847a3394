#include "driver/queue_pair.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "driver/internal/common.h"
#include "driver/internal/paths.h"
#include "driver/internal/posting.h"
#include "driver/internal/queue_pair_core.h"
#include "driver/internal/slot_pool.h"

namespace skerry {
namespace {

Error Closed() { return internal::Gone("queue pair"); }

// For a datagram queue pair, Activate is what Connect is for the others.
Result<void> CheckService(const internal::QueuePairCore& core, bool connecting) {
  const Service service = core.slots().options().service;
  if (internal::IsConnection(service) == connecting) {
    return {};
  }
  return Error(
      ErrorCode::kInvalidArgument,
      std::string("the queue pair's service is ") + ToString(service) +
          (connecting ? ", which has no peer: use Activate" : ", which needs a peer: use Connect"));
}

// What connects the queue pair as `local`, if that is one of its endpoints.
Result<QueuePairAttributes> AttributesFor(const internal::QueuePairCore& core,
                                          const Endpoint& local, const Endpoint& remote,
                                          const ConnectionOptions& options) {
  SKERRY_RETURN_IF_ERROR(CheckService(core, /*connecting=*/true));
  const std::vector<LocalAddress>& addresses = core.device().addresses;
  SKERRY_ASSIGN_OR_RETURN(std::uint32_t index, internal::ChooseLocalAddress(addresses, remote.ip,
                                                                            options.local_address));
  QueuePairAttributes attributes{.peer = remote, .send_psn = local.psn, .connection = options};
  const auto named = std::ranges::find(addresses, local.ip, &LocalAddress::ip);
  if (!options.local_address && addresses[index].ip != local.ip && named != addresses.end()) {
    index = static_cast<std::uint32_t>(named - addresses.begin());
    attributes.connection.local_address = index;
  }
  Endpoint own = core.endpoint();
  own.ip = addresses[index].ip;
  if (local.mac != own.mac || local.ip != own.ip || local.qpn != own.qpn) {
    return Error(ErrorCode::kInvalidArgument, "the local endpoint (" + local.ToString() +
                                                  ") is not this queue pair's (" + own.ToString() +
                                                  ")");
  }
  return attributes;
}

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

CongestionTerms QueuePair::congestion() const {
  return core_ ? core_->TermsWith(core_->attributes()) : CongestionTerms{};
}

Endpoint QueuePair::endpoint() const { return core_ ? core_->endpoint() : Endpoint{}; }

Endpoint QueuePair::endpoint(const MemoryRegion& offered) const {
  Endpoint local = endpoint();
  local.buffer = offered.remote();
  return local;
}

Result<Endpoint> QueuePair::EndpointAt(std::uint32_t local_address) const {
  if (!core_) {
    return Closed();
  }
  const std::vector<LocalAddress>& addresses = core_->device().addresses;
  SKERRY_RETURN_IF_ERROR(internal::CheckLocalAddress(addresses, local_address));
  Endpoint local = endpoint();
  local.ip = addresses[local_address].ip;
  return local;
}

Result<void> QueuePair::Connect(const Endpoint& remote, const ConnectionOptions& options) {
  if (!core_) {
    return Closed();
  }
  SKERRY_RETURN_IF_ERROR(CheckService(*core_, /*connecting=*/true));
  return core_->Connect({.peer = remote, .send_psn = attributes().send_psn, .connection = options});
}

Result<void> QueuePair::Connect(const Endpoint& local, const Endpoint& remote,
                                const ConnectionOptions& options) {
  if (!core_) {
    return Closed();
  }
  SKERRY_ASSIGN_OR_RETURN(const QueuePairAttributes attributes,
                          AttributesFor(*core_, local, remote, options));
  return core_->Connect(attributes);
}

Result<void> QueuePair::Activate(const ConnectionOptions& options) {
  if (!core_) {
    return Closed();
  }
  SKERRY_RETURN_IF_ERROR(CheckService(*core_, /*connecting=*/false));
  return core_->Connect({.send_psn = attributes().send_psn, .connection = options});
}

Result<void> QueuePair::Modify(QpState state, const QueuePairAttributes& attributes) {
  return core_ ? core_->Modify(state, attributes) : Closed();
}

Result<QpState> QueuePair::QueryState() const { return core_ ? core_->QueryState() : Closed(); }

Result<void> QueuePair::Attach(const IpAddress& group) {
  return core_ ? core_->Attach(group) : Closed();
}

Result<void> QueuePair::Detach(const IpAddress& group) {
  return core_ ? core_->Detach(group) : Closed();
}

Result<void> QueuePair::Steer(const SteeringRule& rule) {
  return core_ ? core_->Steer(rule) : Closed();
}

Result<void> QueuePair::Unsteer(const SteeringRule& rule) {
  return core_ ? core_->Unsteer(rule) : Closed();
}

Result<ExportedSendQueue> QueuePair::ExportSends(const Placement& placement) {
  return core_ ? core_->ExportSends(placement) : Closed();
}

std::size_t QueuePair::send_ring_bytes() const {
  return core_ ? core_->slots().shape().send_ring_bytes() : 0;
}

PostResult QueuePair::PostSend(std::span<const SendRequest> chain) {
  return core_ ? core_->PostSend(chain) : internal::RefuseChain(chain);
}

PostResult QueuePair::PostReceive(std::span<const ReceiveRequest> chain) {
  return core_ ? core_->PostReceive(chain) : internal::RefuseChain(chain);
}

std::uint32_t QueuePair::send_room() const { return core_ ? core_->send_room() : 0; }

std::uint32_t QueuePair::receive_room() const { return core_ ? core_->receive_room() : 0; }

Result<void> Connect(QueuePair& one, QueuePair& other, const ConnectionOptions& options) {
  if (!one.core_ || !other.core_) {
    return Closed();
  }
  if (one.options().service != other.options().service) {
    return Error(ErrorCode::kInvalidArgument, "the two queue pairs differ in their service");
  }
  const auto endpoint_of = [&options](const QueuePair& qp) -> Result<Endpoint> {
    return options.local_address ? qp.EndpointAt(*options.local_address) : qp.endpoint();
  };
  SKERRY_ASSIGN_OR_RETURN(const Endpoint one_end, endpoint_of(one));
  SKERRY_ASSIGN_OR_RETURN(const Endpoint other_end, endpoint_of(other));
  SKERRY_ASSIGN_OR_RETURN(const QueuePairAttributes attributes,
                          AttributesFor(*other.core_, other_end, one_end, options));
  SKERRY_RETURN_IF_ERROR(other.core_->CheckConnect(attributes));
  SKERRY_RETURN_IF_ERROR(one.Connect(one_end, other_end, options));
  return &one == &other ? Result<void>() : other.core_->Connect(attributes);
}

}  // namespace skerry
