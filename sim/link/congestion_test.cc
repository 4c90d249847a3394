// What one switch does when more comes in than can go out.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "sim/link/test_switches.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using Kind = QueueEvent::Kind;

constexpr int kOutside = 2;
constexpr int kSlow = 3;  // Carol's. A letter takes 400 ns there.
constexpr unsigned kEct = 2;

std::vector<std::byte> PauseOf(int priority, std::uint16_t quanta) {
  PauseFrame pause;
  pause.quanta[priority] = quanta;
  const auto bytes = pause.Bytes(kCarol);
  return {bytes.begin(), bytes.end()};
}

class CongestionTest : public SwitchesTest {
 protected:
  void Start(SwitchOptions options, double slow_gbps = 25) {
    options.latency = 0ns;
    Build(options, slow_gbps);
    Route(kSlow, {.from = kCarol});
  }

  // To Carol, at 100 Gb/s.
  void Burst(int port, int count, Letter letter = {}, Picos start = 0ns) {
    letter.to = kCarol;
    for (int frame = 0; frame < count; ++frame) {
      Send(port, letter.Bytes(), start + frame * FrameTime(letter.size, 100));
    }
  }

  // A digit for each frame that Carol got.
  std::string Priorities() const {
    std::string digits;
    for (const auto& frame : stations_[kSlow].frames) {
      digits += std::to_string(PriorityOf(frame));
    }
    return digits;
  }

  // Ports 0 and 1 send to Carol, and stop and start `reaction` after a pause frame says so.
  void SendObediently(int count, Picos reaction) {
    std::array left = {count, count};
    for (int step = 0; step < 100 * count && left[0] + left[1] > 0; ++step) {
      for (const int port : {0, 1}) {
        const std::vector<Picos>& times = stations_[port].times;
        const auto heard = std::ranges::upper_bound(times, KernelTime() - reaction) - times.begin();
        const auto pause = PauseFrame::Of(stations_[port].frames.at(heard - 1));
        if (left[port] > 0 && (!pause || pause->quanta[0] == 0)) {
          Send(port, Letter{.to = kCarol, .from = kAlice + port}.Bytes(), 100ns);
          --left[port];
        }
      }
      sc_core::sc_start(ToScTime(100ns));
    }
    sc_core::sc_start(ToScTime(10ms));
  }
};

TEST_F(CongestionTest, PrioritySixOvertakesAndTheOthersTakeTurns) {
  Start({});
  Burst(0, 4, {.priority = 0});
  Burst(1, 2, {.priority = 7}, 10ns);
  Burst(kOutside, 2, {.priority = 6}, 20ns);
  Drain();
  EXPECT_EQ(Priorities(), "06670700");
}

TEST_F(CongestionTest, PrioritiesShareBytesNotFramesAndSaveUpNothingWhileIdle) {
  Start({});
  Burst(0, 100, {.priority = 1});
  Drain();
  Burst(0, 100, {.priority = 1});
  Burst(1, 1000, {.priority = 2, .size = 101});  // A tenth of the time on the wire.
  Drain();
  const std::string first = Priorities().substr(0, 550);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(first, '1')), 50, 2);
}

TEST_F(CongestionTest, TheObserverFollowsEachFrame) {
  Start({.buffer_bytes = 2 * kLetterBytes, .ecn = {.kmin_bytes = 0, .kmax_bytes = 0}});
  const Time start = Nanos(KernelTime());
  Burst(0, 3, {.priority = 3});
  Drain();
  const auto event = [start](Kind kind, Time time, std::size_t frames, Time waited = 0ns) {
    return FieldsAre(kind, kSlow, 3, start + time, frames * kLetterBytes, false, waited,
                     testing::_);
  };
  EXPECT_THAT(events_, ElementsAre(event(Kind::kQueued, 0ns, 1), event(Kind::kQueued, 100ns, 2),
                                   event(Kind::kDropped, 200ns, 2), event(Kind::kSent, 400ns, 1),
                                   event(Kind::kSent, 800ns, 0, 300ns)));
  EXPECT_THAT(statistics(kSlow).drops, FieldsAre(1, 0, 0));
}

TEST_F(CongestionTest, TheChanceOfAMarkRisesFromKminToKmaxAndIsCertainBeyond) {
  Start({.ecn = {.kmin_bytes = 1000 * 60, .kmax_bytes = 9000 * 60, .pmax = 0.4}});
  constexpr int kFrames = 10'000;
  for (int frame = 0; frame <= kFrames; ++frame) {
    Send(0, Letter{.to = kCarol, .ecn = kEct, .size = 60}.Bytes());
  }
  Drain();
  const auto& frames = stations_[kSlow].frames;
  // Of the frames that had from `least` to `most` others behind them.
  const auto marks = [&frames](int least, int most) {
    return static_cast<double>(
        std::count_if(frames.rbegin() + least, frames.rbegin() + most + 1,
                      [](const auto& frame) { return EcnOf(frame) == Ecn::kMarked; }));
  };
  ASSERT_EQ(frames.size(), kFrames + 1U);
  EXPECT_EQ(marks(0, 1000), 0);
  EXPECT_NEAR(marks(1001, 5000), 400, 60);
  EXPECT_NEAR(marks(5001, 9000), 1200, 90);
  EXPECT_EQ(marks(9001, kFrames - 1), 999);
  EXPECT_EQ(statistics().frames_marked, marks(0, kFrames));
}

