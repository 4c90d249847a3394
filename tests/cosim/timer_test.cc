// Time-outs, receiver-not-ready waits and their retry counts, against a scripted peer.

#include <array>

#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

// From a deadline until the resent packet has left: the timer's scan and two host reads.
constexpr Time kLateness = 10us;

constexpr Time TimeoutOf(std::uint32_t code) { return Time{std::int64_t{4096} << code}; }

// What each code of a receiver-not-ready NAK asks for, in units of 10 µs.
constexpr std::array<int, 32> kRnrWaits = {65536, 1,    2,    3,     4,     6,     8,     12,
                                           16,    24,   32,   48,    64,    96,    128,   192,
                                           256,   384,  512,  768,   1024,  1536,  2048,  3072,
                                           4096,  6144, 8192, 12288, 16384, 24576, 32768, 49152};

class TimerTest : public ScriptedPeerTest {
 protected:
  static testing::AssertionResult ResendsAfter(ScriptedPeer& peer, Time start, Time wait) {
    const Packets resent = peer.Await(1, wait + kLateness);
    if (resent.empty()) {
      return testing::AssertionFailure() << "nothing was resent";
    }
    const Time waited = resent[0].time - start;
    return testing::AssertionResult(waited >= wait && waited <= wait + kLateness)
           << "it waited " << waited.count() << " ns for " << wait.count();
  }
};

TEST_F(TimerTest, TheTimeoutLastsItsCodedTime) {
  for (std::uint32_t code = 1; code <= (IsLongRun() ? 31 : 26); ++code) {
    auto [alice, peer] = Connect({.timeout = code});
    alice.PostSend(RandomBytes(8));
    const Packets sent = peer.Await(1);
    ASSERT_THAT(sent, SizeIs(1));

    ASSERT_TRUE(ResendsAfter(peer, sent[0].time, TimeoutOf(code))) << "code " << code;
    const Time resent = wire().From(alice).back().time;
    ASSERT_TRUE(ResendsAfter(peer, resent, TimeoutOf(code))) << "code " << code << " again";
  }
}

TEST_F(TimerTest, TimeoutCodeZeroMeansNever) {
  auto [alice, peer] = Connect({.timeout = 0});
  alice.PostSend(RandomBytes(8));
  ASSERT_THAT(peer.Await(1), SizeIs(1));

  EXPECT_THAT(peer.Await(1, 2 * TimeoutOf(31)), IsEmpty());

  peer.Acknowledge(alice.psn());
  EXPECT_THAT(alice.AwaitCompletion(), CompletedOk());
}

TEST_F(TimerTest, NoTimerRunsOnceEverythingIsAcknowledged) {
  auto [alice, peer] = Connect({.retry_count = 0});
  alice.PostSend(RandomBytes(8));
  ASSERT_THAT(peer.Await(1), SizeIs(1));

  peer.Acknowledge(alice.psn());

  EXPECT_THAT(peer.Await(1, 10ms), IsEmpty());
  EXPECT_THAT(alice.TakeCompletions(), ElementsAre(CompletedOk()));
  EXPECT_EQ(nic().Count("timeouts"), 0U);
}

TEST_F(TimerTest, ProgressPostponesTheTimeoutAndNothingElseDoes) {
  auto [alice, peer] = Connect({.timeout = 5});
  alice.PostSend(RandomBytes(2000));
  ASSERT_THAT(peer.Await(2), SizeIs(2));
  RunFor(100us);

  peer.Acknowledge(alice.psn(0));
  const Time progress = Now();
  RunFor(100us);
  peer.Acknowledge(alice.psn(0));
  alice.PostSend(RandomBytes(8));

  ASSERT_THAT(peer.Await(1), ElementsAre(PacketAt(kSendOnly, alice.psn(2))));
  EXPECT_TRUE(ResendsAfter(peer, progress, TimeoutOf(5)));
  EXPECT_THAT(wire().PsnsFrom(alice).back(), alice.psn(1));
}

TEST_F(TimerTest, EachQueuePairKeepsItsOwnDeadline) {
  std::vector<ScriptedPair> pairs;
  for (const std::uint32_t code : {7, 3, 5, 3, 6, 4, 7, 2}) {
    pairs.push_back(Connect({.timeout = code, .retry_count = 1}));
  }

  for (ScriptedPair& pair : pairs) {
    pair.alice.PostSend(RandomBytes(8));
    RunFor(3us);
  }
  RunFor(TimeoutOf(7) + kLateness);

  for (ScriptedPair& pair : pairs) {
    const Packets sent = pair.peer.Await(1);
    ASSERT_THAT(sent, SizeIs(1));
    EXPECT_TRUE(ResendsAfter(pair.peer, sent[0].time, TimeoutOf(pair.alice.options().timeout)));
  }
}

