// Unreliable connections: nothing is acknowledged or resent, and a fault costs one message.

#include <algorithm>

#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr SideOptions kUnreliable = {.service = Service::kUnreliable, .receive_sges = 4};

class UnreliableTest : public TwoNicsTest {
 protected:
  static void ExpectCarriesOn(Side& alice, Side& bob) {
    std::ranges::fill(bob.memory(), kPoison);
    for (const Opcode opcode : OperationsOf(Service::kUnreliable)) {
      EXPECT_TRUE(Moves(alice, bob, {opcode, 1500}));
    }
    EXPECT_THAT(bob.TakeCompletions(), IsEmpty());
    EXPECT_THAT(bob.nic().TakeEvents(), IsEmpty());
    EXPECT_EQ(bob.nic().Count("tx_frames"), 0U);
  }
};

TEST_F(UnreliableTest, EveryOperationIsCutAtEveryMtuAndNothingComesBack) {
  for (const Mtu mtu : kMtus) {
    auto [alice, bob] = Connect({.service = Service::kUnreliable,
                                 .mtu = mtu,
                                 .first_psn = Psn{0xFFFFF0},
                                 .receive_sges = 4});
    Batch batch(alice, bob);
    for (const Opcode opcode : OperationsOf(Service::kUnreliable)) {
      for (const std::size_t length :
           {0U, 1U, 224U, Raw(mtu) - 1, Raw(mtu), Raw(mtu) + 1, 3 * Raw(mtu)}) {
        batch.Add({.opcode = opcode,
                   .length = length,
                   .pieces = random().Split(length, random().Between(1, 14)),
                   .receive_pieces = random().Split(length, 4),
                   .is_inline = length <= 224 && random().OneIn(2),
                   .signalled = length > Raw(mtu) || random().OneIn(2),
                   .solicited = random().OneIn(2)});
      }
    }

    ASSERT_TRUE(batch.PostAndFinish());
    EXPECT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
    EXPECT_THAT(wire().From(alice, &Packet::ack_request), IsEmpty());
  }
  EXPECT_EQ(nic(1).Count("tx_frames"), 0U);
}

TEST_F(UnreliableTest, ASendCompletesAsItLeavesAndIsNeverResent) {
  auto [alice, bob] = Connect({.service = Service::kUnreliable, .timeout = 1});
  wire().DropAll(alice);

  const auto id = alice.PostSend(RandomBytes(200 << 10));

  const auto completion = alice.AwaitCompletion();
  ASSERT_THAT(completion, CompletedOk({.id = id}));
  std::ranges::fill(alice.outbox().bytes(), kPoison);
  RunFor(1ms);
  const Packets packets = wire().From(alice);
  ASSERT_THAT(packets, SizeIs(200));
  EXPECT_NE(packets.back().payload, Bytes(1024, kPoison)) << "It was read after its completion.";
  EXPECT_EQ(nic(0).Count("timeouts"), 0U);
}

TEST_F(UnreliableTest, ALostPacketCostsOnlyItsMessageWhoseReceiveServesTheNext) {
  auto [alice, bob] = Connect(kUnreliable);
  Psn next = alice.psn();
  std::uint64_t broken = 0;
  for (const Opcode victim : OperationsOf(Service::kUnreliable)) {
    for (const Opcode heir : {Opcode::kSend, Opcode::kWriteWithImmediate}) {
      for (const int lost : {0, 1, 2}) {
        SCOPED_TRACE(testing::Message() << victim << " loses " << lost << " before a " << heir);
        const auto message = RandomBytes(random().Pick({10, 2000}));
        const auto receive = bob.PostReceive(3000);
        Settle();
        wire().DropOnce(alice, next + lost);
        next = next + 3 + PsnsOf(message.size(), Mtu::k1024);

        alice.Post({.opcode = victim,
                    .local = alice.Stage(RandomBytes(3000)),
                    .remote = bob.remote_buffer()});
        alice.Post({.opcode = heir, .local = alice.Stage(message), .remote = bob.remote_buffer()});

        ASSERT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedOk(), CompletedOk()));
        ASSERT_THAT(bob.TakeCompletions(1),
                    ElementsAre(CompletedOk({.id = receive, .length = message.size()})));
        ASSERT_THAT(bob.memory().first(message.size()), SameBytes(message));
        ASSERT_THAT(bob.memory().subspan(std::max<std::size_t>(message.size(), 1024L * lost)),
                    Untouched());
        ASSERT_EQ(nic(1).Count("rx_broken_messages"), broken += lost == 0 ? 0 : 1);
        std::ranges::fill(bob.memory(), kPoison);
      }
    }
  }
  ExpectCarriesOn(alice, bob);
}

