// The events that come through the completion queues, and moving a queue to another ring.

#include <array>

#include "hw/host/completion_fixture.h"
#include "tests/support/random.h"

namespace skerry::bench {
namespace {

using namespace abi_pkg;

class ArmingTest : public CompletionFixture {
 protected:
  void CompleteSolicited() { cq_requests_.Send({.cq = kCq, .solicited = true}); }
  void Arm(doorbell_e kind, std::uint32_t completions_taken) {
    Ring(kind, kPage, kCq, kFirst + completions_taken);
  }
};

using StalledArmingTest = Stalled<ArmingTest>;

TEST_P(StalledArmingTest, ASolicitedArmThatRacesWithItsCompletionRaisesOneEvent) {
  Create(2);
  for (std::uint32_t i = 0; i < 40; ++i) {
    if (i % 2 == 0) Arm(DoorbellCqArmSolicited, 3 * i);
    if (i % 2 == 0) Tick(i / 2);
    Complete(1);
    CompleteSolicited();
    Complete(1);
    if (i % 2 != 0) Tick(i / 2);
    if (i % 2 != 0) Arm(DoorbellCqArmSolicited, 3 * i);
    ASSERT_EQ(EventsWhenQuiet(), Events{kCompletionEvent}) << i;
    Arm(DoorbellCqConsumed, 3 * i + 3);
    Quiesce();
  }
  CompleteSolicited();
  EXPECT_EQ(EventsWhenQuiet(), Events{});
}

INSTANTIATE_WITH_STALLS(StalledArmingTest);

TEST_F(ArmingTest, ASolicitedArmSleepsThroughOtherCompletionsAndWakesOnceForAnError) {
  Create(4);
  Complete(3);
  Quiesce();
  Arm(DoorbellCqArmSolicited, 0);
  Complete(3);
  Arm(DoorbellCqConsumed, 2);
  EXPECT_EQ(EventsWhenQuiet(), Events{});

  cq_requests_.Send({.cq = kCq, .status = StatusFlushed});
  EXPECT_EQ(EventsWhenQuiet(), Events{kCompletionEvent});
  CompleteSolicited();
  EXPECT_EQ(EventsWhenQuiet(), Events{});
}

TEST_F(ArmingTest, ASolicitedArmLooksOnlyAtOrBeyondItsIndexAlsoAcrossTheWrap) {
  for (std::uint32_t solicited = 0; solicited < 4; ++solicited) {
    for (std::uint32_t taken = 0; taken <= 4; ++taken) {
      const cq_config_t config = Create(2);
      for (std::uint32_t i = 0; i < 4; ++i) {
        cq_requests_.Send({.cq = kCq, .solicited = i == solicited});
      }
      Quiesce();
      Arm(DoorbellCqArmSolicited, taken);

      EXPECT_EQ(EventsWhenQuiet(), Events(solicited >= taken ? 1 : 0, kCompletionEvent))
          << solicited << ' ' << taken;
      ASSERT_EQ(RunCommand(CommandDestroyCq, config), CommandResultOk);
    }
  }
}

TEST_F(ArmingTest, ASolicitedCompletionDoesNotComeBackWhenTheIndicesHaveGoneRound) {
  if (!cosim::IsLongRun()) GTEST_SKIP() << "takes 2^18 completions: --config=long";
  constexpr std::uint32_t kBatch = 1 << 12;
  Create(MaxCqLog2);
  CompleteSolicited();
  for (std::uint32_t taken = 1; taken < 1 << CqIndexBits; taken += kBatch) {
    Complete(kBatch);
    Quiesce();
    Arm(DoorbellCqConsumed, taken);
    Arm(DoorbellCqArmSolicited, taken);
    ASSERT_EQ(EventsWhenQuiet(), Events{}) << taken;
    memory_.landed.clear();
  }
  EXPECT_EQ(ReadCounter("bad_cq_doorbells"), 0U);
}

TEST_F(ArmingTest, BothArmsTogetherAskForOneEventAtTheNextCompletion) {
  Create(4);
  std::uint32_t taken = 0;
  for (const auto& arms : {std::array{DoorbellCqArm, DoorbellCqArmSolicited},
                           std::array{DoorbellCqArmSolicited, DoorbellCqArm}}) {
    for (const doorbell_e kind : arms) Arm(kind, taken);
    EXPECT_EQ(EventsWhenQuiet(), Events{});
    Complete(1);
    EXPECT_EQ(EventsWhenQuiet(), Events{kCompletionEvent});
    CompleteSolicited();
    EXPECT_EQ(EventsWhenQuiet(), Events{});
    taken += 2;
  }
}

TEST_F(ArmingTest, AnAnnouncementWaitsForTheCompletionsBeforeItAndTouchesNoQueue) {
  const cq_config_t config = Create(0);
  memory_.answers_writes = false;
  CompleteAt(config, kFirst);
  Events expected;
  for (const event_kind_e kind :
       {EventKindQpEstablished, EventKindQpDrained, EventKindReceivesEnd}) {
    for (const std::uint16_t cq : {kCq, std::uint16_t{0}}) {
      const std::uint16_t qp = host_interface::NumQps - 1 - cq;
      cq_requests_.Send({.announces = true, .event_kind = kind, .cq = cq, .qpn = 0xABC000U + qp});
      expected.push_back({.kind = kind, .index = qp});
    }
  }
  Tick(100);
  EXPECT_EQ(TakeEvents(), Events{});
  memory_.answers_writes = true;

  EXPECT_EQ(EventsWhenQuiet(), expected);
  EXPECT_TRUE(memory_.landed == expected_);
  EXPECT_TRUE(failures_.received().empty());
  EXPECT_EQ(ReadCounter("completions"), 1U);
}

class MoveTest : public ArmingTest {
 protected:
  // Only its ring and size may count.
  static cq_config_t NewRing(std::uint8_t entries_log2) {
    return {.ring = 0x7777'0000, .first_index = 5, .entries_log2 = entries_log2, .cq = kCq};
  }
};

TEST_F(MoveTest, KeepsTheIndicesTheOwnerAndTheArming) {
  const cq_config_t small = Create(1);
  CompleteAt(small, kFirst);
  CompleteAt(small, kFirst + 1);
  Quiesce();
  Arm(DoorbellCqConsumed, 2);
  Arm(DoorbellCqArm, 2);
  Quiesce();

  ASSERT_EQ(RunCommand(CommandMoveCq, NewRing(3)), CommandResultOk);
  for (std::uint32_t i = 2; i < 10; ++i) CompleteAt(NewRing(3), kFirst + i);
  EXPECT_EQ(EventsWhenQuiet(), Events{kCompletionEvent});
  Arm(DoorbellCqConsumed, 3);
  Quiesce();
  CompleteAt(NewRing(3), kFirst + 10);
  Complete(1);

  EXPECT_EQ(EventsWhenQuiet(), Events{kOverrunEvent});
  EXPECT_TRUE(memory_.landed == expected_);
}

TEST_F(MoveTest, RefusesARingThatIsBadOrTooSmallAndGoesOnAsBefore) {
  EXPECT_EQ(RunCommand(CommandMoveCq, NewRing(3)), CommandResultNotFound);
  const cq_config_t config = Create(3);
  for (std::uint32_t i = 0; i < 5; ++i) CompleteAt(config, kFirst + i);
  Quiesce();

  EXPECT_EQ(RunCommand(CommandMoveCq, NewRing(2)), CommandResultBusy);
  EXPECT_EQ(RunCommand(CommandMoveCq, NewRing(MaxCqLog2 + 1)), CommandResultOutOfRange);
  EXPECT_EQ(RunCommand(CommandMoveCq, cq_config_t{.ring = 64, .entries_log2 = 3, .cq = kCq}),
            CommandResultOutOfRange);
  EXPECT_TRUE(drains_.transfer_cycles().empty());
  CompleteAt(config, kFirst + 5);
  Quiesce();
  Arm(DoorbellCqConsumed, 2);
  EXPECT_EQ(RunCommand(CommandMoveCq, NewRing(2)), CommandResultOk);
  Complete(1);

  EXPECT_EQ(EventsWhenQuiet(), Events{kOverrunEvent});
  EXPECT_TRUE(memory_.landed == expected_);
}

TEST_F(MoveTest, LosesNothingOfAStreamAndEndsOnlyWhenTheOldRingIsLeftAlone) {
  Create(8);
  memory_.latency = 300;
  Complete(100);
  StartCommand(CommandMoveCq, NewRing(9));
  ASSERT_EQ(AwaitCommand(), CommandResultOk);

  ASSERT_EQ(entries_landed(), 100U);
  std::uint32_t moved = 0;
  for (std::uint32_t i = 0; i < 100; ++i) {
    const std::uint64_t address = memory_.landed[32UL * i].first;
    if (moved > 0 || address != kRing + 32UL * ((kFirst + i) % 256)) {
      ASSERT_EQ(address, NewRing(9).ring + 32UL * ((kFirst + i) % 512)) << i;
      ++moved;
    }
  }
  EXPECT_GT(moved, 0U);
  EXPECT_LT(moved, 100U);
}

}  // namespace
}  // namespace skerry::bench
