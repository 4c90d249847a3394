// Wait descriptors and the clock. Times are simulated.

#include <algorithm>
#include <array>
#include <random>

#include "tests/raw/fixture.h"

namespace skerry::raw_tests {
namespace {

using Time = std::chrono::nanoseconds;

constexpr Time kLatest = 50ns;

struct Departure {
  Time start;
  Bytes frame;
};

// With its preamble, gap and FCS, at 100 Gb/s.
Time OnTheLink(const Bytes& frame) { return Time{(frame.size() + 24) * 2 / 25}; }

class TimedTest : public RawTest {
 protected:
  explicit TimedTest(const sim::FabricOptions& options = {}) : RawTest(options) {
    fabric_->RunFor(100us);
    fabric_->ObserveFrames([sent = sent_](const sim::Frame& frame, const sim::Fate&) {
      const auto bytes = std::as_bytes(std::span(frame.bytes));
      Bytes copy(bytes.begin(), bytes.end());
      if (frame.sender == 0) sent->push_back({frame.time - OnTheLink(copy), copy});
    });
  }

  QueuePair AnotherQueue(const ConnectionOptions& options = {}) {
    QueuePair queue = Must(QueuePair::Create(alice_.domain, alice_.completions,
                                             {.service = Service::kRaw, .send_depth = 1024}));
    Must(queue.Activate(options));
    return queue;
  }

  // No two are alike.
  std::vector<Bytes> Frames(std::size_t count, std::size_t size = 1024) {
    std::vector<Bytes> frames;
    while (frames.size() < count) frames.push_back(Frame({.size = size, .serial = ++serial_}));
    return frames;
  }

  void Post(QueuePair& queue, const std::vector<Bytes>& frames, std::optional<Time> clock = {}) {
    std::vector<SendRequest> chain;
    if (clock) chain.push_back({.opcode = Opcode::kWait, .signalled = false, .time = *clock});
    for (const Bytes& frame : frames) {
      chain.push_back({.local = alice_.Stage(frame), .signalled = false});
    }
    queue.PostSend(chain).value();
  }

  void SendAt(Time clock, std::size_t size = 1024) { Post(alice_.sender, Frames(1, size), clock); }

  // Its place among all that have left, or their number.
  std::size_t PlaceOf(const Bytes& frame) const {
    return std::ranges::find(*sent_, frame, &Departure::frame) - sent_->begin();
  }

  testing::AssertionResult LeftOnTime(std::size_t index, Time due, Time latest = kLatest) const {
    if (index >= sent_->size()) return testing::AssertionFailure() << "it has not left";
    const Time late = (*sent_)[index].start - due;
    return (late >= 0ns && late <= latest ? testing::AssertionSuccess()
                                          : testing::AssertionFailure())
           << "it left " << late.count() << " ns late";
  }

