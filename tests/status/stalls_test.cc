// Each test provokes one stall. Blames also fails if any other cause is named.
#include "sim/open.h"
#include "tests/status/fixture.h"

namespace skerry::cosim {
namespace {

constexpr SideOptions kFrom4100{.first_psn = Psn{4100}};

TEST_F(StatusTest, NoReceive) {
  auto [alice, bob] = Connect(kFrom4100);
  alice.PostSend(RandomBytes(3000));
  RunFor(150us);

  // It is refused, held and resent all the while, and every moment of that gives the same answer.
  for (int look = 0; look < 4; ++look) {
    EXPECT_THAT(Only(alice), Blames(Cause::kNoReceive,
                                    "QP 16384 waits for QP 16384 at 127.77.0.2 to post a receive "
                                    "for PSN 4100, refused at least 7 times"));
  }
  EXPECT_THAT(Only(bob), Blames(Cause::kNoReceive, "refused the last message, and has no receive"));
  EXPECT_THAT(Both(), Blames(Cause::kNoReceive, "waits for skerry1's QP 16384 to post a receive"));

  bob.PostReceive(3000);
  ASSERT_TRUE(alice.AwaitCompletion());
  EXPECT_THAT(Both().Lines(), testing::IsEmpty());
}

TEST_F(StatusTest, NoReceiveUntilTheRetriesRunOutOrForADatagram) {
  {
    auto [alice, bob] = Connect({.first_psn = Psn{4100}, .rnr_retry = 2});
    alice.PostSend(RandomBytes(10));
    RunFor(100us);
    EXPECT_THAT(Only(alice), Blames(Cause::kNoReceive, "for PSN 4100, and refused it 3 times"));
  }
  auto [alice, bob] = Connect({.service = Service::kDatagram});
  alice.PostSend(RandomBytes(10));
  Settle();
  EXPECT_THAT(Both(), Blames(Cause::kNoReceive, "dropped the last message"));
}

TEST_F(StatusTest, WrongPsn) {
  for (const std::uint32_t expected : {17U, 9000U}) {
    auto [bob, alice] = Misconnect([expected](Endpoint& told) { told.psn = Psn{expected}; });
    alice.PostWrite(RandomBytes(10), bob.remote_buffer());
    const std::string expects = " expects PSN " + std::to_string(expected);

    RunFor(kTwoResends);
    EXPECT_THAT(Only(alice), Blames(Cause::kWrongPsn, "answers that it" + expects));
    EXPECT_THAT(Both(), Blames(Cause::kWrongPsn,
                               "skerry0's QP " + std::to_string(Raw(bob.qp().number())) + expects));
    // Later PSNs alone may be what is left after a loss.
    EXPECT_EQ(CausesOf(Only(bob)).size(), expected > 4100 ? 1 : 0) << Only(bob);
    RunFor(kAllResends);
    EXPECT_THAT(Both(), Blames(Cause::kWrongPsn, "gave up on the ACK of PSN 4100, resent 7 times"));
  }
}

TEST_F(StatusTest, WrongQpNumber) {
  auto [alice, bob] = Misconnect([](Endpoint& told) { told.qpn = QpNumber{17}; });
  alice.PostWrite(RandomBytes(10), bob.remote_buffer());
  RunFor(kTwoResends);

  EXPECT_THAT(Both(), Blames(Cause::kWrongQpNumber,
                             "waits for the ACK of PSN 4100, resent 2 times;"
                             " skerry1 has no QP 17; skerry1 dropped "));
  EXPECT_THAT(Only(alice), Blames(Cause::kNoAnswer, "QP 17 at 127.77.0.2 is out of view"));
  EXPECT_THAT(Only(bob).Lines(),
              testing::ElementsAre("skerry1: the last packet that reached no QP was for QP 17: "
                                   "there was no such QP"));
  RunFor(kAllResends);
  EXPECT_THAT(Both(), Blames(Cause::kWrongQpNumber,
                             "skerry1 dropped 8 frames for an unknown QP; "
                             "its QP 16384 is connected to this one"));
}

TEST_F(StatusTest, WrongQpNumberOnTheWayBack) {
  auto [bob, alice] = Misconnect([](Endpoint& told) { told.qpn = QpNumber{17}; });
  alice.PostWrite(RandomBytes(10), bob.remote_buffer());
  RunFor(kTwoResends);

  EXPECT_THAT(Both(), Blames(Cause::kWrongQpNumber, "is connected to QP 17, not to this one"));
}

TEST_F(StatusTest, DeadLink) {
  auto [alice, bob] = Connect(kFrom4100);
  Must(fabric().SetFaults({.loss = 1}));
  alice.PostWrite(RandomBytes(10), bob.remote_buffer());
  RunFor(kTwoResends);

  EXPECT_THAT(Both(), Blames(Cause::kNotDelivered,
                             "it has not reached skerry1's QP 16384; "
                             "skerry1 has never received a frame"));
  EXPECT_THAT(Only(alice), Blames(Cause::kNoAnswer, "a dead link"));
  RunFor(kAllResends);
  EXPECT_THAT(Both(), Blames(Cause::kNotDelivered, "has failed"));
}

TEST_F(StatusTest, OnePacketThatNeverGetsThrough) {
  auto [alice, bob] = Connect({.first_psn = Psn{4100}, .timeout = 0});
  wire().Afflict(alice, WithPsn(Psn{4101}), {.lost = true}, Wire::kAlways);
  alice.PostWrite(RandomBytes(3000), bob.remote_buffer());
  Settle();

  EXPECT_THAT(Both(), Blames(Cause::kNotDelivered, "though later packets have"));
  EXPECT_THAT(
      Only(bob).Lines(),
      testing::ElementsAre(testing::EndsWith("it waits for the rest of a message, from PSN 4101")));
}

TEST_F(StatusTest, DeadLinkOnTheWayBack) {
  auto [alice, bob] = Connect(kFrom4100);
  wire().DropAll(bob);
  alice.PostWrite(RandomBytes(10), bob.remote_buffer());
  RunFor(kTwoResends);

  EXPECT_THAT(Both(), Blames(Cause::kAckMissing, "has taken it, but its answer has not arrived"));
}

TEST_F(StatusTest, WrongRemoteKey) {
  auto [alice, bob] = Connect(kFrom4100);
  alice.PostWrite(RandomBytes(10), {bob.remote_buffer().address, RemoteKey{0xBAD}});
  Settle();

  EXPECT_THAT(Only(alice),
              Blames(Cause::kRemoteKey, "refused PSN 4100, whose remote key is wrong"));
  EXPECT_THAT(Only(bob), Blames(Cause::kRemoteKey, "its peer sent a remote key that is wrong"));
  EXPECT_THAT(bob.nic().TakeEvents(),
              testing::ElementsAre(Event{EventKind::kQpAccessError, bob.qp().id()}));

  // The cause outlasts a move to the state that it is in, and not a reset.
  Must(bob.qp().Modify(QpState::kError));
  EXPECT_THAT(Only(bob), Blames(Cause::kRemoteKey, "has failed"));
  for (const QpState state : {QpState::kReset, QpState::kInit, QpState::kError}) {
    Must(bob.qp().Modify(state));
    EXPECT_THAT(Only(bob).Lines(), testing::IsEmpty()) << state;
  }
}

TEST_F(StatusTest, WrongLocalKey) {
  auto [alice, bob] = Connect();
  Sge source = alice.Stage(RandomBytes(10));
  source.key = LocalKey{0xBAD};
  alice.Post({.opcode = Opcode::kWrite, .local = source, .remote = bob.remote_buffer()});
  Settle();

  EXPECT_THAT(Both(), Blames(Cause::kLocalKey, "a request's local key is wrong"));
}

TEST_F(StatusTest, FullCompletionQueue) {
  auto [alice, bob] = Connect({.cq = {.depth = 4}}, {});
  for (int request = 0; request < 4; ++request) {
    alice.PostWrite(RandomBytes(10), bob.remote_buffer());
  }
  Settle();
  EXPECT_THAT(Both(), Blames(Cause::kCqFull, "is full with 4 unpolled completions"));

  alice.PostWrite(RandomBytes(10), bob.remote_buffer());
  Settle();
  EXPECT_THAT(Both(), Blames(Cause::kCqOverrun,
                             "has failed: a completion was lost; its completion "
                             "queue 0 overran, full with 4 unpolled"));
}

TEST_F(StatusTest, MismatchedMtu) {
  {
    auto [alice, bob] = Connect({.mtu = Mtu::k4096}, {.mtu = Mtu::k1024});
    alice.PostWrite(RandomBytes(10000), bob.remote_buffer());
    Settle();
    EXPECT_THAT(Both(), Blames(Cause::kMtuMismatch,
                               "as invalid; the MTUs differ: the sender has "
                               "4096, and the receiver 1024"));
    EXPECT_THAT(Only(bob), Blames(Cause::kMtuMismatch, "not cut for the receiver's MTU of 1024"));
    EXPECT_THAT(Only(alice), Blames(Cause::kInvalidRequest, "whether its MTU is not 4096"));
  }
  auto [alice, bob] = Connect({.mtu = Mtu::k4096}, {.mtu = Mtu::k1024});
  alice.PostRead(10000, bob.remote_buffer());
  Settle();
  EXPECT_THAT(Both(), Blames(Cause::kMtuMismatch, "the sender has 1024, and the receiver 4096"));
}

TEST_F(StatusTest, OtherInvalidRequestsAreNotBlamedOnMtusThatDiffer) {
  {
    auto [alice, bob] = Connect({.mtu = Mtu::k4096}, {.remote_write = false});
    alice.PostWrite(RandomBytes(10), bob.remote_buffer());
    Settle();
    EXPECT_THAT(Both(), Blames(Cause::kNotAllowed, "does not allow the operation"));
  }
  {
    auto [alice, bob] = Connect({.mtu = Mtu::k4096}, {});
    bob.PostReceive(5);
    alice.PostSend(RandomBytes(10));
    Settle();
    EXPECT_THAT(Both(), Blames(Cause::kReceiveTooShort, "longer than the receive"));
  }
  auto [alice, bob] = Connect({}, {.max_reads_in = 1});
  alice.PostRead(50000, bob.remote_buffer());
  alice.PostRead(50000, bob.remote_buffer());
  Settle();
  EXPECT_THAT(Both(), Blames(Cause::kTooManyReads, "allows only 1 outstanding"));
}

TEST_F(StatusTest, WrongAddress) {
  const auto expect = [this](const auto& mislead, const std::string& words) {
    auto [alice, bob] = Misconnect(mislead);
    alice.PostWrite(RandomBytes(10), bob.remote_buffer());
    RunFor(kTwoResends);
    EXPECT_THAT(Both(), Blames(Cause::kWrongAddress, words));
  };
  expect(
      [](Endpoint& told) {
        told.mac = MacAddress({2, 0, 0, 0, 0, 9});
      },
      "sends to MAC 02:00:00:00:00:09, but skerry1 has");
  expect(
      [](Endpoint& told) {
        told.ip = IpAddress({127, 77, 0, 9});
      },
      "sends to 127.77.0.9, which is no address of skerry1");
}

TEST_F(StatusTest, APeerThatIsNotReadyHasFailedOrIsOfAnotherKind) {
  Side alice(nic(0), {.timeout = 0});
  Side bob(nic(1), {});
  alice.ConnectTo(bob.endpoint());
  alice.PostWrite(RandomBytes(10), bob.remote_buffer());
  Settle();
  EXPECT_THAT(Both(), Blames(Cause::kPeerNotReady,
                             "with no time-out; skerry1's QP 16384 is in the "
                             "state reset; skerry1 dropped 1 frame"));

  Must(bob.qp().Connect(alice.endpoint(), {.pkey = 0x8001}));
  EXPECT_THAT(Both(), Blames(Cause::kWrongPartition, "key 0x8001, and this one 0xffff"));

  Must(bob.qp().Modify(QpState::kError));
  EXPECT_THAT(Both(), Blames(Cause::kPeerFailed, "is in the error state"));
}

TEST_F(StatusTest, AFenceTheReadLimitAndDraining) {
  const auto behind_a_lost_read = [this](bool fence) {
    auto [alice, bob] = Connect({.timeout = 0, .max_reads_out = 1});
    wire().DropAll(bob);
    alice.PostRead(10, bob.remote_buffer());
    alice.Post({.opcode = fence ? Opcode::kWrite : Opcode::kRead,
                .local = alice.region().Slice(0, 10),
                .remote = bob.remote_buffer(),
                .fence = fence});
    RunFor(20us);
    return Both();
  };
  EXPECT_THAT(behind_a_lost_read(true), Blames(Cause::kFence, "a fenced request"));
  EXPECT_THAT(behind_a_lost_read(false), Blames(Cause::kReadLimit, "at its limit of 1"));

  auto [alice, bob] = Connect();
  Must(alice.qp().Modify(QpState::kDraining));
  alice.PostWrite(RandomBytes(10), bob.remote_buffer());
  Settle();
  EXPECT_THAT(Both(), Blames(Cause::kDraining, "is draining"));
}

TEST(NeighbourStatusTest, UnansweredArp) {
  const auto fabric = Must(sim::Fabric::Create({.nics = 2}));
  Device asker = Must(sim::OpenDevice(*fabric, 0));
  Device other = Must(sim::OpenDevice(*fabric, 1));
  const auto status = [&] { return Must(Status::Of({asker, other})); };

  EXPECT_FALSE(asker.Resolve(other.ip(), {}, 10us));
  EXPECT_THAT(status(), BlamesNothing());
  EXPECT_FALSE(asker.Resolve(other.ip(), {}, 500us));
  EXPECT_THAT(status(),
              Blames(Cause::kSilentNeighbour, "nobody answers ARP for 127.77.0.2, asked"));

  Must(other.AnswerNeighbours(10us));
  Must(asker.Resolve(other.ip()));
  EXPECT_THAT(status().Lines(), testing::IsEmpty());

  EXPECT_FALSE(asker.Resolve(IpAddress({127, 77, 0, 9})));
  EXPECT_THAT(status(), Blames(Cause::kSilentNeighbour, "nobody answered ARP for 127.77.0.9"));
}

}  // namespace
}  // namespace skerry::cosim
