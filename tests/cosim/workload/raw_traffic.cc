#include "tests/cosim/workload/raw_traffic.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "tests/support/must.h"

namespace skerry::cosim {
namespace {

constexpr std::uint32_t kDepth = 8;
constexpr std::size_t kShortest = 60;  // So that the MAC adds no padding.
constexpr std::size_t kLongest = 1500;

bool DiffersInAtMost(std::span<const std::byte> one, std::span<const std::byte> other, int bits) {
  if (one.size() != other.size()) {
    return false;
  }
  for (std::size_t i = 0; i < one.size() && bits >= 0; ++i) {
    bits -= std::popcount(std::to_integer<unsigned>(one[i] ^ other[i]));
  }
  return bits >= 0;
}

}  // namespace

RawTraffic::RawTraffic(Nic& from, Nic& to, const WorkloadOptions& options)
    : to_(to),
      options_(options),
      sender_(from, {.service = Service::kRaw, .depth = kDepth, .memory_bytes = 32 << 10}),
      inbox_(Must(RawReceiveQueue::Create(to.device(), to.domain()))) {
  Must(sender_.qp().Activate());
  Must(inbox_.Steer({.ethertype = kRawEthertype}));
}

void RawTraffic::Post() {
  Random& random = to_.random();
  Bytes frame = random.Bytes(random.Between(kShortest, Thins(random, options_) ? 200 : kLongest));
  std::memcpy(&frame[0], &to_.device().mac(), sizeof(MacAddress));
  std::memcpy(&frame[6], &sender_.nic().device().mac(), sizeof(MacAddress));
  frame[12] = std::byte{kRawEthertype >> 8};
  frame[13] = std::byte{kRawEthertype & 0xFF};
  sender_.PostSend(frame);
  sent_.push_back(std::move(frame));
}

void RawTraffic::Receive() {
  const sim::LinkFaults& faults = to_.fabric().options().faults;
  std::array<ReceivedFrame, 16> frames;
  while (const std::size_t count = Must(inbox_.Receive(frames, {}))) {
    for (const ReceivedFrame& frame : std::span(frames).first(count)) {
      const auto found =
          std::find_if(sent_.begin() + (IsDisorderly(faults) ? 0 : next_arrival_), sent_.end(),
                       [&](const Bytes& sent) {
                         return DiffersInAtMost(sent, frame.bytes, faults.corruption > 0 ? 1 : 0);
                       });
      if (found == sent_.end()) {
        Fail(sender_, "no frame that is due matches one of ", frame.bytes.size(), " bytes");
      }
      next_arrival_ = found - sent_.begin() + 1;
      ++received_;
      Count(options_, "received.raw_frames");
    }
  }
}

bool RawTraffic::Step() {
  const std::size_t before = completed_;
  while (const std::optional<Completion> completion = sender_.cq().Poll()) {
    if (!completion->ok() || completion->id != ++completed_) {
      Fail(sender_, "out of turn: ", *completion);
    }
    CountRequest(options_, Service::kRaw, Opcode::kSend, sent_.at(completed_ - 1).size());
  }
  Receive();
  if (!winding_down_ && sender_.qp().send_room() > 0 && to_.random().OneIn(3)) {
    Post();
  }
  return completed_ != before;
}

void RawTraffic::FailIfWaiting() {
  if (completed_ < sent_.size()) {
    Fail(sender_, "frame ", completed_ + 1, " is stuck");
  }
}

void RawTraffic::Finish() {
  Step();
  CheckNoCompletionWasHidden(sender_, completed_);
  const sim::Statistics link = to_.fabric().statistics();
  const std::uint64_t dropped = link.frames_lost + link.frames_corrupted + link.frames_dropped +
                                to_.Count("rx_overflow") + Must(inbox_.ReadOverflows());
  if (received_ + dropped < sent_.size()) {
    Fail(sender_, sent_.size() - received_, " frames are missing, and only ", dropped,
         " were dropped");
  }
}

}  // namespace skerry::cosim