TEST_F(UnreliableTest, TheEndOfOneMessageIsNeverJoinedToTheStartOfAnother) {
  auto [alice, bob] = Connect(kUnreliable);
  bob.PostReceive(10'000);
  Settle();
  wire().DropOnce(alice, alice.psn(2));
  wire().DropOnce(alice, alice.psn(3));

  alice.PostSend(RandomBytes(3000));
  alice.PostSend(RandomBytes(3000));

  ASSERT_THAT(alice.TakeCompletions(2), SizeIs(2));
  EXPECT_THAT(bob.TakeCompletions(), IsEmpty());
  EXPECT_THAT(bob.memory().subspan(2048), Untouched());
}

TEST_F(UnreliableTest, AMessageThatFindsNoReceiveIsDroppedInSilence) {
  auto [alice, bob] = Connect(kUnreliable);
  for (const Opcode opcode : {Opcode::kSend, Opcode::kWriteWithImmediate}) {
    for (const std::size_t length : {0, 10, 3000}) {
      Transfer(alice, bob, {opcode, length}).PostRequest();
    }
  }

  EXPECT_THAT(alice.TakeCompletions(6), testing::Each(CompletedOk()));
  EXPECT_EQ(nic(1).Count("rx_no_receive"), 6U);
  ExpectCarriesOn(alice, bob);
}

TEST_F(UnreliableTest, AWriteThatItsKeyOrItsQueuePairForbidsIsDroppedInSilence) {
  auto [alice, bob] = Connect(kUnreliable);
  auto [carol, dave] = Connect({.service = Service::kUnreliable, .remote_write = false});
  for (const std::size_t length : {10, 3000}) {
    const auto message = RandomBytes(length);
    alice.PostWrite(message, {bob.region().address(), RemoteKey{Raw(bob.region().rkey()) ^ 1}});
    alice.PostWrite(message, bob.remote_buffer(bob.memory().size() - length + 1));
    carol.PostWrite(message, dave.remote_buffer());
  }

  EXPECT_THAT(alice.TakeCompletions(4), testing::Each(CompletedOk()));
  EXPECT_THAT(carol.TakeCompletions(2), testing::Each(CompletedOk()));
  EXPECT_THAT(bob.memory(), Untouched());
  EXPECT_THAT(dave.memory(), Untouched());
  EXPECT_GE(nic(1).Count("rx_key_faults"), 4U);
  EXPECT_TRUE(Moves(carol, dave, {Opcode::kSend, 3000}));
  ExpectCarriesOn(alice, bob);
}

TEST_F(UnreliableTest, AWriteWithImmediateDataAndAWrongKeyFailsOnlyItsReceive) {
  auto [alice, bob] = Connect(kUnreliable);
  for (const std::size_t length : {10, 3000}) {
    Transfer culprit(alice, bob, {Opcode::kWriteWithImmediate, length});
    culprit.remote().key = RemoteKey{0xBAD};

    culprit.Post();

    EXPECT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedOk()));
    EXPECT_THAT(bob.TakeCompletions(1),
                ElementsAre(CompletedWith(kLocalAccessError, culprit.receive_id())));
    EXPECT_THAT(bob.memory(), Untouched());
  }
  ExpectCarriesOn(alice, bob);
}

TEST_F(UnreliableTest, ASendLongerThanItsReceiveFailsOnlyThatReceive) {
  auto [alice, bob] = Connect(kUnreliable);
  for (const auto& [length, room] : std::vector<std::pair<std::size_t, std::size_t>>{
           {1, 0}, {100, 99}, {1025, 1024}, {3000, 100}, {3000, 1500}, {3072, 3071}}) {
    SCOPED_TRACE(testing::Message() << length << " bytes into " << room);
    const auto small = bob.PostReceive(room);
    const auto roomy = bob.PostReceive(100, 8000);
    Settle();
    const auto behind = RandomBytes(100);

    alice.PostSend(RandomBytes(length));
    alice.PostSend(behind);

    ASSERT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedOk(), CompletedOk()));
    ASSERT_THAT(bob.TakeCompletions(2),
                ElementsAre(CompletedWith(kLocalLengthError, small), CompletedOk({.id = roomy})));
    ASSERT_THAT(bob.memory().subspan(room), HoldsOnly(behind, 8000 - room));
    std::ranges::fill(bob.memory(), kPoison);
  }
  ExpectCarriesOn(alice, bob);
}

