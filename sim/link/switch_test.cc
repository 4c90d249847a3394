#include "sim/link/switch.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "sim/link/test_switches.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

// Each port has room for three frames.
class SwitchTest : public SwitchesTest {
 protected:
  SwitchTest() { Build({.latency = 300ns, .buffer_bytes = 3 * kLetterBytes}); }
};

TEST_F(SwitchTest, FloodsUntilItHasHeardFromAnAddress) {
  EXPECT_THAT(Route(0, {.to = kBob, .from = kAlice}), ElementsAre(1, 2, 3));
  EXPECT_THAT(Route(2, {.to = kAlice, .from = kBob}), ElementsAre(0));
  EXPECT_THAT(Route(0, {.to = kBob, .from = kAlice}), ElementsAre(2));
  EXPECT_EQ(statistics(0).frames_in, 2U);
  EXPECT_EQ(statistics(0).frames_flooded, 1U);
  EXPECT_EQ(statistics(2).frames_out, 2U);
}

TEST_F(SwitchTest, FloodsBroadcastsAndMulticastsEvenIfTheyWereSeenAsSources) {
  for (const std::uint64_t group : {kBroadcast, std::uint64_t{0x3333'FF00'0001}}) {
    Route(0, {.from = group});
    EXPECT_THAT(Route(1, {.to = group}), ElementsAre(0, 2, 3));
  }
}

TEST_F(SwitchTest, FollowsAnAddressThatMoves) {
  Route(1, {.from = kBob});
  Route(3, {.from = kBob});
  EXPECT_THAT(Route(0, {.to = kBob}), ElementsAre(3));
}

TEST_F(SwitchTest, LearnsEachVlanApartWhateverThePriorityAndKeepsTheTag) {
  Route(1, {.from = kBob, .tag = 5});
  Route(2, {.from = kBob});
  const Letter urgent{.to = kBob, .tag = 0xE005};
  EXPECT_THAT(Route(0, urgent), ElementsAre(1));
  EXPECT_THAT(stations_[1].frames, ElementsAre(urgent.Bytes()));
  EXPECT_THAT(Route(0, {.to = kBob}), ElementsAre(2));
  EXPECT_THAT(Route(0, {.to = kBob, .tag = 0x6000}), ElementsAre(2));
  EXPECT_THAT(Route(0, {.to = kBob, .tag = 6}), ElementsAre(1, 2, 3));
}

TEST_F(SwitchTest, KeepsFramesForTheirOwnPortAndPauseFrames) {
  Route(0, {.from = kBob});
  EXPECT_THAT(Route(0, {.to = kBob}), IsEmpty());
  EXPECT_THAT(Route(0, {.to = 0x0180'C200'0001}), IsEmpty());
  EXPECT_THAT(Route(0, {.to = 0x0180'C200'0010}), ElementsAre(1, 2, 3));
  EXPECT_EQ(statistics(0).frames_filtered, 2U);
}

TEST_F(SwitchTest, NeitherForwardsNorLearnsFromABadFrame) {
  auto frame = Letter{.from = kBob, .tag = 0}.Bytes();
  Send(1, frame, 0ns, /*bad_fcs=*/true);
  for (const int size : {17, 13}) {
    frame.resize(size);
    Send(1, frame);
  }
  EXPECT_THAT(Drain(), IsEmpty());
  EXPECT_EQ(statistics(1).frames_bad, 3U);
  EXPECT_THAT(Route(0, {.to = kBob}), ElementsAre(1, 2, 3));
}

TEST_F(SwitchTest, AFrameLeavesAfterTheLatencyAtEachPortsRate) {
  Route(0, {});
  EXPECT_THAT(stations_[1].times, ElementsAre(400ns));
  EXPECT_THAT(stations_[3].times, ElementsAre(700ns));
}

TEST_F(SwitchTest, AFullPortDropsWhatComesLastAndHoldsUpNoOther) {
  for (int frame = 0; frame < 6; ++frame) {
    Send(0, Letter{.from = kAlice + frame}.Bytes(), frame * 100ns);
  }
  Drain();
  const auto sent = [](int frame) { return Letter{.from = kAlice + frame}.Bytes(); };
  // The fifth comes just as the first has left.
  EXPECT_THAT(stations_[3].frames, ElementsAre(sent(0), sent(1), sent(2), sent(4)));
  EXPECT_THAT(stations_[3].times, ElementsAre(700ns, 1100ns, 1500ns, 1900ns));
  EXPECT_EQ(statistics(3).frames_dropped, 2U);
  EXPECT_EQ(statistics(3).max_queued_bytes, 3 * kLetterBytes);
  EXPECT_THAT(stations_[1].times, ElementsAre(400ns, 500ns, 600ns, 700ns, 800ns, 900ns));
  EXPECT_EQ(statistics(1).max_queued_bytes, kLetterBytes);
}

TEST_F(SwitchTest, SendersInStepShareAFullPort) {
  Route(2, {.from = kCarol});
  const auto alices = Letter{.to = kCarol, .from = kAlice}.Bytes();
  for (int frame = 0; frame < 1000; ++frame) {
    Send(0, alices, frame * 100ns);
    Send(1, Letter{.to = kCarol, .from = kBob}.Bytes(), frame * 100ns);
  }
  EXPECT_EQ(Drain().size(), 1002U);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(stations_[2].frames, alices)), 500, 60);
}

TEST_F(SwitchTest, AFullTableFloodsNewAddressesAndStillFollowsOldOnes) {
  for (std::size_t station = 0; station < Switches::kMaxStations; ++station) {
    auto frame = Letter{.to = kAlice, .from = kAlice + station}.Bytes();
    frame.resize(60);
    Send(0, frame);
  }
  Drain();
  Route(1, {.from = kAlice - 1});
  EXPECT_THAT(Route(0, {.to = kAlice - 1}), ElementsAre(1, 2, 3));
  Route(1, {.from = kBob});
  EXPECT_THAT(Route(0, {.to = kBob}), ElementsAre(1));
}

}  // namespace
}  // namespace skerry::sim
