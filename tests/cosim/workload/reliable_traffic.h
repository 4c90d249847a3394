#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "tests/cosim/workload/grant.h"
#include "tests/cosim/workload/traffic.h"

namespace skerry::cosim {

// Random requests of every kind on reliable connections, in both directions, checked against a
// shadow of every byte of memory. WRITEs, READs and atomics overlap each other at the responder,
// and some go through windows; what could overtake a READ is fenced. Receives are sometimes posted
// late, send queues are drained, and completion queues are resized.
class ReliableTraffic {
 public:
  ReliableTraffic(Nic& one, Nic& other, const WorkloadOptions& options);

  // Polls and posts. True if anything completed.
  bool Step();
  bool Done() const;
  void FailIfWaiting();
  // Once it is done and the fabric has settled.
  void Finish();

 private:
  struct Request {
    SendRequest posted{};  // Without its lists.
    Bytes data{};
    Piece remote{};
    std::vector<Piece> landing{};  // Of a READ or an atomic, or of its receive.
    Grant* uses = nullptr;
    Grant* changes = nullptr;
  };

  // A side's memory is the area that the peer addresses, then a slot for each READ, then one for
  // each receive.
  struct End {
    End(Nic& nic, const SideOptions& options);

    Side side;
    std::array<Grant, 2> grants;
    Bytes shadow;
    End* peer = nullptr;
    int posted = 0;
    int receives_posted = 0;
    bool draining = false;
    std::deque<Request> requests;
    std::deque<Request> awaiting_receive;
    std::deque<Request> receives;
  };

  std::size_t SlotStart(std::size_t slot) const;
  std::optional<Request> NextEdit(End& end);
  Request NextMessage(End& end, std::vector<Sge>& sges);
  void Aim(End& end, Request& request);
  void ApplyAtomic(End& end, Request& request);
  void PostRequests(End& end);
  void PostReceives(End& end);
  void Disturb(End& end);
  static bool Poll(End& end);
  static void CompleteRequests(End& end, const Completion& completion);
  static void CompleteReceive(End& end, const Completion& completion);
  static void Land(End& end, const Request& request);

  Random& random_;
  WorkloadOptions options_;
  // A late duplicate of a READ is checked again, and would rightly fail once its window is gone.
  bool reads_through_windows_;
  std::deque<End> ends_;
};

}  // namespace skerry::cosim
