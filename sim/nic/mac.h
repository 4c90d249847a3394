#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "sim/base/picos.h"
#include "sim/base/ring.h"
#include "sim/nic/cycle.h"

namespace skerry::sim {

// The sending half of a MAC: takes beats no faster than the wire carries them, pads short
// frames, and checks the stream's rules.
class MacTransmitter {
 public:
  // Gets each frame with the time at which its last bit will have left.
  using Sink = std::function<void(std::span<std::byte> frame, Picos time)>;

  explicit MacTransmitter(Sink sink, double gbps = 100) : sink_(std::move(sink)), gbps_(gbps) {}

  void Step(Cycle& cycle);

 private:
  void TakeBeat(Cycle& cycle);

  Sink sink_;
  double gbps_;
  // How far the engine may be ahead of the wire. Without this slack, the wire would wait for edges.
  Picos fifo_depth_ = WireTime(2 * kBeatBytes, gbps_);
  std::vector<std::byte> frame_ = std::vector<std::byte>(kMaxFrameBytes + kBeatBytes);
  std::size_t size_ = 0;
  std::size_t promised_size_ = 0;
  Picos wire_free_at_{0};
};

// The receiving half: plays each whole frame to the engine, a beat every cycle.
class MacReceiver {
 public:
  // Only frames that come faster than the wire allows, as duplicates do, can fill it.
  static constexpr std::size_t kMaxWaitingFrames = 4096;

  void Add(std::span<const std::byte> frame, bool bad_fcs, Picos time);
  void Step(Cycle& cycle);

  Picos NextWork() const { return frames_.empty() ? kNever : frames_.front().time; }
  std::uint64_t overruns() const { return overruns_; }

 private:
  struct Arrival {
    Picos time{};
    bool bad_fcs = false;
    std::vector<std::byte> bytes;
  };

  Ring<Arrival> frames_;
  std::size_t played_ = 0;  // Bytes of the first frame.
  std::uint64_t overruns_ = 0;
};

}  // namespace skerry::sim
