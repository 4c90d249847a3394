// What a NIC asks of a scripted peer, and what it makes of the answers.

#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"
#include "tests/support/transfer.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr RemoteAddress kRemote = ScriptedPeer::kBuffer;

class RequesterTest : public ScriptedPeerTest {
 protected:
  // Their ids count from 1, and each takes one PSN.
  void SendSmallWrites(Side& alice, ScriptedPeer& peer, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      alice.PostWrite(RandomBytes(8), kRemote);
    }
    ASSERT_THAT(peer.Await(count), SizeIs(count));
  }
};

TEST_F(RequesterTest, FramesCarryTheConnectionsPath) {
  auto [alice, peer] = Connect({.traffic_class = 0x6A, .hop_limit = 17});
  alice.PostWrite(RandomBytes(1500), kRemote);
  peer.Send({.opcode = kWriteOnly, .psn = peer.psn(), .ack_request = true});

  const Packets packets = peer.Await(3);

  ASSERT_THAT(packets, SizeIs(3));
  for (const Packet& packet : packets) {
    EXPECT_EQ(packet.route.source_mac, fabric().identity(0).mac.bytes());
    EXPECT_EQ(packet.route.source_ip, fabric().identity(0).ip);
    EXPECT_EQ(packet.route.destination_mac, alice.peer().mac.bytes());
    EXPECT_EQ(packet.route.destination_ip, alice.peer().ip);
    EXPECT_EQ(packet.route.traffic_class, 0x6A);
    EXPECT_EQ(packet.route.hop_limit, 17);
    EXPECT_EQ(packet.route.source_port, packets[0].route.source_port);
    EXPECT_EQ(packet.pkey, 0xFFFF);
  }
}

TEST_F(RequesterTest, TheIpChecksumTakesItsSecondCarry) {
  // The ones' complement sum of the header that the NIC sends to 223.255.x.y.
  const auto sum_towards = [&](std::uint16_t host) -> std::uint32_t {
    Endpoint remote = NewPeer();
    remote.ip = std::array<std::uint8_t, 4>{223, 255, static_cast<std::uint8_t>(host >> 8),
                                            static_cast<std::uint8_t>(host)};
    auto [alice, peer] = Connect({.traffic_class = 0xFC, .hop_limit = 255}, remote);
    alice.Post({});
    const Bytes frame = Encode(peer.Await(1, 20us).at(0));
    return std::to_integer<std::uint32_t>(~frame[kIpOffset + 10]) << 8 |
           std::to_integer<std::uint32_t>(~frame[kIpOffset + 11]);
  };

  // A sum of 1 comes only from a second carry. An adder may take the bytes in either order.
  for (const std::uint32_t sum : {0x0001, 0x0100}) {
    const std::uint32_t first = sum_towards(0);
    const std::uint32_t second = sum_towards(0);
    const std::uint32_t next = (0xFFFF + 2 * second - first) % 0xFFFF;  // The IP id moves on.

    EXPECT_EQ(sum_towards((0xFFFF + sum - next) % 0xFFFF), sum);
  }
}

TEST_F(RequesterTest, AsksForAnAckOnLastPacketsAndAtLeastEverySixteen) {
  auto [alice, peer] = Connect({.mtu = Mtu::k256});
  alice.PostWrite(RandomBytes(std::size_t{100} * 256), kRemote);
  alice.PostSend(RandomBytes(std::size_t{37} * 256));

  const Packets packets = peer.Await(137);

  ASSERT_THAT(packets, SizeIs(137));
  EXPECT_TRUE(packets[99].ack_request);
  EXPECT_TRUE(packets[136].ack_request);
  int since_last = 0;
  for (const Packet& packet : packets) {
    since_last = packet.ack_request ? 0 : since_last + 1;
    ASSERT_LT(since_last, 16) << packet;
  }
}

