// A queue pair's life, from creation through its states.

#include "sw/verbs/qp.h"

#include <algorithm>
#include <bit>

#include "driver/cm/messages.h"
#include "sw/verbs/congestion.h"
#include "sw/verbs/cq.h"
#include "sw/verbs/limits.h"
#include "sw/verbs/srq.h"
#include "sw/verbs/transitions.h"

namespace skerry::verbs {
namespace {

// A list of ibv_post_send takes one doorbell for this many requests.
constexpr std::uint32_t kListBatch = 32;
// This much needs no more of the ring than one SGE does.
constexpr std::uint32_t kLeastInlineBytes = 32;

constexpr std::array<std::pair<QpState, ibv_qp_state>, 6> kStates{{
    {QpState::kReset, IBV_QPS_RESET},
    {QpState::kInit, IBV_QPS_INIT},
    {QpState::kReadyToReceive, IBV_QPS_RTR},
    {QpState::kReadyToSend, IBV_QPS_RTS},
    {QpState::kDraining, IBV_QPS_SQD},
    {QpState::kError, IBV_QPS_ERR},
}};

ibv_qp_state ToVerbs(QpState state) {
  return std::ranges::find(kStates, state, &decltype(kStates)::value_type::first)->second;
}

QpState FromVerbs(ibv_qp_state state) {
  return std::ranges::find(kStates, state, &decltype(kStates)::value_type::second)->first;
}

bool HasPeer(ibv_qp_type type) { return type == IBV_QPT_RC || type == IBV_QPT_UC; }

Service ServiceOf(ibv_qp_type type) {
  switch (type) {
    case IBV_QPT_RC:
      return Service::kReliable;
    case IBV_QPT_UC:
      return Service::kUnreliable;
    case IBV_QPT_UD:
      return Service::kDatagram;
    case IBV_QPT_RAW_PACKET:
      return Service::kRaw;
    default:
      Refuse(EOPNOTSUPP, "queue pairs other than RC, UC, UD and raw packet");
  }
}

QueuePair CreatePair(Pd& domain, const ibv_qp_init_attr& request) {
  const Service service = ServiceOf(request.qp_type);
  const DeviceLimits& limits = domain.owner().device().limits();
  const ibv_qp_cap& capacity = request.cap;
  const auto ours = [&](const auto* part) {
    return part != nullptr && part->context == domain.context;
  };
  Require(ours(request.send_cq) && ours(request.recv_cq),
          "send_cq and recv_cq must be of this context");
  Require(request.srq == nullptr || ours(request.srq), "srq is not of this context");
  Require(capacity.max_send_wr <= MaxQueueDepth(limits), "max_send_wr is beyond max_qp_wr");

  QueuePairOptions options{
      .service = service,
      .send_depth = std::max(capacity.max_send_wr, 1U),
      .max_send_sges = std::max(capacity.max_send_sge, 1U),
      .max_inline_bytes = std::max(capacity.max_inline_data, kLeastInlineBytes),
      .max_reads_in = service == Service::kReliable ? limits.reads : 0};
  if (request.srq != nullptr) {
    options.shared_receives = &Srq::Of(request.srq).queue();
  } else {
    Require(capacity.max_recv_wr <= MaxQueueDepth(limits), "max_recv_wr is beyond max_qp_wr");
    options.receive_depth = std::max(capacity.max_recv_wr, 1U);
    options.max_receive_sges = std::max(capacity.max_recv_sge, 1U);
  }
  return Take(QueuePair::Create(domain.domain(), Cq::Of(request.send_cq).queue(),
                                Cq::Of(request.recv_cq).queue(), options));
}

ibv_qp* Create(ibv_pd* pd, const ibv_qp_init_attr& request, bool extended, ibv_qp_cap& granted) {
  Qp* qp = Pd::Of(pd).owner().Make<Qp>(Pd::Of(pd), request, extended);
  granted = qp->creation().cap;
  return &qp->qp_base;
}

ibv_qp* CreateEx(ibv_context* context, ibv_qp_init_attr_ex* request) {
  return ObjectOf("ibv_create_qp_ex", [&] {
    const auto has = [&](std::uint32_t field) { return (request->comp_mask & field) != 0; };
    const bool extended = has(IBV_QP_INIT_ATTR_SEND_OPS_FLAGS);
    const std::uint64_t operations = OperationsOf(ServiceOf(request->qp_type));
    RequireSupported(!has(~std::uint32_t{IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
                                         IBV_QP_INIT_ATTR_SEND_OPS_FLAGS}),
                     "XRC, segmentation offload and receive hashing");
    RequireSupported(!has(IBV_QP_INIT_ATTR_CREATE_FLAGS) || request->create_flags == 0,
                     "create_flags");
    RequireSupported(!extended || (request->send_ops_flags & ~operations) == 0,
                     "one of send_ops_flags, on this type of queue pair");
    Require(has(IBV_QP_INIT_ATTR_PD) && request->pd != nullptr && request->pd->context == context,
            "pd must be given, and of this context");
    return Create(request->pd,
                  {request->qp_context, request->send_cq, request->recv_cq, request->srq,
                   request->cap, request->qp_type, request->sq_sig_all},
                  extended, request->cap);
  });
}

int ModifyRateLimit(ibv_qp* qp, ibv_qp_rate_limit_attr* request) {
  return ErrnoOf("ibv_modify_qp_rate_limit", [&] {
    // Its sizes of a burst and a packet are hints, which the limiter does without.
    Require(request->comp_mask == 0, "comp_mask must be 0");
    Qp::Of(qp).Modify({.rate_limit = request->rate_limit}, IBV_QP_RATE_LIMIT);
  });
}

}  // namespace

Qp::Qp(Context& owner, Pd& domain, const ibv_qp_init_attr& request, bool extended)
    : ibv_qp_ex{{.context = &owner.context,
                 .qp_context = request.qp_context,
                 .pd = &domain,
                 .send_cq = request.send_cq,
                 .recv_cq = request.recv_cq,
                 .srq = request.srq,
                 .state = IBV_QPS_RESET,
                 .qp_type = request.qp_type}},
      pair_(CreatePair(domain, request)),
      extended_(extended),
      signal_all_(request.sq_sig_all != 0),
      send_lock_(domain.needs_locks()),
      batch_(domain, pair_.options(), signal_all_,
             extended ? pair_.options().send_depth : kListBatch),
      receive_lock_(domain.needs_locks()) {
  parts_ = {domain.use(), Cq::Of(request.send_cq).use(), Cq::Of(request.recv_cq).use(),
            request.srq != nullptr ? Srq::Of(request.srq).use() : nullptr};
  qp_base.handle = qp_base.qp_num = Raw(pair_.number());
  AddBuilders();
  AddSetters();
  owner.events().Subscribe(pair_.id(), *this);
}

ibv_qp_init_attr Qp::creation() const {
  const QueuePairOptions& options = pair_.options();
  const bool shares = qp_base.srq != nullptr;
  return {.qp_context = qp_base.qp_context,
          .send_cq = qp_base.send_cq,
          .recv_cq = qp_base.recv_cq,
          .srq = qp_base.srq,
          .cap = {.max_send_wr = options.send_depth,
                  .max_recv_wr = shares ? 0 : options.receive_depth,
                  .max_send_sge = options.max_send_sges,
                  .max_recv_sge = shares ? 0 : options.max_receive_sges,
                  .max_inline_data = options.max_inline_bytes},
          .qp_type = qp_base.qp_type,
          .sq_sig_all = signal_all_ ? 1 : 0};
}

ibv_qp_state Qp::RefreshState() {
  qp_base.state = ToVerbs(Take(pair_.QueryState()));
  return qp_base.state;
}

void Qp::Reset() {
  const std::lock_guard sends(send_lock_);
  const std::lock_guard receives(receive_lock_);
  Take(pair_.Modify(QpState::kReset));
  attributes_ = {};
  peer_terms_.reset();
  qp_base.state = IBV_QPS_RESET;
}

void Qp::Modify(const ibv_qp_attr& given, int mask) {
  owner().RequireAlive();
  const std::lock_guard guard(control_mutex_);
  const ibv_qp_state from = RefreshState();
  const ibv_qp_state to = (mask & IBV_QP_STATE) != 0 ? given.qp_state : from;
  CheckTransition(qp_base.qp_type, from, to, mask);
  Require((mask & IBV_QP_CUR_STATE) == 0 || given.cur_qp_state == from,
          "cur_qp_state is not the present state");
  if (to == IBV_QPS_RESET) {
    return Reset();
  }

  QueuePairAttributes current = pair_.attributes();
  if (from == IBV_QPS_RESET) {
    const Mtu mtu = qp_base.qp_type == IBV_QPT_RAW_PACKET ? Mtu::k4096 : owner().device().mtu();
    current.connection = {.mtu = mtu, .max_reads_out = 0, .max_reads_in = 0};
  }
  QueuePairAttributes wanted = Apply(owner().device(), current, given, mask);
  if (to == IBV_QPS_RTR && HasPeer(qp_base.qp_type)) {
    wanted.peer.congestion = PeerTerms(given.ah_attr, wanted.peer.mac);
  }
  if (from == IBV_QPS_RTS && to == IBV_QPS_SQD) {
    // Its event may come before the call returns.
    const bool announce =
        (mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) != 0 && given.en_sqd_async_notify != 0;
    drain_ = announce ? Drain::kWithEvent : Drain::kQuietly;
  }
  Take(pair_.Modify(FromVerbs(to), wanted));
  attributes_ = Merge(attributes_, given, mask);
  qp_base.state = to;
}

// librdmacm calls ibv_set_ece with empty options, so the connection manager's word comes first.
CongestionTerms Qp::PeerTerms(const ibv_ah_attr& vector, const MacAddress& mac) const {
  if (const std::optional<CongestionTerms> terms = TermsInLid(vector.dlid)) {
    return *terms;
  }
  return peer_terms_ ? *peer_terms_ : PresumeTerms(pair_.endpoint().congestion, mac);
}

ibv_ece Qp::QueryEce() {
  RequireSupported(HasPeer(qp_base.qp_type), "ECE on a queue pair without a connection");
  const std::lock_guard guard(control_mutex_);
  return {.vendor_id = cm::kVendor, .options = cm::EceOf(pair_.endpoint().congestion).options};
}

void Qp::SetEce(const ibv_ece& ece) {
  RequireSupported(HasPeer(qp_base.qp_type), "ECE on a queue pair without a connection");
  Require(ece.comp_mask == 0, "comp_mask must be 0");
  const std::lock_guard guard(control_mutex_);
  peer_terms_ = cm::TermsOf({ece.vendor_id, ece.options});
}

ibv_qp_attr Qp::Query() {
  owner().RequireAlive();
  const std::lock_guard guard(control_mutex_);
  ibv_qp_attr out = attributes_;
  out.qp_state = out.cur_qp_state = RefreshState();
  out.sq_draining = out.qp_state == IBV_QPS_SQD && drain_ != Drain::kNone ? 1 : 0;
  out.cap = creation().cap;
  if (qp_base.qp_type == IBV_QPT_UD) {
    out.path_mtu = verbs::ToVerbs(owner().device().mtu());
  }
  return out;
}

void Qp::OnEvent(EventKind kind) {
  const auto announce = [this](ibv_event_type type) {
    owner().events().asynchronous()->Put({this, {{.qp = &qp_base}, type}});
  };
  switch (kind) {
    case EventKind::kQpFatal:
      return announce(IBV_EVENT_QP_FATAL);
    case EventKind::kQpInvalidRequest:
      return announce(IBV_EVENT_QP_REQ_ERR);
    case EventKind::kQpAccessError:
      return announce(IBV_EVENT_QP_ACCESS_ERR);
    case EventKind::kQpEstablished:
      return announce(IBV_EVENT_COMM_EST);
    case EventKind::kQpLastReceive:
      return announce(IBV_EVENT_QP_LAST_WQE_REACHED);
    case EventKind::kQpDrained:
      if (drain_.exchange(Drain::kNone) == Drain::kWithEvent) {
        announce(IBV_EVENT_SQ_DRAINED);
      }
      return;
    default:
      return;
  }
}

void Qp::Attach(const IpAddress& group) {
  const std::lock_guard lock(control_mutex_);
  Take(pair_.Attach(group));
  groups_.insert(group.gid());
}

void Qp::Detach(const IpAddress& group) {
  const std::lock_guard lock(control_mutex_);
  Require(groups_.erase(group.gid()) != 0, "the queue pair is not attached to this group");
  Take(pair_.Detach(group));
}

void Qp::Retire() {
  if (!groups_.empty() && !owner().device().failed()) {
    Refuse(EBUSY, "the queue pair is attached to a multicast group");
  }
  owner().events().Unsubscribe(pair_.id(), *this);
}

void AddQueuePairVerbs(verbs_context& table) {
  table.create_qp_ex = CreateEx;
  table.modify_qp_rate_limit = ModifyRateLimit;
}

extern "C" {

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  return ObjectOf(__func__, [&] { return Create(pd, *qp_init_attr, false, qp_init_attr->cap); });
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) { return Qp::Of(qp).extended() ? &Qp::Of(qp) : nullptr; }

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  return ErrnoOf(__func__, [&] { Qp::Of(qp).Modify(*attr, attr_mask); });
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int /*attr_mask*/, ibv_qp_init_attr* init_attr) {
  return ErrnoOf(__func__, [&] {
    *attr = Qp::Of(qp).Query();
    *init_attr = Qp::Of(qp).creation();
  });
}

