#include "sim/nic/dma_bridge.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace skerry::sim {
namespace {

Transfer& Open(DmaPort& port, const AxiAddress& burst, std::size_t first_beat, bool write) {
  const std::size_t beats_left = burst.len + std::size_t{1} - first_beat;
  Transfer& transfer = port.Acquire();
  transfer.write = write;
  transfer.id = burst.id;
  transfer.address = burst.address + first_beat * kBeatBytes;
  transfer.beats = std::min(beats_left, Transfer::kMaxBeats);
  transfer.beats_left = beats_left;
  transfer.opens_burst = first_beat == 0;
  transfer.ends_burst = transfer.beats == beats_left;
  transfer.answered_at = kNever;
  transfer.failed = false;
  return transfer;
}

}  // namespace

void TransferQueues::Push(Transfer& transfer) {
  queues_[transfer.id].Push() = &transfer;
  busy_ids_ |= 1U << transfer.id;
}

void TransferQueues::Pop(std::size_t id) {
  queues_[id].Pop();
  if (queues_[id].empty()) {
    busy_ids_ &= ~(1U << id);
  }
}

Picos TransferQueues::FirstAnswer() const {
  Picos first = kNever;
  for (unsigned ids = busy_ids_; ids != 0; ids &= ids - 1) {
    first = std::min(first, queues_[std::countr_zero(ids)].front()->answered_at);
  }
  return first;
}

std::optional<std::size_t> TransferQueues::Choose(const Cycle& cycle) const {
  std::optional<std::size_t> chosen;
  std::int64_t best_rank = 0;
  for (unsigned ids = busy_ids_; ids != 0; ids &= ids - 1) {
    const auto id = static_cast<std::size_t>(std::countr_zero(ids));
    const Picos answered_at = queues_[id].front()->answered_at;
    const std::int64_t rank = cycle.choice == 0
                                  ? answered_at.count()
                                  : static_cast<std::int64_t>((cycle.choice >> (7 * id)) % 128);
    if (answered_at <= cycle.time && (!chosen || rank < best_rank)) {
      chosen = id;
      best_rank = rank;
    }
  }
  return chosen;
}

void ReadBridge::Step(Cycle& cycle) {
  cycle.in.ar_ready = bursts_ < max_bursts_ && !cycle.Stalls(Channel::kAr);
  Respond(cycle);
  if (cycle.out.ar.valid && cycle.in.ar_ready) {
    Request(cycle.out.ar, cycle.time);
  }
}

void ReadBridge::Request(const AxiAddress& burst, Picos now) {
  ++bursts_;
  for (std::size_t beat = 0; beat <= burst.len; beat += Transfer::kMaxBeats) {
    Transfer& transfer = Open(port_, burst, beat, /*write=*/false);
    queues_.Push(transfer);
    port_.Send(transfer, now);
  }
}

void ReadBridge::Respond(Cycle& cycle) {
  AxiResponse& r = cycle.in.r;
  if (!holding_) {
    const auto id = cycle.Stalls(Channel::kR) ? std::nullopt : queues_.Choose(cycle);
    r.valid = id.has_value();
    if (!id) {
      return;
    }
    const Transfer& transfer = queues_.front(*id);
    const std::size_t beat = beats_returned_[*id];
    r.id = transfer.id;
    r.last = transfer.ends_burst && beat + 1 == transfer.beats;
    r.resp = transfer.failed ? kAxiSlaveError : kAxiOkay;
    std::memcpy(cycle.in.r_data.data(), &transfer.data[beat * kBeatBytes], kBeatBytes);
  }

  holding_ = !cycle.out.r_ready;
  Transfer& transfer = queues_.front(r.id);
  if (!holding_ && ++beats_returned_[r.id] == transfer.beats) {
    beats_returned_[r.id] = 0;
    bursts_ -= static_cast<int>(transfer.ends_burst);
    queues_.Pop(r.id);
    port_.Release(transfer);
  }
}

void WriteBridge::Step(Cycle& cycle) {
  cycle.in.aw_ready = bursts_ < max_bursts_ && !cycle.Stalls(Channel::kAw);
  Respond(cycle);
  if (cycle.out.aw.valid && cycle.in.aw_ready) {
    ++bursts_;
    awaiting_data_.Push() = cycle.out.aw;
  }
  cycle.in.w_ready =
      !awaiting_data_.empty() && !cycle.Stalls(Channel::kW) && port_.HasRoom(cycle.time);
  if (cycle.out.w.valid && cycle.in.w_ready) {
    TakeBeat(cycle);
  }
}

void WriteBridge::TakeBeat(Cycle& cycle) {
  const DataBeat& w = cycle.out.w;
  const AxiAddress& burst = awaiting_data_.front();
  const bool ends_burst = beats_taken_ == burst.len;
  if (w.last != ends_burst) {
    cycle.Violate(w.last ? "AXI wlast came before the burst's last beat"
                         : "AXI wlast is missing on the burst's last beat");
  }

  const std::size_t beat = beats_taken_ % Transfer::kMaxBeats;
  if (beat == 0) {
    filling_ = &Open(port_, burst, beats_taken_, /*write=*/true);
  }
  filling_->strobes[beat] = w.lanes;
  std::memcpy(&filling_->data[beat * kBeatBytes], w.data.data(), kBeatBytes);
  if (beat + 1 == filling_->beats) {
    queues_.Push(*filling_);
    port_.Send(*filling_, cycle.time);
  }

  ++beats_taken_;
  if (ends_burst) {
    beats_taken_ = 0;
    awaiting_data_.Pop();
  }
}

void WriteBridge::Respond(Cycle& cycle) {
  AxiResponse& b = cycle.in.b;
  b.valid = holding_;
  while (!b.valid && !cycle.Stalls(Channel::kB)) {
    const auto id = queues_.Choose(cycle);
    if (!id) {
      break;
    }
    Transfer& transfer = queues_.front(*id);
    burst_failed_[*id] = burst_failed_[*id] || transfer.failed;
    if (transfer.ends_burst) {
      b.valid = true;
      b.id = transfer.id;
      b.resp = std::exchange(burst_failed_[*id], false) ? kAxiSlaveError : kAxiOkay;
    }
    queues_.Pop(*id);
    port_.Release(transfer);
  }
  holding_ = b.valid && !cycle.out.b_ready;
  bursts_ -= static_cast<int>(b.valid && cycle.out.b_ready);
}

}  // namespace skerry::sim