TEST_F(RequesterTest, TakesAcksWithAnyCreditCountAndEitherMigrationBit) {
  auto [alice, peer] = Connect();
  for (std::uint8_t round = 0; round < 64; ++round) {
    const auto id = alice.PostSend(RandomBytes(8));
    ASSERT_THAT(peer.Await(1), ElementsAre(PacketAt(kSendOnly, alice.psn(round))));

    peer.Send({.opcode = kAcknowledge,
               .psn = alice.psn(round),
               .migration_request = round >= 32,
               .syndrome = static_cast<std::uint8_t>(round % 32),
               .msn = round + 1U});

    ASSERT_THAT(alice.AwaitCompletion(), CompletedOk({.id = id}));
  }
}

TEST_F(RequesterTest, OneAckCompletesEveryMessageThatEndsAtOrBeforeIt) {
  auto [alice, peer] = Connect();
  SendSmallWrites(alice, peer, 100);
  const auto longer = alice.PostSend(RandomBytes(3000));
  ASSERT_THAT(peer.Await(3), SizeIs(3));
  EXPECT_THAT(alice.TakeCompletions(), IsEmpty());

  peer.Acknowledge(alice.psn(101));

  const auto completions = alice.TakeCompletions(100);
  ASSERT_THAT(completions, SizeIs(100));
  for (std::size_t i = 0; i < completions.size(); ++i) {
    ASSERT_THAT(completions[i], CompletedOk({.id = i + 1}));
  }
  peer.Acknowledge(alice.psn(102));
  EXPECT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedOk({.id = longer})));
}

TEST_F(RequesterTest, IgnoresResponsesToWhatItNeverSentOrHasFinished) {
  auto [alice, peer] = Connect({.timeout = 0});
  const auto haunt = [](Side& side, ScriptedPeer& ghost, int first_unsent) {
    for (const int steps : {-1, -1000, first_unsent, first_unsent + 1, 0x7F'FFFF, 0x80'0000}) {
      for (const std::uint8_t syndrome : {kAckWithoutCredits, kRnrNak, kAccessNak}) {
        ghost.Acknowledge(side.psn(steps), syndrome);
      }
      ghost.Send({.opcode = kReadOnly, .psn = side.psn(steps), .payload = Bytes(8)});
    }
    ghost.Acknowledge(side.psn(-1), kSequenceNak);
    ghost.Acknowledge(side.psn(first_unsent + 1), kSequenceNak);
    EXPECT_THAT(side.TakeCompletions(), IsEmpty());
    EXPECT_THAT(ghost.Take(), IsEmpty());
  };

  haunt(alice, peer, 0);
  SendSmallWrites(alice, peer, 2);
  haunt(alice, peer, 2);
  peer.Acknowledge(alice.psn(1));

  EXPECT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedOk(), CompletedOk()));
  EXPECT_THAT(alice.memory(), Untouched());
  EXPECT_GT(nic().Count("rx_stale_responses"), 0U);
}

TEST_F(RequesterTest, ANakThatAsksForARetryAcknowledgesThePacketsBeforeIt) {
  for (const std::uint8_t syndrome : {kSequenceNak, std::uint8_t{kRnrNak + 1}}) {
    auto [alice, peer] = Connect();
    SendSmallWrites(alice, peer, 4);

    peer.Acknowledge(alice.psn(2), syndrome);

    EXPECT_THAT(peer.Await(2, 30us), ElementsAre(PacketAt(kWriteOnly, alice.psn(2)),
                                                 PacketAt(kWriteOnly, alice.psn(3))));
    EXPECT_THAT(alice.TakeCompletions(2),
                ElementsAre(CompletedOk({.id = 1}), CompletedOk({.id = 2})));
  }
}

