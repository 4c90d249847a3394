// Two NICs on a link that loses, corrupts, repeats and delays what the test chooses.

#include <set>

#include "tests/support/frame.h"
#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr std::size_t kThreePackets = 2 * 1024 + 500;

class RecoveryTest : public TwoNicsTest {
 protected:
  // Tests post a spare receive, so that a second delivery would show here.
  static void ExpectNothingMore(Side& alice, Side& bob) {
    EXPECT_THAT(alice.TakeCompletions(), IsEmpty());
    EXPECT_THAT(bob.TakeCompletions(), IsEmpty());
    EXPECT_THAT(alice.memory(), Untouched());
    EXPECT_THAT(bob.memory(), Untouched());
  }

  // Has `side` send more descriptors than the NIC keeps records of.
  static void EvictRecords(Side& side, Side& peer) {
    for (int lap = 0; lap < 18; ++lap) {
      Batch batch(side, peer);
      for (int i = 0; i < 250; ++i) {
        batch.Add({.signalled = i == 249});
      }
      ASSERT_TRUE(batch.PostAndFinish());
    }
  }
};

TEST_F(RecoveryTest, ResendsFromTheLostPacketAcrossPsnWrap) {
  auto [alice, bob] = Connect({.mtu = Mtu::k1024, .first_psn = Psn{0xFFFFFF}});
  const auto message = RandomBytes(3 * 1024);
  wire().DropOnce(alice, Psn{0});

  alice.PostWrite(message, bob.remote_buffer());

  ASSERT_THAT(alice.AwaitCompletion(100us), CompletedOk());
  EXPECT_THAT(bob.memory(), HoldsOnly(message));
  EXPECT_THAT(wire().NaksFrom(bob), ElementsAre(SequenceErrorAt(Psn{0})));
  EXPECT_THAT(wire().PsnsFrom(alice), ElementsAre(Psn{0xFFFFFF}, Psn{0}, Psn{1}, Psn{0}, Psn{1}));
}

TEST_F(RecoveryTest, LosingAnyOnePacketOfAMessageOrItsAckStillDeliversItOnce) {
  for (const Opcode opcode : kOperations) {
    for (int lost = 0; lost < 4; ++lost) {
      SCOPED_TRACE(testing::Message() << opcode << ", losing packet " << lost);
      auto [alice, bob] = Connect();
      const bool is_read = opcode == Opcode::kRead;
      if (lost < 3) {
        wire().DropOnce(is_read ? bob : alice, alice.psn(lost));
      } else {
        wire().DropOnce(is_read ? alice : bob, alice.psn(is_read ? 0 : 2));
      }
      Transfer transfer(alice, bob, {opcode, kThreePackets});
      transfer.Post();
      bob.PostReceive(kThreePackets);

      ASSERT_TRUE(transfer.Finish());
      ExpectNothingMore(alice, bob);
      EXPECT_EQ(wire().From(alice, &Packet::lost).size() + wire().From(bob, &Packet::lost).size(),
                1U);
    }
  }
}

TEST_F(RecoveryTest, TotalLossEndsInRetryExceededAndFlushesTheRest) {
  for (const Opcode opcode : kOperations) {
    auto [alice, bob] = Connect({.timeout = 2, .retry_count = 2});
    wire().DropAll(alice);
    Batch batch(alice, bob);
    batch.Add({.opcode = opcode, .length = kThreePackets, .signalled = false});
    batch.Add({.opcode = opcode, .length = 1, .signalled = false});
    batch.Post();

    EXPECT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedWith(kRetryExceeded, batch[0].id()),
                                                      CompletedWith(kFlushed, batch[1].id())));
    EXPECT_THAT(wire().From(alice, WithPsn(alice.psn())), SizeIs(3));
    EXPECT_EQ(alice.QueryState(), QpState::kError);
  }
  EXPECT_EQ(nic(0).Count("retries_exceeded"), kOperations.size());
  EXPECT_EQ(nic(0).Count("timeouts"), 3 * kOperations.size());
}

TEST_F(RecoveryTest, ACorruptedAckDrawsARetryThatIsAcknowledgedAsADuplicate) {
  for (const bool bad_fcs : {false, true}) {
    auto [alice, bob] = Connect();
    wire().Afflict(bob, {}, {.flipped_bit = 8 * (kBthOffset + 11), .bad_fcs = bad_fcs});
    Transfer transfer(alice, bob, {Opcode::kSend, 100});
    transfer.Post();
    bob.PostReceive(100);

    ASSERT_TRUE(transfer.Finish());
    ExpectNothingMore(alice, bob);
    EXPECT_THAT(wire().From(bob), ElementsAre(AckOf(alice.psn(), 1), AckOf(alice.psn(), 1)));
  }
  EXPECT_EQ(nic(0).Count("rx_icrc_bad"), 1U);
  EXPECT_EQ(nic(0).Count("rx_bad_fcs"), 1U);
  EXPECT_EQ(nic(1).Count("rx_duplicates"), 2U);
}

