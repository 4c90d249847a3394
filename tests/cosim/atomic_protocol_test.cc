// Atomics against a scripted peer: duplicates, and answers that are missing or wrong.

#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr RemoteAddress kRemote = {0x0123'4567'89AB'CDE8, ScriptedPeer::kBuffer.key};

class AtomicProtocolTest : public ScriptedPeerTest {
 protected:
  static Packet AddOne(Side& alice, Psn psn) {
    return Requests({.opcode = Opcode::kFetchAdd,
                     .psn = psn,
                     .remote = alice.remote_buffer(),
                     .swap_or_add = 1})[0];
  }

  static Packet Answer(Psn psn, std::uint64_t original) {
    return {.opcode = kAtomicAcknowledge, .psn = psn, .original = original};
  }
};

TEST_F(AtomicProtocolTest, ADuplicateIsAnsweredWithItsFirstResultAndNeverExecuted) {
  for (const std::uint32_t limit : {1, 3, 8, 16, 128}) {
    SCOPED_TRACE(testing::Message() << "limit " << limit);
    auto [alice, peer] = Connect({.max_reads_in = limit, .first_index = 0xFFF0});
    alice.Store(0, 0);
    const std::uint32_t count = 2 * limit + 21;
    for (std::uint32_t i = 0; i < count; ++i) {
      peer.Send(AddOne(alice, peer.psn(i)));
      const Packets answers = peer.Await(1);
      ASSERT_THAT(answers, ElementsAre(AtomicAckOf(peer.psn(i), i)));
      ASSERT_EQ(answers[0].msn, i + 1);
    }
    // READs turn the response ring over, and leave the results alone.
    for (std::uint32_t i = 0; i < count; ++i) {
      peer.Send({.opcode = kReadRequest, .psn = peer.psn(count + i)});
      ASSERT_THAT(peer.Await(1), SizeIs(1));
    }

    for (const std::uint32_t i : {count - 1, count - limit, count - 1 - limit / 2, count - limit}) {
      peer.Send(AddOne(alice, peer.psn(i)));
      ASSERT_THAT(peer.Take(), ElementsAre(AtomicAckOf(peer.psn(i), i)));
    }
    EXPECT_EQ(alice.Load(0), count);
  }
}