TEST_F(RequesterTest, AFatalNakCompletesEarlierRequestsFailsItsOwnAndFlushesLaterOnes) {
  for (const auto& [syndrome, status] : {std::pair{kInvalidRequestNak, kRemoteInvalidRequest},
                                         std::pair{kAccessNak, kRemoteAccessError},
                                         std::pair{kOperationalNak, kRemoteOperationError}}) {
    for (const int at : {2, 3, 4}) {
      auto [alice, peer] = Connect();
      SendSmallWrites(alice, peer, 2);
      alice.Post({.local = alice.Stage(RandomBytes(3000)), .signalled = false});
      alice.Post({.signalled = false});
      ASSERT_THAT(peer.Await(4), SizeIs(4));

      peer.Acknowledge(alice.psn(at), syndrome);

      EXPECT_THAT(alice.TakeCompletions(4),
                  ElementsAre(CompletedOk({.id = 1}), CompletedOk({.id = 2}),
                              CompletedWith(status, 3), CompletedWith(kFlushed, 4)));
      EXPECT_EQ(alice.QueryState(), QpState::kError);
      EXPECT_THAT(peer.Await(1, 300us), IsEmpty());
    }
  }
  EXPECT_EQ(nic().Count("rx_error_naks"), 9U);
  EXPECT_THAT(nic().TakeEvents(), IsEmpty());
}

TEST_F(RequesterTest, AReservedSyndromeCompletesNothingSuccessfully) {
  for (const std::uint8_t syndrome : {0x40, 0x5F, 0x64, 0x65, 0x7F}) {
    auto [alice, peer] = Connect();
    SendSmallWrites(alice, peer, 1);

    peer.Acknowledge(alice.psn(), syndrome);

    EXPECT_THAT(alice.TakeCompletions(), testing::Not(testing::Contains(CompletedOk())))
        << "syndrome " << int{syndrome};
  }
}

TEST_F(RequesterTest, AResponsePastAnUnansweredReadIsAnImpliedNak) {
  const auto data = RandomBytes(2000);
  for (const int skipping : {0, 1, 2}) {
    SCOPED_TRACE(skipping);
    auto [alice, peer] = Connect({.timeout = 0});
    SendSmallWrites(alice, peer, 1);
    alice.PostRead(data.size(), kRemote);
    alice.PostRead(0, kRemote);
    alice.PostWrite(RandomBytes(8), kRemote);
    const Packets requests = peer.Await(3);
    const Packets responses = ReadResponses(data, alice.psn(1), Mtu::k1024);
    const Packet empty_response = {.opcode = kReadOnly, .psn = alice.psn(3)};
    const Packet ack = {.opcode = kAcknowledge, .psn = alice.psn(4)};

    peer.Send(Packets{responses[1], empty_response, ack}[skipping]);

    EXPECT_THAT(peer.Take(), SamePackets(requests));
    EXPECT_THAT(alice.TakeCompletions(), ElementsAre(CompletedOk({.id = 1})));
    EXPECT_THAT(alice.memory(), Untouched());
    peer.SendAll(Packets{responses[0], responses[1], empty_response, ack});
    EXPECT_THAT(alice.TakeCompletions(3), ElementsAre(CompletedOk(), CompletedOk(), CompletedOk()));
    EXPECT_THAT(alice.memory(), HoldsOnly(data));
  }
  EXPECT_EQ(nic().Count("rx_implied_naks"), 3U);
}

TEST_F(RequesterTest, AnAckIsNoAnswerToARead) {
  for (const std::size_t length : {0, 8}) {
    auto [alice, peer] = Connect();
    alice.PostRead(length, kRemote);
    const Packets request = peer.Await(1);

    peer.Acknowledge(alice.psn());

    EXPECT_THAT(alice.TakeCompletions(), IsEmpty());
    EXPECT_THAT(peer.Await(1), SamePackets(request));
  }
}

TEST_F(RequesterTest, AReadResponseAcknowledgesTheRequestsBeforeIt) {
  auto [alice, peer] = Connect();
  SendSmallWrites(alice, peer, 2);
  alice.PostRead(2000, kRemote);
  ASSERT_THAT(peer.Await(1), SizeIs(1));

  peer.Send(ReadResponses(RandomBytes(2000), alice.psn(2), Mtu::k1024).front());

  EXPECT_THAT(alice.TakeCompletions(2),
              ElementsAre(CompletedOk({.id = 1}), CompletedOk({.id = 2})));
}

