#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "tests/support/opcodes.h"
#include "tests/support/packet.h"
#include "tests/support/side.h"

namespace skerry::cosim {

struct TransferOptions {
  Opcode opcode = Opcode::kWrite;
  std::size_t length = 0;  // An atomic takes 8 bytes in one piece, whatever these say.
  // The lengths of the request's SGEs, and of the receive's; by default one of `length`. Empty
  // entries get a key that does not exist. A datagram's receive needs kGrhBytes more.
  std::vector<std::size_t> pieces{};
  std::vector<std::size_t> receive_pieces{};
  // Where the data starts within a 64-byte line; by default at random.
  std::optional<std::size_t> source_alignment{};
  std::optional<std::size_t> target_alignment{};
  bool is_inline = false;
  bool signalled = true;  // May be false only in a Batch.
  bool fence = false;
  bool solicited = false;
  RemoteKey invalidate{};
};

// One random message of any operation, with room of its own at both ends, that checks itself. It
// lets one test loop over all operations. The sides outlive it, and do not move.
class Transfer {
 public:
  Transfer(Side& requester, Side& responder, const TransferOptions& options);

  // Posts the receive, if the operation takes one, and the request.
  void Post();
  void PostReceive();
  void PostRequest() { requester_->Post(request()); }

  // Waits for the next completion at each end that is due one, and checks both, the data and the
  // guard bytes. Poisons the data again.
  testing::AssertionResult Finish(Time timeout = kPatience);

  // Its SGEs last as long as this transfer.
  SendRequest request() const;
  std::uint64_t id() const { return id_; }
  std::uint64_t receive_id() const { return receive_id_; }
  const Bytes& data() const { return data_; }
  // Once it is finished: its receive's completion, and a datagram's first kGrhBytes.
  const Completion& received() const { return received_; }
  const Bytes& grh() const { return grh_; }
  // Its request packets, if it starts at `psn`.
  Packets ExpectedRequests(Psn psn) const;

  // For a test to spoil before it posts.
  std::vector<Sge>& sges() { return sges_; }
  std::vector<Sge>& receive_sges() { return receive_sges_; }
  RemoteAddress& remote() { return remote_; }

 private:
  friend class Batch;

  struct Piece {
    std::size_t offset;
    std::size_t length;
  };

  std::vector<Sge> PlaceSource(Side& side, const std::vector<std::size_t>& lengths);
  std::vector<Sge> PlaceTarget(Side& side, const std::vector<std::size_t>& lengths);
  testing::AssertionResult AwaitRequest(Time timeout);
  testing::AssertionResult CheckDelivery(Time timeout);
  testing::AssertionResult CheckReceive(Time timeout);
  testing::AssertionResult CheckData();
  testing::AssertionResult CheckCounter();
  void PlaceAtomic();
  void ReadGrh();
  testing::AssertionResult Failure() const;

  Side* requester_;
  Side* responder_;
  TransferOptions options_;
  Bytes data_;
  std::uint32_t immediate_;
  std::uint64_t id_;
  std::uint64_t receive_id_ = 0;
  std::vector<Sge> sges_;
  std::vector<Sge> receive_sges_;
  RemoteAddress remote_;
  std::vector<Piece> targets_;
  std::size_t counter_ = 0;  // Its offset.
  std::uint64_t compare_ = 0;
  std::uint64_t swap_or_add_ = 0;
  Bytes grh_;
  Completion received_;
};

// Posts one transfer and finishes it.
testing::AssertionResult Moves(Side& requester, Side& responder, const TransferOptions& options);

// Posts transfers as one chain, and finishes each in turn. The last must be signalled.
class Batch {
 public:
  Batch(Side& requester, Side& responder) : requester_(&requester), responder_(&responder) {}

  // The reference lasts until the next call.
  Transfer& Add(const TransferOptions& options);
  Transfer& operator[](std::size_t index) { return transfers_.at(index); }
  void Post();
  testing::AssertionResult Finish(Time timeout = kPatience);
  testing::AssertionResult PostAndFinish();
  Packets ExpectedRequests(Psn psn) const;

 private:
  Side* requester_;
  Side* responder_;
  std::vector<Transfer> transfers_;
};

}  // namespace skerry::cosim
