#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "tests/support/side.h"

namespace skerry::cosim {

struct WorkloadOptions {
  int queue_pairs = 16;
  int requests = 60;  // From each end of each.
  std::uint32_t timeout = 5;
  std::size_t longest = 20'000;
};

// Random requests of every kind in both directions, checked against a shadow of every byte of
// memory. WRITEs and READs overlap each other at the responder; a WRITE is fenced where it could
// overtake a READ. Receives are sometimes posted late. A mismatch throws.
class Workload {
 public:
  Workload(Nic& one, Nic& other, const WorkloadOptions& options);

  void Run();

 private:
  struct Piece {
    std::size_t offset;
    std::size_t length;
  };

  struct Request {
    std::uint64_t id;
    Opcode opcode;
    bool signalled;
    bool solicited;
    std::uint32_t immediate;
    Bytes data;
    Piece remote;
    std::vector<Piece> landing;  // Of a READ, or of its receive.
  };

  // A side's memory is the area that the peer addresses, then a slot for each READ, then one for
  // each receive.
  struct End {
    End(Nic& nic, const SideOptions& options);

    Side side;
    Bytes shadow;
    End* peer = nullptr;
    int posted = 0;
    int receives_posted = 0;
    std::deque<Request> requests;
    std::deque<Request> awaiting_receive;
    std::deque<Request> receives;
  };

  SideOptions RandomOptions();
  std::size_t RandomLength(Mtu mtu);
  std::vector<Piece> Scatter(std::size_t slot, std::size_t length, std::size_t most_pieces);
  SendRequest NextRequest(End& end, std::vector<Sge>& sges);
  void PostRequests(End& end);
  void PostReceives(End& end);
  bool Poll(End& end);
  void CompleteRequests(End& end, const Completion& completion);
  void CompleteReceive(End& end, const Completion& completion);
  void Land(End& end, const Request& request);
  bool Done() const;

  Nic& nic_;
  Random& random_;
  WorkloadOptions options_;
  std::size_t slot_bytes_;
  std::deque<End> ends_;
};

}  // namespace skerry::cosim
