#include "sim/timeline/pin_decoder.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace skerry::sim::timeline {
namespace {

template <typename Value>
Value TakeFront(std::deque<Value>& queue) {
  Value value = queue.front();
  queue.pop_front();
  return value;
}

Burst Begin(Time time, const AxiAddress& channel, bool write) {
  return {.write = write, .address = channel.address, .beats = channel.len + 1U, .when{time, time}};
}

}  // namespace

void PinDecoder::Step(Time time, const Inputs& in, const Outputs& out) {
  StepControl(time, in.control, out.control);
  StepReads(time, in, out);
  StepWrites(time, in, out);
  if (in.rx.valid) {
    StepReceiver(time, in.rx);
  }
}

void PinDecoder::StepControl(Time time, const Inputs::Control& in, const Outputs::Control& out) {
  if (in.aw_valid && out.aw_ready) {
    register_addresses_.push_back(in.aw_address);
  }
  if (in.w_valid && out.w_ready) {
    register_data_.push_back(in.w_data);
  }
  if (!register_addresses_.empty() && !register_data_.empty()) {
    client_.OnRegisterWrite(time, TakeFront(register_addresses_), TakeFront(register_data_));
  }
  if (out.r.valid && in.r_ready && !register_reads_.empty()) {
    client_.OnRegisterRead(time, TakeFront(register_reads_), out.r.word);
  }
  if (in.ar_valid && out.ar_ready) {
    register_reads_.push_back(in.ar_address);
  }
}

void PinDecoder::StepReads(Time time, const Inputs& in, const Outputs& out) {
  if (out.ar.valid && in.ar_ready) {
    reads_[out.ar.id % kAxiIds].push_back({Begin(time, out.ar, /*write=*/false)});
  }
  std::deque<OpenBurst>& reads = reads_[in.r.id % kAxiIds];
  if (!in.r.valid || !out.r_ready || reads.empty()) {
    return;
  }
  OpenBurst& read = reads.front();
  read.burst.when.end = time;
  read.burst.failed = read.burst.failed || in.r.resp != kAxiOkay;
  if (!read.burst.failed) {
    client_.OnLineRead(read.NextLine(), in.r_data, read.burst.when);
  }
  if (in.r.last) {
    client_.OnBurstEnd(TakeFront(reads).burst);
  }
}

void PinDecoder::StepWrites(Time time, const Inputs& in, const Outputs& out) {
  if (out.aw.valid && in.aw_ready) {
    writes_.push_back({Begin(time, out.aw, /*write=*/true)});
  }
  if (out.w.valid && in.w_ready) {
    write_data_.push_back(out.w);
  }
  while (!write_data_.empty() && writes_with_data_ < writes_.size()) {
    const DataBeat beat = TakeFront(write_data_);
    client_.OnLineWritten(writes_[writes_with_data_].NextLine(), beat);
    writes_with_data_ += beat.last ? 1 : 0;
  }
  if (in.b.valid && out.b_ready && writes_with_data_ > 0) {
    --writes_with_data_;
    Burst burst = TakeFront(writes_).burst;
    burst.when.end = time;
    burst.failed = in.b.resp != kAxiOkay;
    client_.OnBurstEnd(burst);
  }
}

void PinDecoder::StepReceiver(Time time, const DataBeat& beat) {
  if (frame_bytes_ == 0) {
    frame_began_ = time;
  }
  if (frame_bytes_ + kBeatBytes <= head_.size()) {
    std::ranges::copy(beat.data, &head_[frame_bytes_]);
  }
  frame_bytes_ += static_cast<std::size_t>(std::popcount(beat.lanes));
  if (beat.last) {
    const std::size_t bytes = std::exchange(frame_bytes_, 0);
    client_.OnFrameArrived({head_.data(), std::min(bytes, head_.size())}, bytes,
                           (beat.user & 1) != 0, {frame_began_, time + kClockPeriod});
  }
}

}  // namespace skerry::sim::timeline