TEST_F(RequesterTest, AfterARewindAnAckUpToTheHighestPsnEverSentIsValid) {
  for (const std::uint8_t syndrome : {kSequenceNak, std::uint8_t{kRnrNak + 2}}) {
    for (const Time gap : {0ns, 900ns, 2500ns}) {
      auto [alice, peer] = Connect({.timeout = 0});
      alice.PostSend(RandomBytes(std::size_t{100} * 1024));
      alice.PostSend(RandomBytes(8));
      ASSERT_THAT(peer.Await(101), SizeIs(101));

      peer.Acknowledge(alice.psn(0), syndrome);
      RunFor(gap);
      peer.Acknowledge(alice.psn(100));

      EXPECT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedOk(), CompletedOk()));
      RunFor(50us);
      peer.Take();
      alice.PostSend(RandomBytes(8));
      EXPECT_THAT(peer.Take(), ElementsAre(PacketAt(kSendOnly, alice.psn(101))));
    }
  }
}

TEST_F(RequesterTest, AResponseOfTheWrongKindOrLengthIsABadResponse) {
  struct Case {
    std::size_t asked;
    std::vector<std::pair<WireOpcode, std::size_t>> responses;
  };
  const std::vector<Case> cases = {
      {100, {{kReadOnly, 99}}},
      {100, {{kReadOnly, 101}}},
      {100, {{kReadOnly, 0}}},
      {0, {{kReadOnly, 4}}},
      {100, {{kReadFirst, 1024}}},
      {100, {{kAtomicAcknowledge, 0}}},
      {8, {{kAtomicAcknowledge, 0}}},
      {1024, {{kReadFirst, 1024}}},
      {2000, {{kReadOnly, 1024}}},
      {2000, {{kReadOnly, 2000}}},
      {2000, {{kReadFirst, 1020}}},
      {2000, {{kReadFirst, 1024}, {kReadLast, 1024}}},
      {2000, {{kReadFirst, 1024}, {kReadMiddle, 976}}},
      {3000, {{kReadFirst, 1024}, {kReadLast, 1024}}},
      {3000, {{kReadFirst, 1024}, {kReadMiddle, 512}}},
  };
  for (const Case& bad : cases) {
    SCOPED_TRACE(testing::Message() << "case " << &bad - cases.data());
    auto [alice, peer] = Connect({.timeout = 0});
    alice.PostRead(bad.asked, kRemote);
    ASSERT_THAT(peer.Await(1), SizeIs(1));

    Psn psn = alice.psn(-1);
    for (const auto& [opcode, length] : bad.responses) {
      peer.Send({.opcode = opcode, .psn = psn = psn + 1, .payload = RandomBytes(length)});
    }

    EXPECT_THAT(alice.TakeCompletions(), ElementsAre(CompletedWith(kBadResponse)));
    EXPECT_THAT(alice.memory().subspan(bad.asked), Untouched());
  }
}

TEST_F(RequesterTest, AReadResponseToAWriteIsABadResponseAndLandsNowhere) {
  auto [alice, peer] = Connect({.timeout = 0});
  alice.Post({.opcode = Opcode::kWrite, .local = alice.region().Slice(0, 8), .remote = kRemote});
  ASSERT_THAT(peer.Await(1), SizeIs(1));

  peer.Send({.opcode = kReadOnly, .psn = alice.psn(), .payload = RandomBytes(8)});

  EXPECT_THAT(alice.TakeCompletions(), ElementsAre(CompletedWith(kBadResponse)));
  EXPECT_THAT(alice.memory(), Untouched());
}

