#pragma once

#include <infiniband/verbs.h>

#include <atomic>
#include <cstdint>
#include <mutex>

#include "driver/shared_receive_queue.h"
#include "sw/verbs/pd.h"

namespace skerry::verbs {

class Srq : public Object, public EventSource, public ibv_srq {
 public:
  Srq(Context& owner, Pd& domain, const ibv_srq_init_attr& request);

  static Srq& Of(ibv_srq* srq) { return *static_cast<Srq*>(srq); }

  Context& owner() const { return Context::Of(context); }
  SharedReceiveQueue& queue() { return queue_; }
  ibv_srq_attr attributes() const;

  void SetLimit(std::uint32_t limit);
  int Post(ibv_recv_wr* list, ibv_recv_wr** refused);

  void OnEvent(EventKind kind) override;
  void Retire() override;

 private:
  Use domain_;
  SharedReceiveQueue queue_;
  QueueLock post_lock_;
  std::mutex control_mutex_;
  std::atomic<std::uint32_t> limit_ = 0;  // 0 again once its event has come.
};

}  // namespace skerry::verbs
