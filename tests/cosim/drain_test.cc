// Draining a send queue.

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class DrainTest : public TwoNicsTest {
 protected:
  static Event Drained(Side& side) { return {EventKind::kQpDrained, side.qp().id()}; }

  static testing::AssertionResult Drains(Side& side, Time timeout = kPatience) {
    Must(side.qp().Modify(QpState::kDraining));
    const std::optional<Event> event = Must(side.nic().device().WaitForEvent(timeout));
    if (!event) {
      return testing::AssertionFailure() << "no event came";
    }
    return testing::AssertionResult(*event == Drained(side)) << *event;
  }

  // Without letting time pass.
  static std::size_t Completed(Side& side) {
    std::size_t count = 0;
    for (; const auto completion = side.cq().Poll(); ++count) {
      EXPECT_THAT(completion, CompletedOk());
    }
    return count;
  }
};

TEST_F(DrainTest, AnIdleQueuePairDrainsAtOnceAndOnceForEachMove) {
  for (const Service service : kServices) {
    SCOPED_TRACE(service);
    auto [alice, bob] = Connect({.service = service});
    for (int round = 0; round < 3; ++round) {
      ASSERT_TRUE(Drains(alice, 20us));
      Must(alice.qp().Modify(QpState::kDraining));
      EXPECT_EQ(alice.QueryState(), QpState::kDraining);
      EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());

      Must(alice.qp().Modify(QpState::kReadyToSend));

      ASSERT_TRUE(Moves(alice, bob, {Opcode::kSend, 100}));
      EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
    }
  }
}

