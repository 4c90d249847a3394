// Posting receives, and shared receive queues.

#include <algorithm>
#include <array>
#include <span>

#include "sw/verbs/lists.h"
#include "sw/verbs/qp.h"
#include "sw/verbs/srq.h"

namespace skerry::verbs {
namespace {

// Posts a list to a QueuePair or a SharedReceiveQueue, with one doorbell for several requests.
template <typename Queue>
int PostReceives(Queue& queue, ibv_recv_wr* list, ibv_recv_wr** refused) {
  std::array<ReceiveRequest, 8> chain;
  std::array<Sge, 16> sges;  // No queue takes more in one request.
  while (list != nullptr) {
    std::size_t count = 0;
    std::span<Sge> unused = sges;
    for (const ibv_recv_wr* request = list;
         request != nullptr && count < chain.size() &&
         static_cast<unsigned>(request->num_sge) <= unused.size();
         request = request->next) {
      const std::span<Sge> own = unused.first(request->num_sge);
      std::ranges::transform(std::span(request->sg_list, own.size()), own.begin(), ToSge);
      chain[count++] = {request->wr_id, own};
      unused = unused.subspan(own.size());
    }
    const PostResult result = count == 0 ? PostResult{PostStatus::kTooManySges}
                                         : queue.PostReceive(std::span(chain).first(count));
    list = Advance(list, result.posted);
    if (!result) {
      return Reject(list, refused, ToErrno(result.status));
    }
  }
  return 0;
}

}  // namespace

int Qp::PostReceives(ibv_recv_wr* list, ibv_recv_wr** refused) {
  const std::lock_guard guard(receive_lock_);
  return verbs::PostReceives(pair_, list, refused);
}

Srq::Srq(Context& owner, Pd& domain, const ibv_srq_init_attr& request)
    : ibv_srq{&owner.context, request.srq_context, &domain},
      domain_(domain.use()),
      queue_(Take(SharedReceiveQueue::Create(
          domain.domain(),
          {.depth = request.attr.max_wr, .max_sges = std::max(request.attr.max_sge, 1U)}))),
      post_lock_(domain.needs_locks()) {
  owner.events().Subscribe(queue_.id(), *this);
}

ibv_srq_attr Srq::attributes() const {
  return {queue_.options().depth, queue_.options().max_sges, limit_};
}

void Srq::SetLimit(std::uint32_t limit) {
  const std::lock_guard guard(control_mutex_);
  // Its event may come before the call returns.
  const std::uint32_t before = limit_.exchange(limit);
  if (const Result<void> set = queue_.SetLimit(limit); !set) {
    limit_.compare_exchange_strong(limit, before);
    Refuse(set.error());
  }
}

int Srq::Post(ibv_recv_wr* list, ibv_recv_wr** refused) {
  const std::lock_guard guard(post_lock_);
  return PostReceives(queue_, list, refused);
}

void Srq::OnEvent(EventKind kind) {
  if (kind == EventKind::kSrqLimit) {
    limit_ = 0;
    owner().events().asynchronous()->Put({this, {{.srq = this}, IBV_EVENT_SRQ_LIMIT_REACHED}});
  }
}

void Srq::Retire() { owner().events().Unsubscribe(queue_.id(), *this); }

void AddReceiveVerbs(verbs_context& table) {
  table.context.ops.post_recv = [](ibv_qp* qp, ibv_recv_wr* list, ibv_recv_wr** refused) {
    return Qp::Of(qp).PostReceives(list, refused);
  };
  table.context.ops.post_srq_recv = [](ibv_srq* srq, ibv_recv_wr* list, ibv_recv_wr** refused) {
    return Srq::Of(srq).Post(list, refused);
  };
}

extern "C" {

// The header's ibv_create_srq_ex comes here too for a basic queue.
ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* srq_init_attr) {
  return ObjectOf(__func__, [&] {
    Srq* srq = Pd::Of(pd).owner().Make<Srq>(Pd::Of(pd), *srq_init_attr);
    srq_init_attr->attr.max_sge = srq->attributes().max_sge;
    return srq;
  });
}

int ibv_modify_srq(ibv_srq* srq, ibv_srq_attr* srq_attr, int srq_attr_mask) {
  return ErrnoOf(__func__, [&] {
    Srq::Of(srq).owner().RequireAlive();
    RequireSupported((srq_attr_mask & IBV_SRQ_MAX_WR) == 0, "resizing a shared receive queue");
    Require((srq_attr_mask & ~IBV_SRQ_LIMIT) == 0, "the mask has unknown bits");
    if (srq_attr_mask != 0) {
      Srq::Of(srq).SetLimit(srq_attr->srq_limit);
    }
  });
}

int ibv_query_srq(ibv_srq* srq, ibv_srq_attr* srq_attr) {
  return ErrnoOf(__func__, [&] {
    Srq::Of(srq).owner().RequireAlive();
    *srq_attr = Srq::Of(srq).attributes();
  });
}

int ibv_destroy_srq(ibv_srq* srq) { return Srq::Of(srq).owner().Destroy(__func__, Srq::Of(srq)); }

}  // extern "C"
}  // namespace skerry::verbs
