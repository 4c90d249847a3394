// Wait descriptors and the clock. Times are simulated.

#include <array>

#include "tests/raw/fixture.h"

namespace skerry::raw_tests {
namespace {

using Time = std::chrono::nanoseconds;

constexpr Time kLatest = 50ns;

class TimedTest : public RawTest {
 protected:
  TimedTest() {
    fabric_->RunFor(100us);
    fabric_->ObserveFrames([starts = starts_](const sim::Frame& sent, const sim::Fate&) {
      // A frame is stamped at its end, and 24 more bytes take 0.08 ns each too.
      if (sent.sender == 0) starts->push_back(sent.time - Time{(sent.bytes.size() + 24) * 2 / 25});
    });
  }

  SendRequest AFrame(std::size_t size = 1024) {
    return {.local = alice_.Stage(Frame({.size = size})), .signalled = false};
  }

  void SendAt(Time clock, std::size_t size = 1024) {
    const std::vector<SendRequest> chain = {
        {.opcode = Opcode::kWait, .signalled = false, .time = clock}, AFrame(size)};
    alice_.sender.PostSend(chain).value();
  }

  testing::AssertionResult LeftOnTime(std::size_t index, Time due) const {
    if (index >= starts_->size()) return testing::AssertionFailure() << "it has not left";
    const Time late = (*starts_)[index] - due;
    return (late >= 0ns && late <= kLatest ? testing::AssertionSuccess()
                                           : testing::AssertionFailure())
           << "it left " << late.count() << " ns late";
  }

  std::shared_ptr<std::vector<Time>> starts_ = std::make_shared<std::vector<Time>>();
};

TEST_F(TimedTest, AFrameOfAnySizeLeavesOnTimeHoweverFarAhead) {
  std::size_t sent = 0;
  for (Time ahead = 1901ns; ahead < 20ms; ahead += ahead * 2 / 3) {
    const Time due = fabric_->Now() + ahead;
    SendAt(due, std::array{60, 1024, 4096}[sent % 3]);
    fabric_->RunFor(ahead + 2us);
    EXPECT_TRUE(LeftOnTime(sent++, due)) << ahead.count() << " ns ahead";
  }
}

TEST_F(TimedTest, WaitsMayFollowEachOtherClosely) {
  const Time first = fabric_->Now() + 10us;
  for (int i = 0; i < 100; ++i) SendAt(first + i * 333ns);
  fabric_->RunFor(50us);
  for (int i = 0; i < 100; ++i) EXPECT_TRUE(LeftOnTime(i, first + i * 333ns)) << i;
}

TEST_F(TimedTest, ATimeInThePastPassesAtOnceAndCompletes) {
  alice_.sender.PostSend({.id = 7, .opcode = Opcode::kWait, .time = 0ns}).value();
  SendAt(fabric_->Now() - 1ns);
  fabric_->RunFor(2us);
  EXPECT_EQ(starts_->size(), 1U);
  const Completion done = alice_.Await();
  EXPECT_TRUE(done.ok());
  EXPECT_EQ(done.id, 7U);
  EXPECT_EQ(alice_.Count("time_waits"), 0U);
}

TEST_F(TimedTest, AWaitHoldsNoOtherQueue) {
  QueuePair other =
      Must(QueuePair::Create(alice_.domain, alice_.completions, {.service = Service::kRaw}));
  Must(other.Activate());
  const Time due = fabric_->Now() + 100us;
  SendAt(due);
  fabric_->RunFor(5us);
  other.PostSend(AFrame()).value();
  fabric_->RunFor(2us);
  EXPECT_EQ(starts_->size(), 1U);
  fabric_->RunFor(100us);
  EXPECT_TRUE(LeftOnTime(1, due));
}

TEST_F(TimedTest, WaitsFollowTheClockWhenItIsSet) {
  constexpr Time kEpoch = 1'800'000'000s;
  Must(alice_.device.AdjustClock(kEpoch));
  EXPECT_LT(std::chrono::abs(Must(alice_.device.ReadClock()) - kEpoch - fabric_->Now()), 2us);
  const Time due = fabric_->Now() + 100us;
  SendAt(due + kEpoch + 1h);
  fabric_->RunFor(20us);

  Must(alice_.device.AdjustClock(1h));

  fabric_->RunFor(100us);
  EXPECT_TRUE(LeftOnTime(0, due));
}

TEST_F(TimedTest, TransportTimersDoNotSeeTheClockBeingSet) {
  QueuePair from = Must(QueuePair::Create(alice_.domain, alice_.completions));
  QueuePair to = Must(QueuePair::Create(bob_.domain, bob_.completions));
  Must(Connect(from, to));
  fabric_->SetScript([](const sim::Frame&, sim::Fate& fate) { fate.lost = true; });
  from.PostSend({.opcode = Opcode::kWrite,
                 .local = alice_.memory.Slice(0, 8),
                 .remote = bob_.memory.remote().At(0)})
      .value();
  fabric_->RunFor(3us);

  Must(alice_.device.AdjustClock(1h));

  fabric_->RunFor(20us);
  EXPECT_EQ(alice_.Count("tx_requests"), 1U);
  EXPECT_EQ(alice_.Count("timeouts"), 0U);
}

TEST_F(TimedTest, FailingTheQueueFlushesAWait) {
  alice_.sender.PostSend({.opcode = Opcode::kWait, .time = 1h}).value();
  fabric_->RunFor(5us);
  Must(alice_.sender.Modify(QpState::kError));
  EXPECT_EQ(alice_.Await().status, CompletionStatus::kFlushed);
}

}  // namespace
}  // namespace skerry::raw_tests