TEST_F(DrainTest, WhatIsPostedMeanwhileWaitsAndThePeerIsStillServed) {
  for (const Service service : kServices) {
    SCOPED_TRACE(service);
    auto [alice, bob] = Connect({.service = service, .timeout = 2, .retry_count = 0});
    ASSERT_TRUE(Drains(alice));
    Batch batch(alice, bob);
    for (const Opcode opcode : OperationsOf(service)) {
      batch.Add({opcode, 1000});
    }

    batch.Post();

    for (const Opcode opcode : OperationsOf(service)) {
      ASSERT_TRUE(Moves(bob, alice, {opcode, 1000}));
    }
    RunFor(1ms);
    EXPECT_THAT(wire().RequestsFrom(alice), IsEmpty());
    EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
    Must(alice.qp().Modify(QpState::kReadyToSend));
    ASSERT_TRUE(batch.Finish());
    EXPECT_THAT(wire().RequestsFrom(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
  }
}

TEST_F(DrainTest, ALongMessageInFlightIsFinishedWhateverIsLostAndTheNextIsNotBegun) {
  constexpr std::size_t kPackets = 400;
  for (const Opcode opcode : {Opcode::kWrite, Opcode::kSend, Opcode::kRead}) {
    for (const std::size_t lost : {kPackets, kPackets - 100, kPackets - 1}) {
      SCOPED_TRACE(testing::Message() << opcode << ", losing packet " << lost);
      auto [alice, bob] = Connect({.timeout = 3, .max_reads_out = 1, .memory_bytes = 1 << 20});
      const bool is_read = opcode == Opcode::kRead;
      wire().DropOnce(is_read ? bob : alice, alice.psn(lost));
      Batch batch(alice, bob);
      batch.Add({opcode, kPackets * 1024});
      batch.Add({opcode, 10});
      batch.Post();
      RunFor(2us);

      ASSERT_TRUE(Drains(alice));

      ASSERT_TRUE(batch[0].Finish(0us));
      RunFor(200us);
      EXPECT_THAT(wire().From(alice, WithPsn(alice.psn(kPackets))), IsEmpty());
      Must(alice.qp().Modify(QpState::kReadyToSend));
      ASSERT_TRUE(batch[1].Finish());
      EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
    }
  }
}

TEST_F(DrainTest, WheneverItDrainsAllThatWasBegunHasCompletedAndNothingMoreLeaves) {
  constexpr std::size_t kRequests = 200;
  platform().faults = {.loss = 0.02};
  for (int round = 0; round < 6; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    const Service service = kServices[round % 3];
    auto [alice, bob] = Connect({.service = service,
                                 .mtu = Mtu::k4096,
                                 .timeout = 3,
                                 .max_reads_out = 4,
                                 .memory_bytes = 2 << 20});
    for (std::size_t i = 0; i < kRequests; ++i) {
      Transfer transfer(alice, bob,
                        {random().Pick(OperationsOf(service)), random().Between(0, 4096)});
      transfer.PostReceive();
      transfer.PostRequest();
    }

    std::size_t completed = 0;
    for (int drains = 0; drains < 4; ++drains) {
      RunFor(Time{random().Between(0, 3000)});
      ASSERT_TRUE(Drains(alice));
      completed += Completed(alice);
      RunFor(100us);
      ASSERT_EQ(Completed(alice), 0U);
      std::ptrdiff_t begun = 0;
      for (const Psn psn : wire().PsnsFrom(alice)) {
        begun = std::max<std::ptrdiff_t>(begun, Raw(psn + -std::int64_t{Raw(alice.psn())}) + 1);
      }
      ASSERT_EQ(begun, completed);
      Must(alice.qp().Modify(QpState::kReadyToSend));
    }

    EXPECT_THAT(alice.TakeCompletions(kRequests - completed), SizeIs(kRequests - completed));
    EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
  }
}

TEST_F(DrainTest, ASendThatWaitsForAReceiveHoldsTheEventUp) {
  auto [alice, bob] = Connect();
  Transfer send(alice, bob, {Opcode::kSend, 3000});
  send.PostRequest();
  RunFor(5us);
  ASSERT_FALSE(Drains(alice, 100us));

  send.PostReceive();

  EXPECT_EQ(Must(nic(0).device().WaitForEvent(kPatience)), Drained(alice));
  EXPECT_TRUE(send.Finish(0us));
}

TEST_F(DrainTest, ABindWaitsLikeAnyRequest) {
  auto [alice, bob] = Connect();
  MemoryWindow window = Must(MemoryWindow::Create(nic(0).domain(), WindowType::k2));
  ASSERT_TRUE(Drains(alice));
  alice.PostBind(window.NextBinding(alice.region(), 0, 8, {}));
  EXPECT_THAT(alice.TakeCompletions(), IsEmpty());
  EXPECT_EQ(nic(0).Count("window_binds"), 0U);

  Must(alice.qp().Modify(QpState::kReadyToSend));

  ASSERT_TRUE(Drains(alice));
  EXPECT_EQ(Completed(alice), nic(0).Count("window_binds"));
}

TEST_F(DrainTest, ADrainThatIsCalledOffOrFailsRaisesNoEventAndLosesNoRequest) {
  enum Ending { kResumed, kMovedToError, kPeerIsDead };
  for (const Ending ending : {kResumed, kMovedToError, kPeerIsDead}) {
    SCOPED_TRACE(ending);
    auto [alice, bob] = Connect({.timeout = 4, .retry_count = 1});
    wire().DropAll(bob);
    alice.PostWrite(RandomBytes(8), bob.remote_buffer());
    RunFor(5us);
    ASSERT_FALSE(Drains(alice, 10us));
    alice.PostWrite(RandomBytes(8), bob.remote_buffer());

    if (ending != kPeerIsDead) {
      Must(alice.qp().Modify(ending == kResumed ? QpState::kReadyToSend : QpState::kError));
      wire().Heal();
    }

    const CompletionStatus first = std::array{kSuccess, kFlushed, kRetryExceeded}[ending];
    EXPECT_THAT(alice.TakeCompletions(2),
                ElementsAre(CompletedWith(first, 1),
                            CompletedWith(ending == kResumed ? kSuccess : kFlushed, 2)));
    EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
  }
}

TEST_F(DrainTest, ADrainedQueuePairTakesNewSettingsAndKeepsItsPsns) {
  auto [alice, bob] = Connect();
  ASSERT_TRUE(Moves(alice, bob, {Opcode::kWrite, 3000}));
  ASSERT_TRUE(Moves(bob, alice, {Opcode::kWrite, 3000}));
  ASSERT_TRUE(Drains(alice));
  QueuePairAttributes attributes = alice.qp().attributes();
  attributes.connection.hop_limit = 9;

  Must(alice.qp().Modify(QpState::kDraining, attributes));
  Must(alice.qp().Modify(QpState::kReadyToSend));

  ASSERT_TRUE(Moves(bob, alice, {Opcode::kWrite, 8}));
  ASSERT_TRUE(Moves(alice, bob, {Opcode::kWrite, 8}));
  EXPECT_THAT(wire().From(alice).back(), PacketAt(kWriteOnly, alice.psn(3)));
  EXPECT_EQ(wire().From(alice).back().route.hop_limit, 9);
}

}  // namespace
}  // namespace skerry::cosim