TEST_F(CongestionTest, OnlyFramesThatAllowItAreMarkedAndOnlyForTheirOwnPriority) {
  Start({.ecn = {.kmin_bytes = 0, .kmax_bytes = 0}});
  Burst(0, 10, {.ecn = 0});
  Burst(0, 10, {.ecn = 3}, 1us);
  Burst(1, 1, {.priority = 3, .ecn = kEct}, 1us);
  Drain();
  EXPECT_EQ(statistics().frames_marked, 0U);
  EXPECT_EQ(std::ranges::count(stations_[kSlow].frames, Letter{.to = kCarol}.Bytes()), 10);
}

TEST_F(CongestionTest, NothingIsMarkedOrPausedWhenThatIsOff) {
  Start({.ecn = {false, 0, 0}, .pfc = {.enabled = false, .xoff_bytes = 0}});
  Send(kSlow, PauseOf(0, 1000));
  Burst(0, 10, {.ecn = kEct});
  EXPECT_EQ(Drain().size(), 10U);
  EXPECT_EQ(stations_[kSlow].times.back(), 4us);
  EXPECT_EQ(statistics().frames_marked, 0U);
}

TEST_F(CongestionTest, AFloodedFrameTakesRoomOnceAndIsMarkedOnlyWhereItWaited) {
  Start({.ecn = {.kmin_bytes = 0, .kmax_bytes = 0}});
  for (int frame = 0; frame < 3; ++frame) {
    Send(0, Letter{.ecn = kEct}.Bytes(), frame * 100ns);
  }
  Drain();
  EXPECT_EQ(EcnOf(stations_[kSlow].frames.at(1)), Ecn::kMarked);
  EXPECT_THAT(stations_[1].frames, testing::Each(Letter{.ecn = kEct}.Bytes()));
  EXPECT_EQ(statistics().switches[0].max_buffered_bytes, 3 * kLetterBytes);
}

TEST_F(CongestionTest, WithoutFlowControlAQueueHoldsOneMebibyteByDefault) {
  Start({.pfc = {.enabled = false}}, 1);
  Burst(0, 1000);
  Drain(20ms);
  EXPECT_EQ(statistics(kSlow).max_queued_bytes, (1U << 20) / kLetterBytes * kLetterBytes);
  EXPECT_EQ(statistics(kSlow).drops.buffer_full, 1000 - stations_[kSlow].frames.size());
}

