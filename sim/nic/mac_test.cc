#include "sim/nic/mac.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "sim/nic/hostility.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;

class MacTest : public testing::Test {
 protected:
  void Offer(std::size_t bytes, bool last, std::size_t promised) {
    cycle_.out.tx = {.valid = true,
                     .last = last,
                     .user = static_cast<std::uint16_t>(promised),
                     .lanes = kAllLanes >> (kBeatBytes - bytes)};
    cycle_.out.tx.data.fill(std::byte{1});
    do {
      cycle_.time += 4ns;
      transmitter_.Step(cycle_);
    } while (!cycle_.in.tx_ready);
  }

  void Send(std::size_t size) {
    for (std::size_t left = size; left > 0; left -= std::min(left, kBeatBytes)) {
      Offer(std::min(left, kBeatBytes), left <= kBeatBytes, size);
    }
  }

  Cycle cycle_;
  std::vector<std::byte> frame_;
  Picos left_at_{};
  MacTransmitter transmitter_{[this](std::span<std::byte> frame, Picos time) {
    frame_.assign(frame.begin(), frame.end());
    left_at_ = time;
  }};
};

TEST_F(MacTest, FramesLeaveAt100GbpsWith24BytesOfOverhead) {
  for (const std::size_t size : {60, 138, 4154}) {
    Send(size);
    const Picos start = left_at_;
    for (int frame = 0; frame < 100; ++frame) {
      Send(size);
    }
    EXPECT_EQ((left_at_ - start).count(), 100 * (size + 24) * 80) << size;
    EXPECT_LT(left_at_ - cycle_.time, 20ns) << "the engine is not held back";
    EXPECT_EQ(frame_.size(), size);
  }
  EXPECT_EQ(cycle_.violation, "");
}

TEST_F(MacTest, PadsAShortFrameWithZeros) {
  Send(14);
  ASSERT_EQ(frame_.size(), 60U);
  EXPECT_THAT(std::vector(frame_.begin() + 14, frame_.end()), Each(std::byte{0}));
}

TEST_F(MacTest, ObjectsToAGapInAFrame) {
  Offer(64, false, 100);
  cycle_.out.tx.valid = false;
  transmitter_.Step(cycle_);
  EXPECT_THAT(cycle_.violation, HasSubstr("gap after byte 64"));
}

TEST_F(MacTest, ObjectsToAFalseSizeOrAShortBeat) {
  Offer(61, true, 62);
  EXPECT_THAT(std::exchange(cycle_.violation, ""),
              HasSubstr("says 62 bytes, and the frame has 61"));
  Offer(64, false, 64);
  EXPECT_THAT(std::exchange(cycle_.violation, ""), HasSubstr("more than 64"));
  Offer(63, false, 100);
  EXPECT_THAT(cycle_.violation, HasSubstr("tkeep"));
}

TEST_F(MacTest, PlaysAFrameFromItsArrivalAndFlagsABadFcsOnTheLastBeat) {
  MacReceiver receiver;
  receiver.Add(std::vector(66, std::byte{9}), /*bad_fcs=*/true, 3ns);
  const DataBeat& rx = cycle_.in.rx;
  const auto step = [&](Picos time) {
    cycle_.time = time;
    receiver.Step(cycle_);
    return rx.valid;
  };
  EXPECT_FALSE(step(0ns));
  EXPECT_TRUE(step(4ns) && !rx.last && rx.lanes == kAllLanes && rx.user == 0);
  EXPECT_TRUE(step(8ns) && rx.last && rx.lanes == 0b11 && rx.user == 1);
  EXPECT_FALSE(step(12ns));
}

TEST_F(MacTest, HostileGapsAndNoiseLoseNothingAtLineRate) {
  MacReceiver receiver;
  const Hostility hostility(7);
  const std::vector frame(1000, std::byte{9});
  for (int i = 0; i < 1000; ++i) {
    receiver.Add(frame, false, i * WireTime(1024));
  }
  std::vector<std::byte> played;
  int gaps = 0;
  for (; receiver.NextWork() != kNever; cycle_.time += 4ns) {
    ASSERT_LT(cycle_.time - receiver.NextWork(), 1100ns) << "frames are piling up";
    hostility.ChooseStalls(cycle_);
    receiver.Step(cycle_);
    hostility.AddNoise(cycle_);
    const DataBeat& rx = cycle_.in.rx;
    gaps += !rx.valid && played.size() % frame.size() != 0 ? 1 : 0;
    played.insert(played.end(), rx.data.begin(),
                  rx.data.begin() + (rx.valid ? std::popcount(rx.lanes) : 0));
  }
  EXPECT_TRUE(played == std::vector(1'000'000, std::byte{9}));
  EXPECT_GT(gaps, 100);
}

TEST_F(MacTest, CountsTheFramesThatOverrunIt) {
  MacReceiver receiver;
  for (std::size_t i = 0; i < MacReceiver::kMaxWaitingFrames + 2; ++i) {
    receiver.Add(std::vector(60, std::byte{0}), false, 0ns);
  }
  EXPECT_EQ(receiver.overruns(), 2U);
}

}  // namespace
}  // namespace skerry::sim