TEST_F(TimerTest, TheRetryCountIsExact) {
  for (std::uint32_t retries = 0; retries <= 7; ++retries) {
    auto [alice, peer] = Connect({.timeout = 1, .retry_count = retries});

    alice.PostSend(RandomBytes(8));

    EXPECT_THAT(alice.AwaitCompletion(), CompletedWith(kRetryExceeded));
    EXPECT_THAT(peer.Take(), SizeIs(retries + 1));
  }
}

TEST_F(TimerTest, ASequenceNakCostsARetry) {
  auto [alice, peer] = Connect({.timeout = 3, .retry_count = 3});
  alice.PostSend(RandomBytes(8));
  ASSERT_THAT(peer.Await(1), SizeIs(1));

  peer.Acknowledge(alice.psn(), kSequenceNak);

  EXPECT_THAT(alice.AwaitCompletion(), CompletedWith(kRetryExceeded));
  EXPECT_THAT(peer.Take(), SizeIs(3));
  EXPECT_EQ(nic().Count("timeouts"), 3U);
}

TEST_F(TimerTest, ProgressReloadsBothRetryCounts) {
  constexpr int kPackets = 4;
  for (const bool not_ready : {false, true}) {
    auto [alice, peer] = Connect({.timeout = 3, .retry_count = 1, .rnr_retry = 1});
    for (int i = 0; i < kPackets; ++i) {
      alice.PostSend(RandomBytes(8));
    }
    ASSERT_THAT(peer.Await(kPackets), SizeIs(kPackets));

    for (int done = 0; done < kPackets; ++done) {
      if (not_ready) {
        peer.Acknowledge(alice.psn(done), kRnrNak + 1);
      }
      ASSERT_THAT(peer.Await(kPackets - done), SizeIs(kPackets - done));
      peer.Acknowledge(alice.psn(done));
      ASSERT_THAT(alice.AwaitCompletion(), CompletedOk());
    }
  }
}

TEST_F(TimerTest, AnRnrNakReloadsTheTransportsRetryCount) {
  auto [alice, peer] = Connect({.timeout = 3, .retry_count = 1});
  alice.PostSend(RandomBytes(8));

  for (int round = 0; round < 3; ++round) {
    ASSERT_THAT(peer.Await(2), SizeIs(2));
    peer.Acknowledge(alice.psn(), kRnrNak + 1);
  }

  ASSERT_THAT(peer.Await(1), SizeIs(1));
  peer.Acknowledge(alice.psn());
  EXPECT_THAT(alice.AwaitCompletion(), CompletedOk());
}

TEST_F(TimerTest, AnRnrNakHoldsTheQueueForItsCodedTime) {
  // The time-out is shorter than most of the waits, and has no retry to spend.
  auto [alice, peer] = Connect({.timeout = 3, .retry_count = 0});
  alice.PostSend(RandomBytes(8));
  ASSERT_THAT(peer.Await(1), SizeIs(1));

  for (std::uint8_t code = 0; code < 32; ++code) {
    peer.Acknowledge(alice.psn(), kRnrNak + code);

    ASSERT_TRUE(ResendsAfter(peer, Now(), kRnrWaits[code] * 10us)) << "code " << int{code};
  }
  EXPECT_EQ(nic().Count("rx_rnr_naks"), 32U);
}

TEST_F(TimerTest, WorkPostedDuringAnRnrWaitDoesNotEndIt) {
  auto [alice, peer] = Connect({.timeout = 0});
  alice.PostSend(RandomBytes(8));
  ASSERT_THAT(peer.Await(1), SizeIs(1));
  peer.Acknowledge(alice.psn(), kRnrNak + 6);
  const Time refused = Now();
  RunFor(20us);

  alice.PostSend(RandomBytes(8));

  EXPECT_TRUE(ResendsAfter(peer, refused, kRnrWaits[6] * 10us));
  EXPECT_THAT(peer.Take(), ElementsAre(PacketAt(kSendOnly, alice.psn(1))));
}

}  // namespace
}  // namespace skerry::cosim
