// Solicited arming, timestamps, resizing, large queues, and the event of a first request.

#include <algorithm>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class NotificationTest : public TwoNicsTest {
 protected:
  static Event CompletionOf(Side& side) { return {EventKind::kCompletion, side.cq().id()}; }

  // Completions at no cost on the wire. Their ids count on from `posted`.
  static void FlushReceives(QueuePair& qp, std::uint64_t& posted, std::size_t count) {
    std::vector<ReceiveRequest> chain(count);
    for (ReceiveRequest& request : chain) {
      request.id = posted++;
    }
    Must(qp.PostReceive(chain));
  }

  QueuePair FailedQueuePair(CompletionQueue& cq, std::uint32_t depth) {
    QueuePair qp = Must(QueuePair::Create(nic().domain(), cq, {.receive_depth = depth}));
    Must(qp.Modify(QpState::kInit));
    Must(qp.Modify(QpState::kError));
    return qp;
  }
};

TEST_F(NotificationTest, ASolicitedArmingWaitsForAReceiveThatItsSenderMarked) {
  for (const Service service : kServices) {
    auto [alice, bob] = Connect(
        {.service = service, .mtu = service == Service::kDatagram ? Mtu::k4096 : Mtu::k1024});
    for (const Opcode opcode : OperationsOf(service)) {
      SCOPED_TRACE(testing::Message() << service << ", " << opcode);
      bob.cq().Arm(ArmFor::kSolicited);
      ASSERT_TRUE(Moves(alice, bob, {.opcode = opcode, .length = 2000}));
      ASSERT_TRUE(Moves(bob, alice, {.opcode = opcode, .length = 2000, .solicited = true}));
      ASSERT_THAT(nic(1).TakeEvents(), IsEmpty());

      for (const bool again : {false, true}) {
        ASSERT_TRUE(Moves(alice, bob, {.opcode = opcode, .length = 2000, .solicited = true}));
        ASSERT_EQ(nic(1).TakeEvents(),
                  std::vector(TakesReceive(opcode) && !again ? 1 : 0, CompletionOf(bob)));
      }
    }
  }
}

TEST_F(NotificationTest, AFailureWakesASolicitedArmingWhichNeverWeakensAnother) {
  auto [alice, bob] = Connect();
  for (const auto& order : {std::array{ArmFor::kAny, ArmFor::kSolicited},
                            std::array{ArmFor::kSolicited, ArmFor::kAny}}) {
    alice.cq().Arm(order[0]);
    alice.cq().Arm(order[1]);
    ASSERT_TRUE(Moves(alice, bob, {Opcode::kWrite, 8}));
    EXPECT_THAT(nic(0).TakeEvents(), ElementsAre(CompletionOf(alice)));
  }

  alice.cq().Arm(ArmFor::kSolicited);
  alice.PostWrite(RandomBytes(8), {});

  EXPECT_EQ(Must(nic(0).device().WaitForEvent(kPatience)), CompletionOf(alice));
  EXPECT_THAT(alice.cq().Poll(), CompletedWith(kRemoteAccessError));
}

TEST_F(NotificationTest, NoSolicitedCompletionIsMissedWheneverTheQueueIsArmed) {
  auto [alice, bob] = Connect({.cq = {.depth = 4, .first_index = 0x3FFF0}});
  for (Time delay = 800ns; delay < 2400ns; delay += 12ns) {
    bob.PostReceive(0);
    bob.PostReceive(0);
    Must(
        alice.qp().PostSend(std::vector<SendRequest>{{.signalled = false, .solicited = true}, {}}));
    RunFor(delay);

    bob.cq().Arm(ArmFor::kSolicited);

    ASSERT_EQ(Must(nic(1).device().WaitForEvent(50us)), CompletionOf(bob)) << delay.count();
    ASSERT_THAT(bob.TakeCompletions(2), SizeIs(2));
    ASSERT_THAT(alice.TakeCompletions(1), SizeIs(1));
  }
  bob.cq().Arm(ArmFor::kSolicited);
  EXPECT_THAT(nic(1).TakeEvents(), IsEmpty());
}

TEST_F(NotificationTest, AReceiveOfEveryServiceIsStampedBetweenItsLastPacketAndItsPoll) {
  RunFor(5s);
  for (const Service service : kServices) {
    auto [alice, bob] = Connect({.service = service});
    Transfer send(alice, bob, {Opcode::kSend, 1000});
    send.Post();

    ASSERT_TRUE(send.Finish());
    EXPECT_GT(send.received().timestamp, wire().From(alice).back().time);
    EXPECT_LT(send.received().timestamp, Now());
  }
}

