#include "sim/nic/mac.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

namespace skerry::sim {
namespace {

// Gaps stop once a frame is this late, as the wire does not wait.
constexpr Picos kMaxLagFromGaps{1'000'000};

constexpr std::uint64_t LowLanes(std::size_t count) {
  return count == kBeatBytes ? kAllLanes : (std::uint64_t{1} << count) - 1;
}

}  // namespace

void MacTransmitter::Step(Cycle& cycle) {
  cycle.in.tx_ready = wire_free_at_ <= cycle.time + fifo_depth_ && !cycle.Stalls(Channel::kTx);
  if (!cycle.out.tx.valid) {
    if (size_ != 0) {
      cycle.Violate("transmit has a gap after byte " + std::to_string(size_) + " of a frame");
    }
  } else if (cycle.in.tx_ready) {
    TakeBeat(cycle);
  }
}

void MacTransmitter::TakeBeat(Cycle& cycle) {
  const DataBeat& beat = cycle.out.tx;
  const auto bytes = static_cast<std::size_t>(std::countr_one(beat.lanes));
  if (bytes == 0 || beat.lanes != LowLanes(beat.last ? bytes : kBeatBytes)) {
    cycle.Violate("transmit's tkeep leaves a hole in a frame");
    return;
  }
  if (size_ == 0) {
    promised_size_ = beat.user;
  }
  if (beat.last ? size_ + bytes != promised_size_ : size_ + bytes >= promised_size_) {
    cycle.Violate("transmit's tuser_size says " + std::to_string(promised_size_) +
                  " bytes, and the frame has " + (beat.last ? "" : "more than ") +
                  std::to_string(size_ + bytes));
    return;
  }

  std::memcpy(&frame_[size_], beat.data.data(), kBeatBytes);
  size_ += bytes;
  wire_free_at_ = std::max(wire_free_at_, cycle.time) + WireTime(bytes, gbps_);
  if (beat.last) {
    const std::size_t padding = kMinFrameBytes - std::min(size_, kMinFrameBytes);
    std::fill_n(&frame_[size_], padding, std::byte{0});
    wire_free_at_ += WireTime(padding + kFrameOverheadBytes, gbps_);
    sink_({frame_.data(), std::exchange(size_, 0) + padding}, wire_free_at_);
  }
}

void MacReceiver::Add(std::span<const std::byte> frame, bool bad_fcs, Picos time) {
  if (frames_.size() == kMaxWaitingFrames) {
    ++overruns_;
    return;
  }
  Arrival& arrival = frames_.Push();
  arrival.time = time;
  arrival.bad_fcs = bad_fcs;
  arrival.bytes.assign(frame.begin(), frame.end());
}

void MacReceiver::Step(Cycle& cycle) {
  DataBeat& beat = cycle.in.rx;
  const Picos lag = cycle.time - NextWork();
  beat.valid = lag >= Picos{0} && (!cycle.Stalls(Channel::kRx) || lag > kMaxLagFromGaps);
  if (!beat.valid) {
    return;
  }

  const Arrival& frame = frames_.front();
  const std::size_t bytes = std::min(frame.bytes.size() - played_, kBeatBytes);
  beat.data = {};
  std::memcpy(beat.data.data(), &frame.bytes[played_], bytes);
  played_ += bytes;
  beat.lanes = LowLanes(bytes);
  beat.last = played_ == frame.bytes.size();
  beat.user = static_cast<std::uint16_t>(beat.last && frame.bad_fcs);
  if (beat.last) {
    played_ = 0;
    frames_.Pop();
  }
}

}  // namespace skerry::sim
