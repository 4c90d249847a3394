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
class MessageTraffic {
 public:
  MessageTraffic(Nic& one, Nic& other, const WorkloadOptions& options);

  // As in ReliableTraffic.
  bool Step();
  bool Done() const;
  void FailIfWaiting();
  void Finish();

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
    End* peer = nullptr;
    std::vector<Sent> sent{};
    std::size_t completed = 0;
    std::size_t next_arrival = 0;  // Behind the last one that was delivered.
  };

  End& AddEnd(Nic& nic, SideOptions options);
  void Post(End& end);
  bool Poll(End& end);
  void Receive(End& end, const Completion& completion);
  void WriteOffLostMessages(End& end);
  static void CheckWrites(End& end, bool all_have_landed);

  Nic& one_;
  Nic& other_;
  Random& random_;
  WorkloadOptions options_;
  std::deque<SharedReceiveQueue> shared_;  // One for each NIC, and its pool has the same place.
  std::deque<ReceivePool> pools_;
  std::deque<End> ends_;
};

}  // namespace skerry::cosim
