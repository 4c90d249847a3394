// What status gives when all is well, and that reading it harms nothing.
#include <unistd.h>

#include "tests/status/fixture.h"
#include "tests/support/matchers.h"

namespace skerry::cosim {
namespace {

TEST_F(StatusTest, IdleQueuePairsShowTheirContexts) {
  auto [alice, bob] = Connect({.first_psn = Psn{0xFF'FFFE}, .first_index = 0xFFFF},
                              {.first_psn = Psn{77}, .cq = {.depth = 8}});
  for (int receive = 0; receive < 3; ++receive) {
    bob.PostReceive(3000);
  }
  alice.PostSend(RandomBytes(3000));
  Settle();

  const Status status = Both();
  EXPECT_THAT(status.Lines(), testing::IsEmpty());
  const QpStatus sender = QpOf(status, alice);
  EXPECT_FALSE(sender.busy);
  EXPECT_EQ(sender.state, QpState::kReadyToSend);
  EXPECT_EQ(sender.process_id, getpid());
  EXPECT_EQ(sender.peer_ip, nic(1).device().ip());
  EXPECT_EQ(sender.oldest_psn, Psn{1});
  EXPECT_EQ(sender.next_psn, Psn{1});
  EXPECT_EQ(sender.expected_psn, Psn{77});
  const QpStatus receiver = QpOf(status, bob);
  EXPECT_EQ(receiver.expected_psn, Psn{1});
  EXPECT_EQ(receiver.receives, 2);
  EXPECT_EQ(receiver.receive_cq.unpolled, 1);
  EXPECT_EQ(receiver.receive_cq.entries, 8);
}

TEST_F(StatusTest, EveryQueuePairIsListedOnceWithTheReceivesOfItsOwnOrSharedQueue) {
  SharedReceiveQueue shared = Must(SharedReceiveQueue::Create(nic(0).domain(), {}));
  std::vector<Side> sides;
  for (std::uint32_t index = 0; index < 35; ++index) {
    Side& side = sides.emplace_back(
        nic(0), SideOptions{.shared_receives = index % 2 == 0 ? nullptr : &shared,
                            .depth = 4,
                            .cq = {.depth = 4},
                            .memory_bytes = 4096});
    Must(side.qp().Modify(QpState::kInit));
    side.PostReceive(8);
  }
  Settle();

  const Status status = Only(sides.front());
  ASSERT_EQ(status.devices().front().qps.size(), sides.size());
  for (std::size_t index = 0; index < sides.size(); ++index) {
    EXPECT_EQ(QpOf(status, sides[index]).receives, index % 2 == 0 ? 1 : 17);
  }
}

TEST_F(StatusTest, SoundTrafficIsBusyBlamelessAndUndisturbed) {
  platform().link.gbps = 25;
  constexpr int kMessages = 200;
  auto [alice, bob] = Connect({.mtu = Mtu::k256, .timeout = 10});
  Pair idle = Connect({.first_psn = Psn{5}});
  const Bytes message = RandomBytes(6000);
  for (Side* side : {&alice, &bob}) {
    const Sge source = side->Stage(message);
    for (int request = 0; request < kMessages; ++request) {
      side->Post({.opcode = Opcode::kWrite,
                  .local = source,
                  .remote = (side == &alice ? bob : alice).remote_buffer()});
    }
  }

  for (int look = 0; look < 2; ++look) {
    const Status status = Both();
    EXPECT_THAT(status, BlamesNothing());
    EXPECT_TRUE(QpOf(status, alice).busy);
    EXPECT_THAT(status.Lines(),
                testing::Contains(testing::ContainsRegex(
                    "waits for the ACK of PSN [0-9]+; later requests have not left")));
    EXPECT_EQ(QpOf(status, idle.bob).oldest_psn, Psn{5});
    EXPECT_EQ(QpOf(status, idle.bob).expected_psn, Psn{5});
  }

  for (Side* side : {&alice, &bob}) {
    EXPECT_THAT(side->TakeCompletions(kMessages),
                testing::AllOf(testing::SizeIs(kMessages), testing::Each(CompletedOk())));
    EXPECT_THAT(side->memory(), HoldsOnly(message));
    EXPECT_EQ(side->nic().Count("tx_resent"), 0);
  }
}

TEST_F(StatusTest, InspectingWithoutPauseLosesNoPacketOfABurst) {
  constexpr int kMessages = 250;
  auto [alice, bob] = Connect();
  Pair other = Connect({.first_psn = Psn{5}});
  const Sge source = alice.Stage(RandomBytes(8));
  const std::vector<SendRequest> burst(kMessages, {.local = source});
  for (int receive = 0; receive < kMessages; ++receive) {
    bob.PostReceive(8);
  }
  for (Side* side : {&other.alice, &other.bob}) {
    side->nic().bus().Run(abi::Command::kInspectQp,
                          side->nic().bus().qp_config(side->qp().number()).words);
  }

  ASSERT_TRUE(alice.qp().PostSend(burst).ok());
  for (int turn = 0; turn < 200; ++turn) {
    for (int index = 0; index < 2; ++index) {
      nic(index).bus().WriteRegister(abi::kRegCommand,
                                     static_cast<std::uint32_t>(abi::Command::kInspectQp));
    }
    RunFor(Time{random().Between(30, 70)});
  }

  for (Side* side : {&alice, &bob}) {
    EXPECT_THAT(side->TakeCompletions(kMessages),
                testing::AllOf(testing::SizeIs(kMessages), testing::Each(CompletedOk())));
  }
  EXPECT_EQ(nic(0).Count("tx_requests"), kMessages);
}

TEST_F(StatusTest, AResponderSaysWhatItOwesAndNothingOnceALostResponseIsMadeUpFor) {
  auto [alice, bob] = Connect();
  wire().DropOnce(bob, alice.psn(100));
  for (int request = 0; request < 3; ++request) {
    alice.PostRead(200'000, bob.remote_buffer());
  }
  RunFor(5us);
  EXPECT_THAT(Only(bob).Lines(), testing::ElementsAre(testing::HasSubstr("to answer 3 READs")));

  EXPECT_THAT(alice.TakeCompletions(3), testing::SizeIs(3));
  EXPECT_THAT(Both().Lines(), testing::IsEmpty());
}

TEST_F(StatusTest, AMacThatHoldsFramesUpIsNamedAndHoldsNoInspectionUp) {
  platform().link.gbps = 0.1;
  auto [alice, bob] = Connect({.mtu = Mtu::k4096, .timeout = 0});
  alice.PostWrite(RandomBytes(3 * 4096), bob.remote_buffer());
  RunFor(10us);

  EXPECT_THAT(Only(alice), Blames(Cause::kMacBlocked, "skerry0's MAC is holding up a frame"));
  EXPECT_THAT(alice.AwaitCompletion(5ms), CompletedOk());
}

TEST_F(StatusTest, AHostThatHoldsTheEngineUpIsNamedAndDoesNotFailTheDevice) {
  platform().pcie.write_latency = 150us;
  platform().pcie.max_writes = 256;
  auto [alice, bob] = Connect({.timeout = 0, .depth = 512});
  const Bytes message = RandomBytes(8);
  for (int request = 0; request < 500; ++request) {
    alice.Post({.opcode = Opcode::kWrite, .inline_data = message, .remote = bob.remote_buffer()});
  }
  RunFor(20us);

  EXPECT_THAT(Only(bob), Blames(Cause::kSlowHost, "the engine waits for the host's memory"));
  EXPECT_THAT(alice.TakeCompletions(500, 5ms), testing::SizeIs(500));
  EXPECT_THAT(Both().Lines(), testing::IsEmpty());
}

}  // namespace
}  // namespace skerry::cosim