TEST_F(RequesterTest, KeepsExactlyItsLimitOfReadsOutstanding) {
  for (const std::uint32_t limit : {1, 2, 17, 128}) {
    auto [alice, peer] = Connect({.timeout = 0, .max_reads_out = limit});
    for (std::uint32_t i = 0; i < limit + 2; ++i) {
      alice.PostRead(2000, kRemote);
    }
    ASSERT_THAT(peer.Take(), SizeIs(limit));
    const Packets responses = ReadResponses(RandomBytes(2000), alice.psn(), Mtu::k1024);

    peer.Send(responses[0]);
    EXPECT_THAT(peer.Take(), IsEmpty());
    peer.Send(responses[1]);
    EXPECT_THAT(peer.Take(), ElementsAre(PacketAt(kReadRequest, alice.psn(2L * limit))));
  }
  EXPECT_GT(nic().Count("read_depth_waits"), 0U);
}

TEST_F(RequesterTest, AReadFailsWhereNoneMayBeOutstanding) {
  auto [alice, peer] = Connect({.max_reads_out = 0});

  alice.PostRead(8, kRemote);

  EXPECT_THAT(alice.AwaitCompletion(), CompletedWith(kLocalOperationError));
  EXPECT_THAT(peer.Take(), IsEmpty());
}

TEST_F(RequesterTest, AFenceHoldsARequestUntilTheDataOfEarlierReadsHasLanded) {
  platform().pcie.write_latency = 3us;
  for (const Opcode opcode : {Opcode::kWrite, Opcode::kSend}) {
    auto [alice, peer] = Connect();
    const auto data = RandomBytes(2000);
    alice.PostRead(1000, kRemote, 0);
    alice.PostRead(1000, kRemote, 1000);
    alice.PostWrite(RandomBytes(8), kRemote);
    alice.Post({.opcode = opcode,
                .local = alice.region().Slice(0, 2000),
                .remote = kRemote,
                .fence = true});
    ASSERT_THAT(peer.Take(), SizeIs(3));

    peer.SendAll(ReadResponses(std::span(data).first(1000), alice.psn(0), Mtu::k1024));
    ASSERT_THAT(peer.Take(), IsEmpty());
    peer.SendAll(ReadResponses(std::span(data).last(1000), alice.psn(1), Mtu::k1024));

    EXPECT_THAT(peer.Await(2),
                SamePackets(Requests({opcode, data, alice.psn(3), Mtu::k1024, kRemote})));
  }
  EXPECT_GT(nic().Count("fence_waits"), 0U);
}

// One late ACK completes requests faster than they are resent, and the host refills their slots.
TEST_F(RequesterTest, AResendNeverTakesANewDescriptorForAnOldOne) {
  constexpr std::uint32_t kDepth = 800;
  auto [alice, peer] = Connect({.timeout = 7, .depth = kDepth});
  const std::vector<Sge> largest_list(14, alice.outbox().Slice(0, 1));
  const auto post = [&, &alice = alice](std::uint32_t number) {
    const RemoteAddress remote{kRemote.address + number, kRemote.key};
    alice.Post({.opcode = Opcode::kWrite, .local = largest_list, .remote = remote});
  };
  for (std::uint32_t number = 0; number < kDepth; ++number) {
    post(number);
  }
  ASSERT_THAT(peer.Await(kDepth), SizeIs(kDepth));
  ASSERT_THAT(peer.Await(1), ElementsAre(PacketAt(kWriteOnly, alice.psn(0))));

  peer.Acknowledge(alice.psn(kDepth - 1));
  for (std::uint32_t number = kDepth; number < 2 * kDepth; ++number) {
    ASSERT_THAT(alice.AwaitCompletion(), CompletedOk());
    post(number);
  }

  const Packets packets = peer.Await(kDepth);
  ASSERT_THAT(packets, SizeIs(kDepth));
  for (const Packet& packet : packets) {
    const auto number = static_cast<std::int64_t>(packet.address - kRemote.address);
    ASSERT_EQ(packet.psn, alice.psn(number)) << packet;
  }
}

TEST_F(RequesterTest, AFenceDoesNotWaitForWritesOrSends) {
  auto [alice, peer] = Connect();
  SendSmallWrites(alice, peer, 1);

  alice.Post({.fence = true});

  EXPECT_THAT(peer.Take(), ElementsAre(PacketAt(kSendOnly, alice.psn(1))));
}

}  // namespace
}  // namespace skerry::cosim