TEST_F(NotificationTest, AResizeKeepsWhatWaitsAtEveryPlaceOfTheRingAndAcrossItsWrap) {
  CompletionQueue cq =
      Must(CompletionQueue::Create(nic().device(), {.depth = 4, .first_index = 0x3FF80}));
  QueuePair qp = FailedQueuePair(cq, 64);
  std::uint64_t posted = 0;
  std::uint64_t polled = 0;
  for (int round = 0; round < 80; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    const std::size_t room = cq.depth() - (posted - polled);
    FlushReceives(qp, posted, random().OneIn(2) ? room : random().Between(0, room));
    Settle();
    const std::uint32_t before = cq.depth();
    const std::uint32_t depth = 1U << random().Between(0, 6);

    const bool fits = posted - polled <= depth;
    ASSERT_EQ(cq.Resize(depth).ok(), fits);

    ASSERT_EQ(cq.depth(), fits ? depth : before);
    for (auto count = random().Between(0, posted - polled); count > 0; --count) {
      ASSERT_THAT(cq.Poll(), CompletedWith(kFlushed, polled++));
    }
    ASSERT_TRUE(polled < posted || !cq.Poll());
  }
  EXPECT_GT(polled, 0x80U);
  EXPECT_EQ(nic().Count("cq_overruns"), 0U);
}

TEST_F(NotificationTest, AResizeUnderTrafficLosesAndReordersNothingAndKeepsTheArming) {
  auto [alice, bob] = Connect({.cq = {.depth = 256, .first_index = 0x3FF00}});
  for (int round = 0; round < 8; ++round) {
    Batch batch(alice, bob);
    for (int i = 0; i < 200; ++i) {
      batch.Add({Opcode::kSend, random().Between(0, 800)});
    }
    batch.Post();

    for (int i = 0; i < 6; ++i) {
      Must((i % 2 == 0 ? bob : alice).cq().Resize(random().Pick({256, 512, 4096})));
    }

    ASSERT_TRUE(batch.Finish());
  }
  bob.cq().Arm(ArmFor::kSolicited);
  Must(bob.cq().Resize(2));
  ASSERT_TRUE(Moves(alice, bob, {.opcode = Opcode::kSend}));
  EXPECT_THAT(nic(1).TakeEvents(), IsEmpty());
  ASSERT_TRUE(Moves(alice, bob, {.opcode = Opcode::kSend, .solicited = true}));
  EXPECT_THAT(nic(1).TakeEvents(), ElementsAre(CompletionOf(bob)));
}

TEST_F(NotificationTest, AQueueHolds65536CompletionsAndNotOneMore) {
  constexpr std::uint32_t kDepth = 1 << 16;
  CompletionQueue cq =
      Must(CompletionQueue::Create(nic().device(), {.depth = kDepth, .first_index = 0x3F000}));
  std::vector<QueuePair> qps;
  std::uint64_t posted = 0;
  while (posted < kDepth) {
    FlushReceives(qps.emplace_back(FailedQueuePair(cq, 4097)), posted, 4096);
    Settle();
  }
  ASSERT_THAT(nic().TakeEvents(), IsEmpty());

  FlushReceives(qps.back(), posted, 1);

  EXPECT_THAT(nic().TakeEvents(), ElementsAre(Event{EventKind::kCqOverrun, cq.id()}));
  std::vector<Completion> completions(kDepth + 1);
  ASSERT_EQ(cq.Poll(completions), kDepth);
  for (std::uint32_t i = 0; i < kDepth; ++i) {
    ASSERT_EQ(completions[i].id, i);
    ASSERT_GE(completions[i].timestamp, completions[i == 0 ? 0 : i - 1].timestamp);
  }
}

TEST_F(NotificationTest, QueuesOf4096RequestsCanBeFilledInOneChain) {
  constexpr std::uint32_t kDepth = 4096;
  auto [alice, bob] = Connect({.timeout = 7,
                               .first_index = 0xF800,
                               .depth = kDepth,
                               .cq = {.depth = kDepth},
                               .memory_bytes = 4 << 20});
  wire().DropOnce(alice, alice.psn(kDepth / 2));
  Batch batch(alice, bob);
  for (std::uint32_t i = 0; i < kDepth; ++i) {
    batch.Add({Opcode::kSend, 14, random().Split(14, i % 16 == 0 ? 14 : 1)});
  }

  batch.Post();

  EXPECT_EQ(alice.qp().send_room() + bob.qp().receive_room(), 0U);
  EXPECT_TRUE(batch.Finish(2ms));
}

TEST_F(NotificationTest, TheFirstRequestInReadyToReceiveEstablishesAConnectionOnceALife) {
  for (const Service service : kServices) {
    Side alice(nic(0), {.service = service});
    Side bob(nic(1), {.service = service});
    for (const Opcode opcode : OperationsOf(service)) {
      SCOPED_TRACE(testing::Message() << service << ", " << opcode);
      alice.ConnectTo(bob.endpoint());
      const QueuePairAttributes attributes = bob.AttributesFor(alice.endpoint());
      Must(bob.qp().Modify(QpState::kInit, attributes));
      Must(bob.qp().Modify(QpState::kReadyToReceive, attributes));
      ASSERT_THAT(nic(1).TakeEvents(), IsEmpty());

      ASSERT_TRUE(Moves(alice, bob, {opcode, 1000}));

      const Event established{EventKind::kQpEstablished, bob.qp().id()};
      ASSERT_EQ(nic(1).TakeEvents(),
                std::vector(service == Service::kDatagram ? 0 : 1, established));
      ASSERT_TRUE(Moves(alice, bob, {opcode, 1000}));
      ASSERT_THAT(nic(1).TakeEvents(), IsEmpty());
      Must(alice.qp().Modify(QpState::kReset));
      Must(bob.qp().Modify(QpState::kReset));
    }
  }
}

}  // namespace
}  // namespace skerry::cosim