TEST_F(RecoveryTest, ResentPacketsAreWhatTheyWereTheFirstTime) {
  platform().hostile = true;
  for (int lost = 0; lost < 16; ++lost) {
    SCOPED_TRACE(testing::Message() << "losing packet " << lost);
    auto [alice, bob] = Connect({.mtu = Mtu::k256, .receive_sges = 3});
    Batch batch(alice, bob);
    for (int i = 0; i < 8; ++i) {
      const std::size_t length = random().Between(1, 200) + (i % 2 == 0 ? 0 : 512);
      batch.Add({.opcode = kOperations[random().Between(0, 3)],
                 .length = length,
                 .pieces = random().Split(length, random().Between(1, 14)),
                 .receive_pieces = random().Split(length, 3),
                 .is_inline = length < 100});
    }
    wire().DropOnce(alice, alice.psn(lost));

    ASSERT_TRUE(batch.PostAndFinish());
    for (const Packet& expected : batch.ExpectedRequests(alice.psn())) {
      const Packets sent = wire().From(alice, WithPsn(expected.psn));
      EXPECT_THAT(sent, SamePackets(Packets(sent.size(), expected)));
    }
    EXPECT_THAT(wire().From(alice, WithPsn(alice.psn(lost))), SizeIs(2));
  }
}

TEST_F(RecoveryTest, ZeroBytesTakeOnePsnAndTheRetryStartsBehindThem) {
  for (const Opcode opcode : kOperations) {
    auto [alice, bob] = Connect();
    Batch batch(alice, bob);
    batch.Add({opcode, 0});
    batch.Add({opcode, 1});
    wire().DropOnce(alice, alice.psn(1));

    ASSERT_TRUE(batch.PostAndFinish());
    EXPECT_THAT(wire().PsnsFrom(alice), ElementsAre(alice.psn(0), alice.psn(1), alice.psn(1)));
  }
}

TEST_F(RecoveryTest, EveryCounterWrapsWhileAPacketIsLost) {
  for (const Opcode opcode : kOperations) {
    for (int lost = 2; lost < 6; ++lost) {
      SCOPED_TRACE(testing::Message() << "losing packet " << lost);
      auto [alice, bob] = Connect({.first_psn = Psn{0xFFFFFC},
                                   .first_msn = 0xFFFFFE,
                                   .first_index = 0xFFFE,
                                   .depth = 4,
                                   .cq = {.depth = 4, .first_index = 0x3FFFE}});
      wire().DropOnce(opcode == Opcode::kRead ? bob : alice, alice.psn(lost));
      Batch batch(alice, bob);
      for (int i = 0; i < 4; ++i) {
        batch.Add({opcode, 1500});
      }

      ASSERT_TRUE(batch.PostAndFinish());
      ASSERT_TRUE(Moves(alice, bob, {Opcode::kSend, 1}));
      EXPECT_THAT(wire().From(bob).back(), AckOf(Psn{4}, 3));
    }
  }
}

TEST_F(RecoveryTest, AReadResumesInMidMessageAndItsResponseStartsAgain) {
  for (const int lost : {1, 3, 4}) {
    auto [alice, bob] = Connect();
    wire().DropOnce(bob, alice.psn(lost));
    Transfer read(alice, bob, {Opcode::kRead, 5000, {700, 0, 2000, 1, 2299}});
    read.Post();

    ASSERT_TRUE(read.Finish());
    const std::span rest = std::span(read.data()).subspan(lost * std::size_t{1024});
    const Packets requests = {
        read.ExpectedRequests(alice.psn()).front(),
        Requests({.opcode = Opcode::kRead,
                  .data = rest,
                  .psn = alice.psn(lost),
                  .remote = {read.remote().address + lost * std::size_t{1024}, read.remote().key}})
            .front()};
    EXPECT_THAT(wire().From(alice), SamePackets(requests));
    const Packets responses = wire().From(bob);
    const Packets again = ReadResponses(rest, alice.psn(lost), Mtu::k1024);
    EXPECT_THAT(Packets(responses.end() - again.size(), responses.end()), SamePackets(again));
  }
}

