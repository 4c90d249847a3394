#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <memory>
#include <span>

#include "driver/completion_queue.h"
#include "sw/verbs/context.h"

namespace skerry::verbs {

// An ibv_cq is the start of an ibv_cq_ex, so one class serves both.
class Cq : public Object, public EventSource, public ibv_cq_ex {
 public:
  Cq(Context& owner, const ibv_cq_init_attr_ex& request);

  static Cq& Of(ibv_cq_ex* cq) { return *static_cast<Cq*>(cq); }
  static Cq& Of(ibv_cq* cq) { return Of(reinterpret_cast<ibv_cq_ex*>(cq)); }

  Context& owner() const { return Context::Of(context); }
  CompletionQueue& queue() { return queue_; }

  // How many it took, or a negative errno.
  int Poll(std::span<ibv_wc> out);
  int Arm(ArmFor what);
  void Resize(int entries);

  void OnEvent(EventKind kind) override;
  void Retire() override;

 private:
  void AddIterator();
  int StartPoll();
  int NextPoll();

  CompletionQueue queue_;
  QueueLock lock_;
  std::shared_ptr<Mailbox> mailbox_;  // Of its channel, if it has one.
  Use channel_;
  Use parent_domain_;
  std::array<Completion, 16> taken_{};
  ibv_wc current_{};  // What the iterator points at: the first of `taken_`.
};

}  // namespace skerry::verbs
