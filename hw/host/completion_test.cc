#include "hw/host/completion_fixture.h"

namespace skerry::bench {
namespace {

using namespace abi_pkg;

using CompletionTest = CompletionFixture;
using StalledCompletionTest = Stalled<CompletionTest>;

TEST_P(StalledCompletionTest, FillsQueuesOfEverySizeRoundTheirRings) {
  const std::vector<cq_config_t> queues = {Create(0, 0), Create(2, 1), Create(4, 2),
                                           Create(MaxCqLog2, host_interface::NumCqs - 1)};
  std::vector<std::uint32_t> produced(queues.size(), kFirst);

  for (int round = 0; round < 12; ++round) {
    std::vector<std::uint32_t> consumed = produced;
    for (int i = 0; i < 40; ++i) {
      const std::size_t n = Random(0, queues.size() - 1);
      if (produced[n] - consumed[n] == 1U << queues[n].entries_log2) continue;
      CompleteAt(queues[n], produced[n]++);
      Ring(DoorbellCqConsumed, kPage, queues[n].cq, consumed[n]);
    }
    Quiesce();
    for (std::size_t n = 0; n < queues.size(); ++n) {
      Ring(DoorbellCqConsumed, kPage, queues[n].cq, produced[n]);
    }
    Quiesce();
  }

  EXPECT_TRUE(memory_.landed == expected_);
  EXPECT_EQ(ReadCounter("completions"), expected_.size() / 32);
  EXPECT_EQ(ReadCounter("bad_cq_doorbells"), 0U);
  EXPECT_EQ(TakeEvents(), Events{});
}

TEST_P(StalledCompletionTest, AnArmThatRacesWithItsCompletionRaisesOneEvent) {
  Create(1);
  for (std::uint32_t i = 0; i < 40; ++i) {
    Ring(DoorbellCqConsumed, kPage, kCq, kFirst + i);
    if (i % 2 == 0) {
      Complete(1);
      Tick(i / 2);
      Ring(DoorbellCqArm, kPage, kCq, kFirst + i);
    } else {
      Ring(DoorbellCqArm, kPage, kCq, kFirst + i);
      Tick(i / 2);
      Complete(1);
    }
    ASSERT_EQ(EventsWhenQuiet(), Events{kCompletionEvent}) << i;
  }
  Complete(1);
  EXPECT_EQ(EventsWhenQuiet(), Events{});
}

TEST_P(StalledCompletionTest, AFullQueueFailsForGoodAndReportsEveryLoser) {
  Create(2);
  Complete(4);
  Complete(1, kCq, 0xABC005);
  EXPECT_EQ(EventsWhenQuiet(), Events{kOverrunEvent});
  Ring(DoorbellCqConsumed, kPage, kCq, kFirst + 4);
  Quiesce();
  Complete(2, kCq, 6);

  EXPECT_EQ(EventsWhenQuiet(), Events{});
  EXPECT_EQ(entries_landed(), 4U);
  EXPECT_EQ(failures_.received(), (std::deque<std::uint16_t>{5, 6, 6}));
  EXPECT_EQ(ReadCounter("cq_overruns"), 3U);
  EXPECT_EQ(ReadCounter("completions"), 4U);
}

TEST_P(StalledCompletionTest, FailedWritesFailTheQueueOnceEvenWithEveryPoolFull) {
  Create(10);
  for (std::uint64_t line = 0; line < 512; ++line) memory_.failing_lines.insert(kRing / 64 + line);
  Ring(DoorbellCqArm, kPage, kCq, kFirst);
  Quiesce();
  memory_.answers_writes = false;
  Complete(400);
  Tick(1500);
  ASSERT_GT(cq_requests_.pending(), 0U);
  memory_.answers_writes = true;
  failures_.Receive();
  Tick(30);

  EXPECT_EQ(TakeEvents(), Events{kOverrunEvent});
  EXPECT_EQ(EventsWhenQuiet(), Events{});
  EXPECT_LT(memory_.failed_writes, 400U);
  EXPECT_EQ(failures_.transfer_cycles().size(), 400U);
  EXPECT_EQ(ReadCounter("cq_overruns"), 400U);
  EXPECT_EQ(ReadCounter("completions"), 0U);
}

INSTANTIATE_WITH_STALLS(StalledCompletionTest);

TEST_F(CompletionTest, AnEventWaitsUntilItsCompletionHasLanded) {
  Create(4);
  for (const std::uint32_t index : {kFirst, kFirst + 1}) {
    const bool armed_before = index == kFirst;
    memory_.answers_writes = false;
    if (armed_before) Ring(DoorbellCqArm, kPage, kCq, index);
    Tick(20);
    Complete(1);
    Tick(20);
    if (!armed_before) Ring(DoorbellCqArm, kPage, kCq, index);
    Tick(50);
    EXPECT_EQ(TakeEvents(), Events{});
    memory_.answers_writes = true;
    EXPECT_EQ(EventsWhenQuiet(), Events{kCompletionEvent});
  }
}

TEST_F(CompletionTest, AnArmBeyondWaitingCompletionsRaisesNoEventAndFreesNone) {
  Create(1);
  Complete(2);
  Quiesce();
  Ring(DoorbellCqArm, kPage, kCq, kFirst + 2);
  EXPECT_EQ(EventsWhenQuiet(), Events{});

  Complete(1);
  EXPECT_EQ(EventsWhenQuiet(), Events{kOverrunEvent});
  EXPECT_EQ(entries_landed(), 2U);
}

TEST_F(CompletionTest, DropsAndCountsWrongDoorbells) {
  Create(2);
  Complete(4);
  Quiesce();
  Ring(DoorbellCqConsumed, kPage, kCq, kFirst + 1);
  for (const doorbell_e kind : {DoorbellCqConsumed, DoorbellCqArm, DoorbellCqArmSolicited}) {
    Ring(kind, kPage + 1, kCq, kFirst + 2);
    Ring(kind, kPage, kCq, kFirst);
    Ring(kind, kPage, kCq, kFirst + 5);
    Ring(kind, kPage, kCq + 1, 0);
    Ring(kind, kPage, kCq + host_interface::NumCqs, kFirst + 2);
  }
  EXPECT_EQ(EventsWhenQuiet(), Events{});
  Complete(2);

  EXPECT_EQ(EventsWhenQuiet(), Events{kOverrunEvent});
  EXPECT_EQ(entries_landed(), 5U);
  EXPECT_EQ(ReadCounter("bad_cq_doorbells"), 15U);
  EXPECT_EQ(ReadCounter("doorbells"), 16U);
}

TEST_F(CompletionTest, ACompletionForAMissingQueueWritesNothing) {
  Create(2);
  Complete(1, kCq + 1, 1);
  Complete(1, kCq + host_interface::NumCqs, 2);

  EXPECT_EQ(EventsWhenQuiet(), Events{});
  EXPECT_EQ(entries_landed(), 0U);
  EXPECT_EQ(failures_.received(), (std::deque<std::uint16_t>{1, 2}));
}

TEST_F(CompletionTest, AFailedCompletionDoesNotFailTheScatterGroupAroundIt) {
  StreamMonitor<bool> answers{*this, {&dut.scattered_o, nullptr, {&dut.scattered_error_o}}};
  Create(0);
  memory_.failing_lines.insert(kRing / 64);
  scatters_.Send({.length = 8});
  Complete(1);
  Quiesce();
  scatters_.Send({.length = 8, .last = true});

  EXPECT_FALSE(answers.Receive());
  EXPECT_EQ(memory_.failed_writes, 1U);
}

TEST_F(CompletionTest, DoorbellsAndScattersEachLeaveItEverySecondCycle) {
  Create(10);
  for (const bool doorbells : {true, false}) {
    Complete(200);
    for (int i = 0; i < 200; ++i) {
      if (doorbells) Ring(DoorbellCqConsumed, kPage, kCq, kFirst);
      if (!doorbells) scatters_.Send({.length = 8});
    }
    Tick(200);
    EXPECT_NEAR(cq_requests_.pending(), 97, 5);
    EXPECT_NEAR(write_data_.pending() + scatters_.pending(), 97, 5);
    Quiesce();
  }
}

TEST_F(CompletionTest, ChecksCommands) {
  const cq_config_t good = Create(2);

  EXPECT_EQ(RunCommand(CommandCreateCq, good), CommandResultExists);
  EXPECT_EQ(RunCommand(CommandCreateCq, cq_config_t{.ring = 2048}), CommandResultOutOfRange);
  EXPECT_EQ(RunCommand(CommandCreateCq, cq_config_t{.entries_log2 = MaxCqLog2 + 1}),
            CommandResultOutOfRange);
  for (const command_e command : {CommandCreateCq, CommandDestroyCq, CommandMoveCq}) {
    EXPECT_EQ(RunCommand(command, cq_config_t{.cq = kCq + host_interface::NumCqs}),
              CommandResultOutOfRange);
  }
  EXPECT_EQ(RunCommand(CommandDestroyCq, cq_config_t{}), CommandResultNotFound);
  EXPECT_TRUE(drains_.transfer_cycles().empty());

  CompleteAt(good, kFirst);
  Quiesce();
  EXPECT_TRUE(memory_.landed == expected_);
}

TEST_F(CompletionTest, DestroyingWaitsForWritesAndLeavesNothingToTheNextOwner) {
  const cq_config_t config = Create(0);
  memory_.answers_writes = false;
  CompleteAt(config, kFirst);
  Complete(1);
  StartCommand(CommandDestroyCq, config);
  drains_.Receive();
  Complete(1);
  cq_requests_.Send({.barrier = true});
  Tick(200);

  EXPECT_TRUE(Status().busy);
  memory_.answers_writes = true;
  EXPECT_EQ(AwaitCommand(), CommandResultOk);
  EXPECT_EQ(TakeEvents(), Events{kOverrunEvent});
  CompleteAt(Create(3), kFirst);
  EXPECT_EQ(EventsWhenQuiet(), Events{});
  EXPECT_TRUE(memory_.landed == expected_);
  EXPECT_EQ(ReadCounter("cq_overruns"), 2U);
}

TEST_F(CompletionTest, NoticesAndCompletionEventsLoseNothingToEachOther) {
  for (std::uint16_t cq = 0; cq < host_interface::NumCqs; ++cq) {
    Create(1, cq);
    Ring(DoorbellCqArm, kPage, cq, kFirst);
  }
  for (std::uint16_t cq = 0; cq < host_interface::NumCqs; ++cq) Complete(1, cq);
  for (std::uint16_t qp = 0; qp < host_interface::NumQps; ++qp) {
    notices_.Send({.kind = EventKindQpFatal, .index = qp});
  }

  EXPECT_EQ(EventsWhenQuiet().size(), host_interface::NumCqs + host_interface::NumQps);
}

}  // namespace
}  // namespace skerry::bench