TEST_F(CongestionTest, APortGetsAllOfALimitThatIsBeyondTheDefaultBuffer) {
  Start({.buffer_bytes = 20'000'000, .pfc = {.enabled = false}}, 100);
  for (int frame = 0; frame < 401; ++frame) {
    Send(0, Letter{.to = kCarol, .size = 50'000}.Bytes());
  }
  Drain(2ms);
  EXPECT_THAT(statistics(kSlow).drops, FieldsAre(1, 0, 0));
}

TEST_F(CongestionTest, AQueueTakesNoMoreThanItLeavesFreeForOthers) {
  Start({.shared_buffer_bytes = 40 * kLetterBytes, .pfc = {.enabled = false}}, 0.1);
  Burst(0, 50, {.priority = 0});
  Burst(0, 50, {.priority = 1}, 5us);
  Drain(10ms);
  EXPECT_EQ(std::ranges::count(Priorities(), '0'), 20);
  EXPECT_EQ(std::ranges::count(Priorities(), '1'), 10);
  EXPECT_THAT(statistics().switches[0], FieldsAre("", 40 * kLetterBytes, 30 * kLetterBytes));
}

TEST_F(CongestionTest, TheSenderIsPausedBeyondXoffAndResumedAtXon) {
  Start({.pfc = {.xoff_bytes = 4 * kLetterBytes, .xon_bytes = 2 * kLetterBytes}});
  Burst(0, 7, {.priority = 3});
  Drain();
  // The sixth makes five, as the first has left. Two remain once the fifth has.
  const Picos on_the_wire = FrameTime(60, 100);
  EXPECT_THAT(stations_[0].times, ElementsAre(500ns + on_the_wire, 2us + on_the_wire));
  const auto says = [this](int frame) {
    return PauseFrame::Of(stations_[0].frames.at(frame)).value().quanta;
  };
  constexpr auto kNo = std::nullopt;
  EXPECT_THAT(says(0), ElementsAre(kNo, kNo, kNo, 0xFFFF, kNo, kNo, kNo, kNo));
  EXPECT_THAT(says(1), ElementsAre(kNo, kNo, kNo, 0, kNo, kNo, kNo, kNo));
  EXPECT_THAT(stations_[1].frames, IsEmpty());
  EXPECT_EQ(statistics(0).max_headroom_bytes, 2 * kLetterBytes);
  EXPECT_EQ(statistics().pause_frames, 2U);
}

TEST_F(CongestionTest, APauseIsRenewedBeforeItRunsOut) {
  Start({.pfc = {.xoff_bytes = kLetterBytes}}, 0.1);
  Burst(0, 10);
  Drain(2ms);
  const std::vector<Picos>& times = stations_[0].times;
  ASSERT_EQ(times.size(), 7U);  // Every 168 us of a millisecond, and the end.
  for (std::size_t next = 1; next < times.size(); ++next) {
    EXPECT_LT(times[next] - times[next - 1], 170us);
  }
}

TEST_F(CongestionTest, APauseGoesAheadOfWhatWaitsForItsPort) {
  Start({.pfc = {.xoff_bytes = 10 * kLetterBytes}});
  Burst(0, 10, {.priority = 6});
  for (int frame = 0; frame < 11; ++frame) {
    Send(kSlow, Letter{.to = kAlice, .from = kCarol}.Bytes(), 250ns);
  }
  Drain();
  EXPECT_TRUE(PauseFrame::Of(stations_[kSlow].frames.at(1)));
}

TEST_F(CongestionTest, SendersThatObeyLoseNothingInASmallBufferAndKeepThePortBusy) {
  Start({.shared_buffer_bytes = 400'000});
  const Picos start = KernelTime();
  SendObediently(1000, 3200ns);  // 40 KB follow a pause.
  EXPECT_EQ(statistics().frames_dropped, 0U);
  EXPECT_GT(statistics(0).max_headroom_bytes, 30'000U);
  EXPECT_LT(statistics().switches[0].max_buffered_bytes, 140'000U);
  EXPECT_NEAR(static_cast<double>(Nanos(stations_[kSlow].times.back() - start).count()), 800'000,
              8000);
  EXPECT_TRUE(switches_->IsQuiet());
}

TEST_F(CongestionTest, ASenderThatDoesNotObeyLosesWhatIsBeyondItsHeadroom) {
  Start({.pfc = {.xoff_bytes = 5 * kLetterBytes, .headroom_bytes = 3 * kLetterBytes}}, 0.1);
  Burst(0, 20);
  Burst(1, 2, {.from = kBob}, 3us);
  Drain(2ms);
  EXPECT_EQ(stations_[kSlow].frames.size(), 10U);
  EXPECT_THAT(statistics(kSlow).drops, FieldsAre(0, 0, 12));
}

TEST_F(CongestionTest, ASenderIsNotPausedForAFrameThatCouldNeverFit) {
  Start({.pfc = {.xoff_bytes = 100, .headroom_bytes = 0}});
  Burst(0, 1);
  EXPECT_THAT(Drain(), IsEmpty());
  EXPECT_EQ(statistics(kSlow).frames_dropped, 1U);
}

TEST_F(CongestionTest, APauseHoldsItsPriorityAloneUntilItRunsOutOrIsEnded) {
  Start({});
  Send(kSlow, PauseOf(3, 1000));  // 20.48 us at 25 Gb/s.
  Burst(0, 1, {.priority = 3});
  Burst(0, 1, {.priority = 0}, 100ns);
  Drain();
  EXPECT_EQ(Priorities(), "03");
  EXPECT_THAT(stations_[kSlow].times, ElementsAre(500ns, 20'880ns));

  Send(kSlow, PauseOf(3, 0xFFFF));
  Send(kSlow, PauseOf(3, 0), 5us);
  Burst(0, 1, {.priority = 3});
  Drain(6us);  // The first pause's timer does not keep the switch busy.
  EXPECT_THAT(stations_[kSlow].times, ElementsAre(5400ns));
  EXPECT_EQ(statistics(kSlow).pauses_received, 3U);
}

TEST_F(CongestionTest, ASwitchThatHoldsAPausedFrameIsNotQuiet) {
  Start({});
  Send(kSlow, PauseOf(0, 1000));
  Burst(0, 1);
  sc_core::sc_start(ToScTime(10us));
  EXPECT_FALSE(switches_->IsQuiet());
}

TEST_F(CongestionTest, NotificationsAndOutsidePortsAreBeyondFlowControlByDefault) {
  Start({.pfc = {.xoff_bytes = 0}});
  Send(kSlow, PauseOf(6, 1000));
  Burst(0, 2, {.priority = 6});
  Burst(kOutside, 2, {.from = kBob});
  EXPECT_THAT(Drain(), ElementsAre(kSlow, kSlow, kSlow, kSlow));
  EXPECT_EQ(stations_[kSlow].times.back(), 1600ns);

  Send(kOutside, PauseOf(0, 1000));
  Route(0, {.to = kBob});
  EXPECT_THAT(stations_[kOutside].times, ElementsAre(100ns));
}

TEST_F(CongestionTest, AnOutsidePortIsPausedIfThatIsAskedFor) {
  Start({.pfc = {.xoff_bytes = 0, .pause_outside = true}});
  Burst(kOutside, 1);
  EXPECT_THAT(Drain(), ElementsAre(kOutside, kOutside, kSlow));
}

}  // namespace
}  // namespace skerry::sim