int ibv_query_ece(ibv_qp* qp, ibv_ece* ece) {
  return ErrnoOf(__func__, [&] { *ece = Qp::Of(qp).QueryEce(); });
}

int ibv_set_ece(ibv_qp* qp, ibv_ece* ece) {
  return ErrnoOf(__func__, [&] { Qp::Of(qp).SetEce(*ece); });
}

// A message's last byte lands last, but the bytes before it land in no promised order.
int ibv_query_qp_data_in_order(ibv_qp* /*qp*/, ibv_wr_opcode /*op*/, std::uint32_t /*flags*/) {
  return 0;
}

int ibv_attach_mcast(ibv_qp* qp, const ibv_gid* gid, std::uint16_t /*lid*/) {
  return ErrnoOf(__func__,
                 [&] { Qp::Of(qp).Attach(IpAddress::FromGid(std::bit_cast<Gid>(*gid))); });
}

int ibv_detach_mcast(ibv_qp* qp, const ibv_gid* gid, std::uint16_t /*lid*/) {
  return ErrnoOf(__func__,
                 [&] { Qp::Of(qp).Detach(IpAddress::FromGid(std::bit_cast<Gid>(*gid))); });
}

int ibv_destroy_qp(ibv_qp* qp) { return Qp::Of(qp).owner().Destroy(__func__, Qp::Of(qp)); }

}  // extern "C"
}  // namespace skerry::verbs
