#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "sim/base/picos.h"
#include "sim/base/ring.h"
#include "sim/nic/cycle.h"
#include "sim/nic/pins.h"

namespace skerry::sim {

// A piece of an AXI burst that fits one PCIe transaction.
struct Transfer {
  static constexpr std::size_t kMaxBeats = 4;

  bool write = false;
  bool opens_burst = false;
  bool ends_burst = false;
  std::uint8_t id = 0;
  std::uint64_t address = 0;  // Of data[0].
  std::size_t beats = 0;
  std::size_t beats_left = 0;  // Of the burst, with these.
  std::array<std::uint64_t, kMaxBeats> strobes{};
  std::array<std::byte, kMaxBeats * kBeatBytes> data{};

  // Set when the answer is known, which may be ahead of its time.
  Picos answered_at = kNever;
  bool failed = false;
};

// Where transfers go.
class DmaPort {
 public:
  virtual ~DmaPort() = default;

  virtual Transfer& Acquire() = 0;
  virtual void Send(Transfer& transfer, Picos time) = 0;
  virtual void Release(Transfer& transfer) = 0;
  // Whether the far side has taken every transfer sent so far.
  virtual bool HasRoom(Picos time) const = 0;
};

// Transfers that wait for their answers, in order within each AXI ID.
class TransferQueues {
 public:
  void Push(Transfer& transfer);
  Transfer& front(std::size_t id) { return *queues_[id].front(); }
  void Pop(std::size_t id);

  Picos FirstAnswer() const;
  // An ID whose next transfer is answered: the earliest, or any if the cycle allows reordering.
  std::optional<std::size_t> Choose(const Cycle& cycle) const;

 private:
  std::array<Ring<Transfer*>, kAxiIds> queues_;
  unsigned busy_ids_ = 0;
};

// The AXI4 slave on the memory port's AR and R channels.
class ReadBridge {
 public:
  ReadBridge(DmaPort& port, int max_bursts) : port_(port), max_bursts_(max_bursts) {}

  void Step(Cycle& cycle);
  Picos NextWork() const { return queues_.FirstAnswer(); }

 private:
  void Request(const AxiAddress& burst, Picos now);
  void Respond(Cycle& cycle);

  DmaPort& port_;
  int max_bursts_;
  int bursts_ = 0;
  TransferQueues queues_;
  std::array<std::size_t, kAxiIds> beats_returned_{};  // Of each ID's first transfer.
  bool holding_ = false;                               // The R beat on the pins was not taken.
};

// The AXI4 slave on the memory port's AW, W and B channels.
class WriteBridge {
 public:
  WriteBridge(DmaPort& port, int max_bursts) : port_(port), max_bursts_(max_bursts) {}

  void Step(Cycle& cycle);
  Picos NextWork() const { return holding_ ? Picos{0} : queues_.FirstAnswer(); }

 private:
  void TakeBeat(Cycle& cycle);
  void Respond(Cycle& cycle);

  DmaPort& port_;
  int max_bursts_;
  int bursts_ = 0;
  Ring<AxiAddress> awaiting_data_;
  std::size_t beats_taken_ = 0;  // Of the first of those.
  Transfer* filling_ = nullptr;
  TransferQueues queues_;
  std::array<bool, kAxiIds> burst_failed_{};
  bool holding_ = false;  // The response on the pins was not taken.
};

}  // namespace skerry::sim
