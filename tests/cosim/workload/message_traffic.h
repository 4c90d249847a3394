#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "tests/cosim/workload/receive_pool.h"
#include "tests/cosim/workload/traffic.h"

namespace skerry::cosim {

// Random SENDs and WRITEs on all three services, into receives that are posted ahead and are often
// shared. Each receive must hold exactly one message that was sent, in order as far as the service
// and the link promise it. On a sound link, none may be missing without a counted drop.
//
// A WRITE copies part of its sender's outbox to the same offset of the peer's memory, so whichever
// packets are lost, each byte there is either poison or its twin.
class MessageTraffic final : public Traffic {
 public:
  // Let the receives' doorbells arrive before the first step.
  MessageTraffic(Nic& one, Nic& other, const WorkloadOptions& options);

  bool Step() override;
  bool Done() const override;
  void FailIfWaiting() override;
  void Finish() override;
  void WindDown() override;

  // Once every end has made progress, each step destroys one while the rest go on: first those of
  // one NIC and their shared receive queue, and then the other's.
  void Doom();

 private:
  struct Sent {
    SendRequest posted;  // Without its lists.
    Piece source;
    bool awaited;  // It holds a promise of the peer's pool.
    bool delivered = false;
    Time completed_at{};
  };

  struct End {
    Side side;
    ReceivePool* pool = nullptr;
    std::size_t to_post = 0;
    End* peer = nullptr;
    std::vector<Sent> sent{};
    std::size_t completed = 0;
    std::size_t next_arrival = 0;  // Behind the last one that was delivered.
    std::size_t written_off = 0;   // None before it is awaited.
    std::size_t polled = 0;
    bool moved = false;  // A request has completed since Doom.
    bool gone = false;
  };

  End& AddEnd(Nic& nic, SideOptions options);
  void Post(End& end);
  bool Poll(End& end);
  void Receive(End& end, const Completion& completion);
  void WriteOffLostMessages(End& end);
  void DestroyAnEnd();
  static void CheckWrites(End& end, std::size_t landed);
  void CheckDeliveries(bool is_sound, std::uint64_t dropped);

  Nic& one_;
  Nic& other_;
  Random& random_;
  WorkloadOptions options_;
  std::deque<SharedReceiveQueue> shared_;  // One for each NIC, and its pool has the same place.
  std::deque<ReceivePool> pools_;
  std::deque<End> ends_;
  bool cut_short_ = false;
  std::vector<End*> doomed_;  // Those that are left, with the next one last.
  bool wrecked_ = false;
  std::vector<Quarantine::Hold> holds_;
};

}  // namespace skerry::cosim
