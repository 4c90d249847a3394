#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <set>

#include "driver/queue_pair.h"
#include "sw/verbs/pd.h"
#include "sw/verbs/send_batch.h"

namespace skerry::verbs {

// An ibv_qp is the start of an ibv_qp_ex, so one class serves both.
class Qp : public Object, public EventSource, public ibv_qp_ex {
 public:
  // `extended` is whether it takes the ibv_wr_* calls.
  Qp(Context& owner, Pd& domain, const ibv_qp_init_attr& request, bool extended);

  static Qp& Of(ibv_qp_ex* qp) { return *static_cast<Qp*>(qp); }
  static Qp& Of(ibv_qp* qp) { return Of(reinterpret_cast<ibv_qp_ex*>(qp)); }

  Context& owner() const { return Context::Of(qp_base.context); }
  bool extended() const { return extended_; }
  ibv_qp_init_attr creation() const;

  void Modify(const ibv_qp_attr& given, int mask);
  ibv_qp_attr Query();
  // The terms of congestion control: this end's, and the peer's for the move to RTR.
  ibv_ece QueryEce();
  void SetEce(const ibv_ece& ece);
  void Attach(const IpAddress& group);
  void Detach(const IpAddress& group);
  void Steer(const SteeringRule& rule) { Take(pair_.Steer(rule)); }
  // It fails only with the device, which then steers nothing.
  void Unsteer(const SteeringRule& rule) { (void)pair_.Unsteer(rule); }

  // A list binds windows of `window_type` only.
  int PostSends(ibv_send_wr* list, ibv_send_wr** refused, ibv_mw_type window_type);
  int PostReceives(ibv_recv_wr* list, ibv_recv_wr** refused);

  void OnEvent(EventKind kind) override;
  void Retire() override;

 private:
  enum class Drain { kNone, kQuietly, kWithEvent };

  void AddBuilders();
  void AddSetters();
  static SendRequest& Begin(ibv_qp_ex* qp, ibv_wr_opcode opcode);
  int CompleteBatch();

  ibv_qp_state RefreshState();
  void Reset();
  CongestionTerms PeerTerms(const ibv_ah_attr& vector, const MacAddress& mac) const;

  std::array<Use, 4> parts_;  // The domain, both completion queues and the shared receive queue.
  QueuePair pair_;
  bool extended_;
  bool signal_all_;

  QueueLock send_lock_;
  SendBatch batch_;
  QueueLock receive_lock_;

  std::mutex control_mutex_;
  ibv_qp_attr attributes_{};  // As the program set them.
  std::optional<CongestionTerms> peer_terms_;
  std::set<Gid> groups_;
  std::atomic<Drain> drain_ = Drain::kNone;
};

}  // namespace skerry::verbs