TEST_F(RecoveryTest, FramesThatArriveTwiceOrOutOfOrderAreDeliveredOnce) {
  for (const sim::Fate& fate : {sim::Fate{.duplicates = 1}, sim::Fate{.delay = 700ns}}) {
    auto [alice, bob] = Connect();
    // Only first attempts, because a retry that met the same fate every time would never succeed.
    const auto some = [seen = std::set<Psn>()](const Packet& packet) mutable {
      return Raw(packet.psn) % 3 != 0 && seen.insert(packet.psn).second;
    };
    wire().Afflict(alice, some, fate, Wire::kAlways);
    wire().Afflict(bob, some, fate, Wire::kAlways);
    Batch batch(alice, bob);
    for (const Opcode opcode : OperationsOf(Service::kReliable)) {
      batch.Add({opcode, kThreePackets});
      batch.Add({opcode, 10});
    }
    batch.Post();
    bob.PostReceive(kThreePackets);

    ASSERT_TRUE(batch.Finish());
    ExpectNothingMore(alice, bob);
  }
  EXPECT_GT(nic(1).Count("rx_duplicates"), 0U);
  EXPECT_GT(nic(1).Count("rx_out_of_sequence"), 0U);
}

TEST_F(RecoveryTest, AMessageThatFindsNoReceiveWaitsForOneAndIsDeliveredOnce) {
  for (const Opcode opcode :
       {Opcode::kSend, Opcode::kSendWithImmediate, Opcode::kWriteWithImmediate}) {
    auto [alice, bob] = Connect({.retry_count = 0, .rnr_retry = 7});
    Transfer transfer(alice, bob, {opcode, kThreePackets});
    Transfer behind(alice, bob, {Opcode::kWrite, 10});
    transfer.PostRequest();
    behind.Post();
    RunFor(300us);
    EXPECT_THAT(alice.TakeCompletions(), IsEmpty());

    transfer.PostReceive();
    bob.PostReceive(kThreePackets);

    ASSERT_TRUE(transfer.Finish());
    ASSERT_TRUE(behind.Finish());
    ExpectNothingMore(alice, bob);
    const Packets naks = wire().NaksFrom(bob);
    EXPECT_GT(naks.size(), 8U);
    EXPECT_THAT(naks, testing::Each(NakAt(alice.psn(IsSend(opcode) ? 0 : 2), kRnrNak + 1)));
  }
}

TEST_F(RecoveryTest, TheRnrRetryCountIsExact) {
  for (std::uint32_t retries = 0; retries < 7; ++retries) {
    auto [alice, bob] = Connect({.rnr_retry = retries});
    const auto failing = alice.PostSend(RandomBytes(10));
    const auto behind = alice.PostSend(RandomBytes(10));

    EXPECT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedWith(kRnrRetryExceeded, failing),
                                                      CompletedWith(kFlushed, behind)));
    EXPECT_THAT(wire().NaksFrom(bob), SizeIs(retries + 1));
    EXPECT_EQ(bob.QueryState(), QpState::kReadyToSend);
  }
}

TEST_F(RecoveryTest, RequestsCompleteAfterTheirRecordsWereEvicted) {
  auto [busy, busy_peer] = Connect();
  for (const bool lose_one : {false, true}) {
    auto [alice, bob] = Connect({.timeout = 0, .first_index = 0xFFF5});
    wire().Afflict(bob, {}, {.delay = 400us}, Wire::kAlways);
    Batch batch(alice, bob);
    for (int i = 0; i < 40; ++i) {
      const std::size_t length = random().Between(0, 2100);
      batch.Add({.opcode = random().Pick(OperationsOf(Service::kReliable)),
                 .length = length,
                 .pieces = random().Split(length, random().Pick({1, 1, 3, 14})),
                 .signalled = i == 39 || random().OneIn(2)});
    }
    if (lose_one) {
      wire().DropOnce(alice, alice.psn(25));
    }
    const auto misses = nic(0).Count("record_misses");
    batch.Post();
    RunFor(30us);
    wire().Heal();

    EvictRecords(busy, busy_peer);

    ASSERT_TRUE(batch.Finish());
    EXPECT_GT(nic(0).Count("record_misses"), misses);
  }
}

TEST_F(RecoveryTest, RequestsFailInOrderAfterTheirRecordsWereEvicted) {
  auto [busy, busy_peer] = Connect();
  auto [alice, bob] = Connect({.timeout = 7, .retry_count = 0});
  wire().DropAll(alice);
  Batch batch(alice, bob);
  for (int i = 0; i < 20; ++i) {
    batch.Add({.opcode = kOperations[i % kOperations.size()], .length = 3, .pieces = {1, 1, 1}});
  }
  batch.Post();

  EvictRecords(busy, busy_peer);

  const auto completions = alice.TakeCompletions(20);
  ASSERT_THAT(completions, SizeIs(20));
  for (std::size_t i = 0; i < completions.size(); ++i) {
    EXPECT_THAT(completions[i], CompletedWith(i == 0 ? kRetryExceeded : kFlushed, batch[i].id()));
  }
}

}  // namespace
}  // namespace skerry::cosim
