#include "sim/link/link.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "sim/base/kernel.h"
#include "sim/link/fate.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;

struct Arrival {
  int tag;  // The frame's first byte.
  Picos time;
  bool bad_fcs;
};

// Sends at end 0 of a link, and receives at end 1.
struct Ends : sc_core::sc_module {
  explicit Ends(const sc_core::sc_module_name& name) : sc_module(name) {
    out.bind(sender);
    in.bind(receiver);
  }

  tlm::tlm_initiator_socket<> out{"out"};
  tlm::tlm_target_socket<> in{"in"};
  std::vector<Arrival> arrivals;
  FrameSender sender;
  FrameReceiver receiver{[this](std::span<const std::byte> frame, bool bad_fcs, Picos time) {
    arrivals.push_back({static_cast<int>(frame[0]), time, bad_fcs});
  }};
};

class LinkTest : public testing::Test {
 protected:
  LinkTest() {
    ends_.out.bind(link_.from(0));
    link_.to(1).bind(ends_.in);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  // Frames 1, 2 and 3 leave at 100, 200 and 300 ns, and frame 2 meets the fate.
  const std::vector<Arrival>& ArrivalsWith(const Fate& second_fate) {
    link_.set_script([&](const Frame& frame, Fate& fate) {
      fate = frame.bytes[0] == std::byte{2} ? second_fate : fate;
    });
    for (const int tag : {1, 2, 3}) {
      std::vector frame(60, static_cast<std::byte>(tag));
      ends_.sender.Send(*ends_.out[0], frame, false, tag * 100ns);
    }
    sc_core::sc_start(ToScTime(1ms));
    EXPECT_THAT(observed_, ElementsAre(1, 2, 3));
    EXPECT_TRUE(link_.IsQuiet());
    return ends_.arrivals;
  }

  static auto Good(int tag, Picos time) { return FieldsAre(tag, time, false); }

  Kernel kernel_;
  Kernel::Scope scope_{kernel_};
  Ends ends_{"ends"};
  std::vector<int> observed_;
  Links link_{"link", {.cables = {{0, 1}}}, 1, [this](const Frame& frame, const Fate& /*fate*/) {
                observed_.push_back(static_cast<int>(frame.bytes[0]));
              }};
};

TEST_F(LinkTest, ALostFrameIsObservedAndTheRestTake10Ns) {
  EXPECT_THAT(ArrivalsWith({.lost = true}), ElementsAre(Good(1, 110ns), Good(3, 310ns)));
}

TEST_F(LinkTest, CorruptionStrikesAfterTheObserver) {
  EXPECT_THAT(ArrivalsWith({.flipped_bit = 8 * 60 + 4, .bad_fcs = true}),
              ElementsAre(Good(1, 110ns), FieldsAre(0x12, 210ns, true), Good(3, 310ns)));
}

TEST_F(LinkTest, ADuplicateFollowsItsOriginal) {
  EXPECT_THAT(ArrivalsWith({.duplicates = 1}),
              ElementsAre(Good(1, 110ns), Good(2, 210ns), Good(2, 210ns), Good(3, 310ns)));
}

TEST_F(LinkTest, ADelayedFrameIsOvertaken) {
  EXPECT_THAT(ArrivalsWith({.delay = 500ns}),
              ElementsAre(Good(1, 110ns), Good(3, 310ns), Good(2, 710ns)));
}

TEST_F(LinkTest, ADelayedFrameThatKeepsItsPlaceHoldsUpTheNext) {
  EXPECT_THAT(ArrivalsWith({.delay = 500ns, .keeps_order = true}),
              ElementsAre(Good(1, 110ns), Good(2, 710ns), Good(3, 710ns)));
}

TEST_F(LinkTest, InjectedFramesKeepToTheLineRateAndAreSparedFaults) {
  link_.set_faults(0, {.loss = 1});
  link_.Inject(1, std::vector(1226, std::byte{1}), false);
  link_.Inject(1, std::vector(1226, std::byte{2}), false);
  link_.Inject(0, std::vector(60, std::byte{3}), false);
  sc_core::sc_start(ToScTime(1ms));
  EXPECT_THAT(ends_.arrivals, ElementsAre(Good(1, 110ns), Good(2, 210ns)));
}

TEST(FateTest, EachFaultStrikesAsOftenAsAsked) {
  const LinkFaults faults{
      .loss = .5, .corruption = .1, .duplication = .2, .reordering = .3, .max_delay = 50ns};
  Random random(1);
  int lost = 0;
  int corrupted = 0;
  int duplicated = 0;
  int reordered = 0;
  for (int frame = 0; frame < 20'000; ++frame) {
    const Fate fate = DrawFate(faults, 60, random);
    lost += fate.lost ? 1 : 0;
    corrupted += fate.flipped_bit ? 1 : 0;
    duplicated += fate.duplicates;
    reordered += fate.delay > 0ns && !fate.keeps_order ? 1 : 0;
    ASSERT_LE(fate.delay, 50ns);
  }
  EXPECT_NEAR(lost, 10'000, 300);
  EXPECT_NEAR(corrupted, 1000, 150);
  EXPECT_NEAR(duplicated, 2000, 200);
  EXPECT_NEAR(reordered, 3000, 200);
}

TEST(FateTest, TurningOneFaultOnDoesNotMoveAnother) {
  Random plain(1);
  Random mixed(1);
  for (int frame = 0; frame < 1000; ++frame) {
    ASSERT_EQ(DrawFate({.loss = .2}, 60, plain).lost,
              DrawFate({.loss = .2, .corruption = .5, .delay = .5}, 60, mixed).lost);
  }
}

}  // namespace
}  // namespace skerry::sim