  std::shared_ptr<std::vector<Departure>> sent_ = std::make_shared<std::vector<Departure>>();
  std::uint32_t serial_ = 0;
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
  EXPECT_EQ(sent_->size(), 1U);
  const Completion done = alice_.Await();
  EXPECT_TRUE(done.ok());
  EXPECT_EQ(done.id, 7U);
  EXPECT_EQ(alice_.Count("time_waits"), 0U);
}

TEST_F(TimedTest, AWaitHoldsNoOtherQueueHoweverNearItsTime) {
  QueuePair other = AnotherQueue();
  Time posted = fabric_->Now();
  Post(other, Frames(1, 64));
  fabric_->RunFor(5us);
  const Time alone = sent_->at(0).start - posted;

  for (Time before = alone + 150ns; before < 5us; before += 130ns) {
    const Time due = fabric_->Now() + 10us;
    const auto timed = Frames(2, 64);
    const auto untimed = Frames(1, 64);
    Post(alice_.sender, timed, due);
    fabric_->RunFor(10us - before);
    posted = fabric_->Now();
    Post(other, untimed);
    fabric_->RunFor(before + 2us);
    EXPECT_TRUE(LeftOnTime(PlaceOf(untimed[0]), posted, alone + 100ns)) << before.count();
    EXPECT_TRUE(LeftOnTime(PlaceOf(timed[0]), due)) << before.count();
  }
}

TEST_F(TimedTest, AnotherQueueWaitsForNoMoreOfABurstThanItsLaneHolds) {
  QueuePair other = AnotherQueue();
  const auto untimed = Frames(1, 64);
  Post(alice_.sender, Frames(64), fabric_->Now() + 10us);
  fabric_->RunFor(8us);
  Post(other, untimed);
  fabric_->RunFor(15us);
  EXPECT_EQ(sent_->size(), 65U);
  EXPECT_LE(PlaceOf(untimed[0]), 16U);
}

TEST_F(TimedTest, FourQueuesLeaveOnTimeWhicheverIsDueFirst) {
  std::array queues = {AnotherQueue(), AnotherQueue(), AnotherQueue(), AnotherQueue()};
  std::array order = {0, 1, 2, 3};
  do {
    const Time first = fabric_->Now() + 5us;
    const auto frames = Frames(4, 256);
    for (int i = 0; i < 4; ++i) Post(queues[i], {frames[i]}, first + order[i] * 100ns);
    fabric_->RunFor(7us);
    for (int i = 0; i < 4; ++i) {
      EXPECT_TRUE(LeftOnTime(PlaceOf(frames[i]), first + order[i] * 100ns)) << i;
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(TimedTest, ABurstThatOutgrowsItsLaneKeepsItsOrderAndTheLinkFull) {
  for (const auto& [count, size] : {std::pair{400, 256}, {64, 1024}, {40, 1500}, {16, 4096}}) {
    sent_->clear();
    const Time due = fabric_->Now() + 5us;
    const auto frames = Frames(count, size);
    Post(alice_.sender, frames, due);
    fabric_->RunFor(20us);
    ASSERT_TRUE(std::ranges::equal(*sent_, frames, {}, &Departure::frame)) << size;
    EXPECT_TRUE(LeftOnTime(0, due)) << size;
    const Time unbroken = (count - 1) * OnTheLink(frames[0]);
    EXPECT_TRUE(LeftOnTime(count - 1, due + unbroken, kLatest + unbroken / 40)) << size;
  }
}

TEST_F(TimedTest, AWaitEarnsARateLimitedQueueNoBurst) {
  QueuePair slow = AnotherQueue({.rate = (1U << 20) / 10});
  const Time due = fabric_->Now() + 50us;
  const auto frames = Frames(40);
  Post(slow, frames, due);
  fabric_->RunFor(100us);
  EXPECT_TRUE(LeftOnTime(0, due));
  // Its rate counts from the early fetch.
  const Time paced = 39 * 10 * OnTheLink(frames[0]);
  EXPECT_TRUE(LeftOnTime(39, due + paced - 2500ns, 3us));
}

TEST_F(TimedTest, InlineFramesKeepTheirTimeAndOrder) {
  QueuePair queue = AnotherQueue();
  const Time due = fabric_->Now() + 5us;
  const auto frames = Frames(50, 64);
  std::vector<SendRequest> chain = {{.opcode = Opcode::kWait, .time = due}};
  for (const Bytes& frame : frames) chain.push_back({.inline_data = frame, .signalled = false});
  queue.PostSend(chain).value();
  fabric_->RunFor(10us);
  EXPECT_TRUE(std::ranges::equal(*sent_, frames, {}, &Departure::frame));
  EXPECT_TRUE(LeftOnTime(0, due));
}

TEST_F(TimedTest, ABadKeyBehindAWaitFailsInItsTurn) {
  const Time due = fabric_->Now() + 5us;
  const auto frames = Frames(3);
  std::vector<SendRequest> chain = {{.id = 0, .opcode = Opcode::kWait, .time = due}};
  for (const Bytes& frame : frames) {
    Sge local = alice_.Stage(frame);
    if (frame == frames[1]) local.key = LocalKey{0xBAD00};
    chain.push_back({.id = chain.size(), .local = local});
  }
  alice_.sender.PostSend(chain).value();

  using enum CompletionStatus;
  for (const CompletionStatus status : {kSuccess, kSuccess, kLocalProtectionError, kFlushed}) {
    EXPECT_EQ(alice_.Await().status, status);
    EXPECT_GE(fabric_->Now(), due);
  }
  ASSERT_EQ(sent_->size(), 1U);
  EXPECT_EQ(sent_->front().frame, frames[0]);
}

TEST_F(TimedTest, AQueueThatIsResetAtTheGateLeavesNothingToItsSuccessor) {
  for (Time before = 1500ns; before < 3us; before += 100ns) {
    sent_->clear();
    const Time due = fabric_->Now() + 10us;
    Post(alice_.sender, Frames(4), due);
    fabric_->RunFor(10us - before);
    Must(alice_.sender.Modify(QpState::kReset));
    const std::uint64_t withdrawn = alice_.Count("tx_withdrawn");
    const std::size_t left = sent_->size();
    Must(alice_.sender.Activate());
    const Bytes next = Frames(1)[0];
    alice_.Send(next);
    fabric_->RunFor(5us);
    EXPECT_EQ(PlaceOf(next), left);
    EXPECT_EQ(sent_->size(), left + 1);
    EXPECT_EQ(alice_.Count("tx_withdrawn"), withdrawn) << "the reset left frames in the lane";
  }
}

class SlowTimedTest : public TimedTest {
 protected:
  SlowTimedTest() : TimedTest({.link = {.gbps = 1}}) {}
};

TEST_F(SlowTimedTest, AResetWaitsUntilItsQueuesLaneIsEmpty) {
  Post(alice_.sender, Frames(13), fabric_->Now() + 5us);
  fabric_->RunFor(6us);

  Must(alice_.sender.Modify(QpState::kReset));

  const std::uint64_t withdrawn = alice_.Count("tx_withdrawn");
  Must(alice_.sender.Activate());
  ASSERT_TRUE(fabric_->RunUntilIdle(1ms));
  EXPECT_LE(sent_->size(), 9U);  // One was on the wire, and the port holds 8.
  EXPECT_EQ(sent_->size() + withdrawn, 13U);
}

class HostileTimedTest : public TimedTest {
 protected:
  HostileTimedTest() : TimedTest({.hostile = true}) {}
};

TEST_F(HostileTimedTest, MoreQueuesThanLanesKeepTheirOrderAndNoFrameIsEarly) {
  struct Queue {
    QueuePair pair;
    Time opens{};
    std::vector<Departure> earliest{};
  };
  std::vector<Queue> queues;
  while (queues.size() < 7) queues.push_back({AnotherQueue()});
  std::mt19937 random(1);
  std::size_t posted = 0;
  for (int round = 0; round < 150; ++round) {
    Queue& queue = queues[random() % queues.size()];
    std::optional<Time> due;
    if (random() % 4 != 0)
      due = (fabric_->Now() + Time{random() % 8000}) / 4us * 4us + Time{random() % 400};
    queue.opens = std::max(queue.opens, due.value_or(0ns));
    const auto frames = Frames(random() % 8, 60 + random() % (round % 5 == 0 ? 4037 : 200));
    if (due || !frames.empty()) Post(queue.pair, frames, due);
    for (const Bytes& frame : frames) queue.earliest.push_back({queue.opens, frame});
    posted += frames.size();
    fabric_->RunFor(Time{random() % 800});
  }
  ASSERT_TRUE(fabric_->RunUntilIdle(1ms));

  ASSERT_EQ(sent_->size(), posted);
  for (const Queue& queue : queues) {
    std::size_t next = 0;
    for (const auto& [opens, frame] : queue.earliest) {
      const std::size_t place = PlaceOf(frame);
      ASSERT_GE(place, next);
      ASSERT_TRUE(LeftOnTime(place, opens, Time::max()));
      next = place + 1;
    }
  }
  EXPECT_GT(alice_.Count("stall_gate_cycles"), 1000U);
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

TEST_F(TimedTest, SettingTheClockBackDelaysAWaitThatIsNotYetFetched) {
  Time offset{};
  for (const auto& [before, delay] : {std::pair<Time, Time>{5us, 20us}, {2us, 0us}}) {
    sent_->clear();
    const Time due = fabric_->Now() + 10us;
    SendAt(due + offset);
    fabric_->RunFor(10us - before);
    Must(alice_.device.AdjustClock(-20us));
    offset -= 20us;
    fabric_->RunFor(30us);
    EXPECT_TRUE(LeftOnTime(0, due + delay)) << before.count();
  }
}

TEST_F(TimedTest, TheClockCannotBeMovedOutOfItsRange) {
  for (const Time step : {Time{-1s}, Time::min(), Time::max()}) {
    const Result<void> moved = alice_.device.AdjustClock(step);
    ASSERT_FALSE(moved.ok());
    EXPECT_EQ(moved.error().code(), ErrorCode::kInvalidArgument);
  }
  EXPECT_LT(std::chrono::abs(Must(alice_.device.ReadClock()) - fabric_->Now()), 2us);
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