TEST_F(AtomicProtocolTest, ADuplicateThatIsTooOldOrWasNeverExecutedGetsNoAnswer) {
  auto [alice, peer] = Connect({.max_reads_in = 2});
  alice.Store(0, 0);
  peer.Send(AddOne(alice, peer.psn(-1)));
  EXPECT_THAT(peer.Take(), IsEmpty());
  for (int i = 0; i < 140; ++i) {
    peer.Send(AddOne(alice, peer.psn(i)));
    ASSERT_THAT(peer.Await(1), SizeIs(1));
  }
  peer.Send({.opcode = kWriteOnly, .psn = peer.psn(140)});

  for (const int steps : {0, 140, -1, -0x7F'0000}) {
    peer.Send(AddOne(alice, peer.psn(steps)));
    EXPECT_THAT(peer.Take(), IsEmpty()) << steps;
  }

  EXPECT_EQ(nic().Count("rx_atomics_forgotten"), 5U);
  peer.SendAll(Packets{AddOne(alice, peer.psn(141)),
                       {.opcode = kWriteOnly, .psn = peer.psn(142), .ack_request = true}});
  EXPECT_THAT(peer.Take(), ElementsAre(AtomicAckOf(peer.psn(141), 140), AckOf(peer.psn(142))));
}

// A duplicate means that the peer has gone back, so the responses that wait are given up.
TEST_F(AtomicProtocolTest, OneWhoseResponseWasGivenUpIsAnsweredWhenItIsAskedAgain) {
  auto [alice, peer] = Connect();
  const auto data = RandomBytes(80 << 10);
  alice.Store(0, 7);
  const Packets requests = {
      Requests({Opcode::kRead, data, peer.psn(), Mtu::k1024, alice.Offer(data)})[0],
      AddOne(alice, peer.psn(80))};
  peer.SendAll(requests);
  peer.Send(AddOne(alice, peer.psn(-5)));
  ASSERT_THAT(peer.Take(), SizeIs(testing::Lt(80U)));

  peer.SendAll(requests);

  Packets expected = ReadResponses(data, peer.psn(), Mtu::k1024);
  expected.push_back(Answer(peer.psn(80), 7));
  EXPECT_THAT(peer.Take(), SamePackets(expected));
  EXPECT_EQ(alice.Load(0), 8U);
}

TEST_F(AtomicProtocolTest, ANewConnectionKeepsNoResultOfTheLast) {
  const Endpoint remote = NewPeer();
  auto [alice, peer] = Connect({}, remote);
  peer.Send(AddOne(alice, peer.psn()));
  ASSERT_THAT(peer.Take(), SizeIs(1));
  Must(alice.qp().Modify(QpState::kReset));
  alice.ConnectTo({remote.mac, remote.ip, remote.qpn, peer.psn(1)});
  peer.route().qpn = Raw(alice.qp().number());

  peer.Send(AddOne(alice, peer.psn()));

  EXPECT_THAT(peer.Take(), IsEmpty());
  EXPECT_EQ(nic().Count("rx_atomics_forgotten"), 1U);
}

TEST_F(AtomicProtocolTest, ResponsesLeaveInTheOrderOfTheirPsns) {
  auto [alice, peer] = Connect();
  const auto data = RandomBytes(20 << 10);
  alice.Store(0, 7);
  Packets expected;
  for (int round = 0; round < 3; ++round) {
    const Psn psn = peer.psn(21L * round);
    peer.SendAll(Requests({Opcode::kRead, data, psn, Mtu::k1024, alice.Offer(data)}));
    peer.Send(AddOne(alice, psn + 20));
    std::ranges::copy(ReadResponses(data, psn, Mtu::k1024), back_inserter(expected));
    expected.push_back(Answer(psn + 20, 7 + round));
  }
  peer.Send({.opcode = kWriteOnly, .psn = peer.psn(63), .ack_request = true});
  expected.push_back({.opcode = kAcknowledge, .psn = peer.psn(63)});

  EXPECT_THAT(peer.Take(), SamePackets(expected));
}

TEST_F(AtomicProtocolTest, OneBeyondTheLimitOrWithAPayloadIsAnInvalidRequest) {
  for (const std::uint32_t limit : {0, 1, 5}) {
    auto [alice, peer] = Connect({.max_reads_in = limit});
    alice.Store(0, 0);
    for (std::uint32_t i = 0; i <= limit; ++i) {
      peer.Send(AddOne(alice, peer.psn(i)));
    }

    const Packets answers = peer.Take();
    ASSERT_THAT(answers, SizeIs(limit + 1));
    EXPECT_THAT(answers.back(), NakAt(peer.psn(limit), kInvalidRequestNak));
    EXPECT_EQ(alice.Load(0), limit);
  }

  auto [alice, peer] = Connect();
  Packet padded = AddOne(alice, peer.psn());
  padded.payload = Bytes(8);
  peer.Send(padded);
  EXPECT_THAT(peer.Take(), ElementsAre(NakAt(peer.psn(), kInvalidRequestNak)));
  EXPECT_THAT(alice.memory(), Untouched());
}

TEST_F(AtomicProtocolTest, AnAckOrResponsePastAnUnansweredAtomicIsAnImpliedNak) {
  for (const int skipping : {0, 1, 2}) {
    SCOPED_TRACE(skipping);
    auto [alice, peer] = Connect({.timeout = 0});
    alice.PostCompareSwap(kRemote, 11, 12, 0);
    alice.PostFetchAdd(kRemote, 13, 8);
    alice.PostWrite(RandomBytes(8), kRemote);
    const Packets requests = peer.Await(3);
    const Packet ack = {.opcode = kAcknowledge, .psn = alice.psn(2)};

    peer.Send(Packets{
        {.opcode = kAcknowledge, .psn = alice.psn(0)}, Answer(alice.psn(1), 5), ack}[skipping]);

    EXPECT_THAT(peer.Take(), SamePackets(requests));
    EXPECT_THAT(alice.TakeCompletions(), IsEmpty());
    EXPECT_THAT(alice.memory(), Untouched());
    peer.SendAll(
        Packets{Answer(alice.psn(0), 21), Answer(alice.psn(0), 99), Answer(alice.psn(1), 22), ack});
    EXPECT_THAT(alice.TakeCompletions(3), ElementsAre(CompletedOk(), CompletedOk(), CompletedOk()));
    EXPECT_EQ(alice.Load(0), 21U);
    EXPECT_EQ(alice.Load(8), 22U);
  }
  EXPECT_EQ(nic().Count("rx_implied_naks"), 3U);
}

TEST_F(AtomicProtocolTest, AnAnswerOfTheWrongKindIsABadResponseAndLandsNowhere) {
  const std::vector<std::pair<Opcode, Packet>> cases = {
      {Opcode::kFetchAdd, {.opcode = kReadOnly, .payload = Bytes(8)}},
      {Opcode::kFetchAdd, {.opcode = kAtomicAcknowledge, .payload = Bytes(8)}},
      {Opcode::kWrite, {.opcode = kAtomicAcknowledge}}};
  for (auto [opcode, answer] : cases) {
    auto [alice, peer] = Connect({.timeout = 0});
    alice.Post({.opcode = opcode, .local = alice.region().Slice(0, 8), .remote = kRemote});
    ASSERT_THAT(peer.Await(1), SizeIs(1));
    answer.psn = alice.psn();

    peer.Send(answer);

    EXPECT_THAT(alice.TakeCompletions(), ElementsAre(CompletedWith(kBadResponse))) << answer;
    EXPECT_THAT(alice.memory(), Untouched());
  }
}

TEST_F(AtomicProtocolTest, AFenceHoldsARequestUntilTheResultHasLanded) {
  platform().pcie.write_latency = 3us;
  auto [alice, peer] = Connect();
  alice.PostFetchAdd(kRemote, 1);
  alice.Post({.local = alice.region().Slice(0, 8), .fence = true});
  ASSERT_THAT(peer.Take(), SizeIs(1));

  peer.Send(Answer(alice.psn(), 0));

  EXPECT_THAT(peer.Await(1), SamePackets(Requests({Opcode::kSend, Bytes(8), alice.psn(1)})));
}

}  // namespace
}  // namespace skerry::cosim