TEST_F(UnreliableTest, AWrongLocalKeyFailsItsOwnQueuePairInOrder) {
  for (const Service service : {Service::kUnreliable, Service::kDatagram}) {
    SCOPED_TRACE(service);
    auto [alice, bob] = Connect({.service = service});
    const Sge wrong{bob.region().address(), 100, LocalKey{0xBAD}};
    bob.PostReceive(wrong);
    bob.PostReceive(100);
    Settle();

    alice.PostSend(RandomBytes(10));
    alice.Post({.local = wrong, .signalled = false});
    alice.PostSend(RandomBytes(10));

    EXPECT_THAT(alice.TakeCompletions(3),
                ElementsAre(CompletedOk({.id = 1}), CompletedWith(kLocalProtectionError, 2),
                            CompletedWith(kFlushed, 3)));
    EXPECT_THAT(bob.TakeCompletions(2),
                ElementsAre(CompletedWith(kLocalProtectionError, 1), CompletedWith(kFlushed, 2)));
    EXPECT_THAT(wire().From(alice), SizeIs(1));
    EXPECT_THAT(wire().From(bob), IsEmpty());
    EXPECT_EQ(alice.QueryState(), QpState::kError);
    EXPECT_EQ(bob.QueryState(), QpState::kError);
  }
}

TEST_F(UnreliableTest, WheneverTheErrorStateStrikesEveryRequestCompletesOnceAndInOrder) {
  for (int round = 0; round < 16; ++round) {
    const Service service = round % 2 == 0 ? Service::kUnreliable : Service::kDatagram;
    auto [alice, bob] =
        Connect({.service = service, .mtu = round % 2 == 0 ? Mtu::k256 : Mtu::k4096});
    for (int i = 0; i < 40; ++i) {
      bob.PostReceive(4000);
      alice.PostSend(RandomBytes(random().Between(0, 3000)));
    }
    RunFor(Time{random().Between(0, 4000)});

    Must((round % 4 < 2 ? bob : alice).qp().Modify(QpState::kError));
    Must((round % 4 < 2 ? alice : bob).qp().Modify(QpState::kError));

    for (Side* side : {&alice, &bob}) {
      const auto completions = side->TakeCompletions(40);
      ASSERT_THAT(completions, SizeIs(40)) << "round " << round;
      bool flushing = false;
      for (std::size_t i = 0; i < completions.size(); ++i) {
        flushing = flushing || !completions[i].ok();
        ASSERT_THAT(completions[i], CompletedWith(flushing ? kFlushed : kSuccess, i + 1));
      }
    }
  }
}

class UnreliableResponderTest : public ScriptedPeerTest {};

TEST_F(UnreliableResponderTest, WhatBreaksTheProtocolIsDroppedAndAMessageMayBeginAtAnyPsn) {
  auto [alice, peer] = Connect(kUnreliable);
  const RemoteAddress target = alice.remote_buffer(8192);
  Psn psn = peer.psn();
  for (int opcode = 0; opcode < 0x20; ++opcode) {
    SCOPED_TRACE(static_cast<WireOpcode>(opcode));
    const auto receive = alice.PostReceive(3000);
    Settle();
    const auto message = RandomBytes(2000);
    const bool is_only = opcode == kSendOnly || opcode == kSendOnlyImmediate;

    peer.Send({.opcode = static_cast<WireOpcode>(opcode),
               .psn = psn,
               .ack_request = true,
               .address = target.address,
               .rkey = Raw(target.key),
               .length = 8,
               .payload = RandomBytes(is_only ? 1028 : opcode % 2 * 4L)});
    psn = psn + random().Between(0, 0xFF'FFFF);
    Packets send = Requests({Opcode::kSend, message, psn});
    send.back().ack_request = true;
    peer.SendAll(send);
    psn = psn + 2;

    ASSERT_THAT(alice.TakeCompletions(1),
                ElementsAre(CompletedOk({.id = receive, .length = 2000})));
    ASSERT_THAT(alice.memory(), HoldsOnly(message));
  }
  EXPECT_THAT(peer.Take(), IsEmpty());
  EXPECT_THAT(nic().TakeEvents(), IsEmpty());
}

}  // namespace
}  // namespace skerry::cosim
