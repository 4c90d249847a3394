// How a NIC answers the requests of a scripted peer, right and wrong.

#include <algorithm>

#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

// One packet of a sequence. `announced` goes into the RETH, if it has one.
struct Step {
  WireOpcode opcode;
  std::size_t payload = 0;
  std::uint32_t announced = 0;
};

class ResponderTest : public ScriptedPeerTest {
 protected:
  static Packet EmptyWrite(Psn psn) {
    return {.opcode = kWriteOnly, .psn = psn, .ack_request = true};
  }

  // The last step must draw the NAK, fail the QP, be reported, and write nothing.
  void ExpectInvalid(const std::vector<Step>& steps) {
    auto [alice, peer] = Connect();
    alice.PostReceive(8192);
    Settle();
    std::size_t accepted = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      peer.Send({.opcode = steps[i].opcode,
                 .psn = peer.psn(i),
                 .address = alice.remote_buffer().address,
                 .rkey = Raw(alice.remote_buffer().key),
                 .length = steps[i].announced,
                 .payload = RandomBytes(steps[i].payload)});
      accepted += i + 1 < steps.size() ? steps[i].payload : 0;
    }

    EXPECT_THAT(peer.Take(), AcksEndingIn(NakAt(peer.psn(steps.size() - 1), kInvalidRequestNak)));
    EXPECT_EQ(alice.QueryState(), QpState::kError);
    EXPECT_THAT(alice.memory().subspan(accepted), Untouched());
    const auto completions = alice.TakeCompletions();
    ASSERT_THAT(completions, ElementsAre(testing::Not(CompletedOk())));
    std::vector<Event> events;
    if (completions[0].status == kFlushed) {
      events.push_back({EventKind::kQpInvalidRequest, alice.qp().id()});
    }
    EXPECT_EQ(nic().TakeEvents(), events);
  }

  void ExpectEachInvalid(const std::vector<std::vector<Step>>& cases) {
    for (std::size_t i = 0; i < cases.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "case " << i);
      ExpectInvalid(cases[i]);
    }
    EXPECT_EQ(nic().Count("rx_invalid_requests"), cases.size());
  }
};

TEST_F(ResponderTest, ThePeersPadNeverReachesMemory) {
  auto [alice, peer] = Connect();
  for (std::size_t length = 0; length <= 131; ++length) {
    const auto message = RandomBytes(length);
    const Opcode opcode = length / 4 % 2 == 0 ? Opcode::kSend : Opcode::kWriteWithImmediate;
    alice.PostReceive(200, 61);
    Settle();

    peer.SendAll(
        Requests({opcode, message, peer.psn(length), Mtu::k1024, alice.remote_buffer(61)}));

    ASSERT_THAT(alice.AwaitCompletion(), CompletedOk({.length = length}));
    ASSERT_THAT(alice.memory().first(512), HoldsOnly(message, 61));
    std::ranges::fill(alice.memory().first(512), kPoison);
  }
}

TEST_F(ResponderTest, AnAckCountsTheWholeMessagesBeforeIt) {
  auto [alice, peer] = Connect({.first_msn = 100});
  Packets write =
      Requests({Opcode::kWrite, RandomBytes(3000), peer.psn(1), Mtu::k1024, alice.remote_buffer()});
  write[1].ack_request = true;

  peer.SendAll(Packets{{.opcode = kWriteOnly, .psn = peer.psn(0)}, write[0], write[1]});
  EXPECT_THAT(peer.Take(), AcksEndingIn(AckOf(peer.psn(2), 101)));
  peer.Send(write[2]);
  EXPECT_THAT(peer.Take(), ElementsAre(AckOf(peer.psn(3), 102)));
  peer.Send({.opcode = kReadRequest, .psn = peer.psn(4)});
  EXPECT_EQ(peer.Take().at(0).msn, 103U);
  peer.Send(EmptyWrite(peer.psn(5)));
  EXPECT_THAT(peer.Take(), ElementsAre(AckOf(peer.psn(5), 104)));
}

TEST_F(ResponderTest, AcksCoalesceWhileTheLinkIsBusy) {
  auto [alice, peer] = Connect({.mtu = Mtu::k4096});
  alice.PostWrite(RandomBytes(200 << 10), ScriptedPeer::kBuffer);
  ASSERT_THAT(peer.Await(2), SizeIs(2));

  for (int i = 0; i < 200; ++i) {
    peer.Send(EmptyWrite(peer.psn(i)));
  }
  Settle();

  const Packets acks = wire().AcksFrom(alice);
  ASSERT_THAT(acks, AcksEndingIn(AckOf(peer.psn(199), 200)));
  EXPECT_LT(acks.size(), 100U);
  EXPECT_LT(acks.back().time, wire().RequestsFrom(alice).back().time);
}

TEST_F(ResponderTest, AGapDrawsOneSequenceNakAndNothingBeyondItLands) {
  auto [alice, peer] = Connect();
  const auto message = RandomBytes(5000);
  const Packets write =
      Requests({Opcode::kWrite, message, peer.psn(), Mtu::k1024, alice.remote_buffer()});

  peer.SendAll(Packets{write[0], write[2]});
  EXPECT_THAT(peer.Take(), AcksEndingIn(SequenceErrorAt(peer.psn(1))));
  peer.SendAll(Packets{write[3], write[4], write[2]});
  EXPECT_THAT(peer.Take(), IsEmpty());
  EXPECT_THAT(alice.memory(), HoldsOnly(std::span(message).first(1024)));

  peer.SendAll(Packets{write[1], write[3], write[4]});
  EXPECT_THAT(peer.Take(), AcksEndingIn(SequenceErrorAt(peer.psn(2))));
  peer.SendAll(std::span(write).subspan(2));
  EXPECT_THAT(peer.Take(), AcksEndingIn(AckOf(peer.psn(4), 1)));
  EXPECT_THAT(alice.memory(), HoldsOnly(message));
  EXPECT_EQ(nic().Count("tx_sequence_naks"), 2U);
  EXPECT_EQ(nic().Count("rx_out_of_sequence"), 6U);
}

TEST_F(ResponderTest, HalfOfThePsnSpaceIsThePast) {
  auto [alice, peer] = Connect();
  peer.Send(EmptyWrite(peer.psn(0)));
  ASSERT_THAT(peer.Take(), SizeIs(1));

  peer.Send(EmptyWrite(peer.psn(1 - 0x80'0000)));
  EXPECT_THAT(peer.Take(), ElementsAre(AckOf(peer.psn(0))));
  peer.Send(EmptyWrite(peer.psn(1 + 0x7F'FFFF)));
  EXPECT_THAT(peer.Take(), ElementsAre(SequenceErrorAt(peer.psn(1))));
}

TEST_F(ResponderTest, AfterAnRnrNakLaterPsnsDrawNoNak) {
  auto [alice, peer] = Connect({.min_rnr_timer = 21});
  const auto message = RandomBytes(3000);
  const Packets send = Requests({Opcode::kSend, message, peer.psn()});

  for (int attempt = 0; attempt < 2; ++attempt) {
    peer.SendAll(send);
    EXPECT_THAT(peer.Take(), ElementsAre(NakAt(peer.psn(), kRnrNak + 21)));
  }
  alice.PostReceive(3000);
  Settle();
  peer.SendAll(send);

  EXPECT_THAT(peer.Take(), AcksEndingIn(AckOf(peer.psn(2), 1)));
  EXPECT_THAT(alice.memory(), HoldsOnly(message));
  EXPECT_EQ(nic().Count("tx_rnr_naks"), 2U);
  EXPECT_EQ(nic().Count("rx_no_receive"), 2U);
}

TEST_F(ResponderTest, AWriteWithImmediateDataNeedsItsReceiveOnlyForItsLastPacket) {
  auto [alice, peer] = Connect();
  const auto message = RandomBytes(3000);
  const Packets write = Requests(
      {Opcode::kWriteWithImmediate, message, peer.psn(), Mtu::k1024, alice.remote_buffer(), 77});

  peer.SendAll(write);
  EXPECT_THAT(peer.Take(), AcksEndingIn(NakAt(peer.psn(2), kRnrNak + 1)));
  alice.PostReceive(0);
  Settle();
  peer.Send(write[2]);

  EXPECT_THAT(peer.Take(), ElementsAre(AckOf(peer.psn(2), 1)));
  EXPECT_THAT(alice.TakeCompletions(), ElementsAre(CompletedOk({.length = 3000, .immediate = 77})));
  EXPECT_THAT(alice.memory(), HoldsOnly(message));
}

TEST_F(ResponderTest, ADuplicateSendOrWriteIsAcknowledgedAndChangesNothing) {
  for (const Opcode opcode :
       {Opcode::kSend, Opcode::kSendWithImmediate, Opcode::kWrite, Opcode::kWriteWithImmediate}) {
    for (const std::size_t length : {10, 3000}) {
      auto [alice, peer] = Connect();
      alice.PostReceive(length);
      alice.PostReceive(length);
      Settle();
      const Packets request =
          Requests({opcode, RandomBytes(length), peer.psn(), Mtu::k1024, alice.remote_buffer()});
      peer.SendAll(request);
      peer.Take();
      ASSERT_THAT(alice.TakeCompletions(), SizeIs(opcode == Opcode::kWrite ? 0 : 1));
      std::ranges::fill(alice.memory(), kPoison);

      peer.SendAll(request);

      EXPECT_THAT(peer.Take(), AcksEndingIn(AckOf(request.back().psn, 1)));
      EXPECT_THAT(alice.TakeCompletions(), IsEmpty());
      EXPECT_THAT(alice.memory(), Untouched());
    }
  }
}

TEST_F(ResponderTest, DuplicatesDoNotDisturbTheMessageThatIsOpen) {
  for (const Opcode opcode : {Opcode::kSend, Opcode::kWriteWithImmediate}) {
    auto [alice, peer] = Connect();
    alice.PostReceive(3000);
    Settle();
    const auto message = RandomBytes(3000);
    const auto offered = RandomBytes(10);
    const Packet read =
        Requests({Opcode::kRead, offered, peer.psn(0), Mtu::k1024, alice.Offer(offered)})[0];
    const Packets open =
        Requests({opcode, message, peer.psn(1), Mtu::k1024, alice.remote_buffer()});

    peer.SendAll(Packets{read, open[0], read, open[1], open[0], open[1], read, open[2]});

    EXPECT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedOk({.length = 3000})));
    EXPECT_THAT(alice.memory(), HoldsOnly(message));
    EXPECT_THAT(wire().NaksFrom(alice), IsEmpty());
  }
}

TEST_F(ResponderTest, ADuplicateReadIsCheckedAndExecutedAgain) {
  auto [alice, peer] = Connect();
  const std::span data = alice.memory().first(3000);
  const Packets read =
      Requests({Opcode::kRead, data, peer.psn(), Mtu::k1024, alice.remote_buffer()});
  for (int round = 0; round < 3; ++round) {
    random().Fill(data);
    peer.SendAll(read);
    ASSERT_THAT(peer.Take(), SamePackets(ReadResponses(data, peer.psn(), Mtu::k1024)));
  }
  peer.Send(EmptyWrite(peer.psn(3)));
  ASSERT_THAT(peer.Take(), ElementsAre(AckOf(peer.psn(3), 2)));

  Must(alice.region().Close());
  peer.SendAll(read);

  EXPECT_THAT(peer.Take(), ElementsAre(NakAt(peer.psn(), kAccessNak)));
}

TEST_F(ResponderTest, RepeatingAFullWindowOfReadsDoesNotCountAgainstTheLimit) {
  constexpr int kReads = 4;
  auto [alice, peer] = Connect({.max_reads_in = kReads});
  const auto data = RandomBytes(8192);
  Packets reads;
  for (int i = 0; i < kReads; ++i) {
    reads.push_back(
        Requests({Opcode::kRead, data, peer.psn(8L * i), Mtu::k1024, alice.Offer(data)})[0]);
  }

  for (int round = 0; round < 20; ++round) {
    peer.SendAll(reads);
    RunFor(Time{random().Between(0, 1500)});
  }
  Settle();
  EXPECT_THAT(wire().NaksFrom(alice), IsEmpty());
  peer.Take();
  peer.SendAll(reads);
  // The peer has had every answer, so it may send a new READ right behind its late duplicates.
  peer.Send({.opcode = kReadRequest, .psn = peer.psn(8L * kReads)});

  const Packets answers = peer.Take();
  ASSERT_THAT(answers, SizeIs(8 * kReads + 1));
  EXPECT_THAT(answers.back(), PacketAt(kReadOnly, peer.psn(8L * kReads)));
}

TEST_F(ResponderTest, AcksAndNaksLeaveBehindTheResponsesToEarlierReads) {
  const std::vector<std::pair<Packet, std::uint8_t>> followers = {
      {{.opcode = kWriteOnly, .psn = Psn{0}, .ack_request = true}, kAckWithoutCredits},
      {{.opcode = kWriteOnly, .psn = Psn{1}}, kSequenceNak},
      {{.opcode = kSendOnly, .psn = Psn{0}}, kRnrNak + 1},
      {{.opcode = kSendLast, .psn = Psn{0}, .payload = Bytes(4)}, kInvalidRequestNak},
      {{.opcode = kWriteOnly, .psn = Psn{0}, .length = 4, .payload = Bytes(4)}, kAccessNak},
      {{.opcode = kReadRequest, .psn = Psn{0}, .length = 4}, kAccessNak}};
  for (auto [follower, syndrome] : followers) {
    SCOPED_TRACE(follower);
    auto [alice, peer] = Connect();
    const auto data = RandomBytes(20 << 10);
    Packets expected;
    for (const Psn psn : {peer.psn(0), peer.psn(20)}) {
      peer.SendAll(Requests({Opcode::kRead, data, psn, Mtu::k1024, alice.Offer(data)}));
      std::ranges::copy(ReadResponses(data, psn, Mtu::k1024), back_inserter(expected));
    }
    follower.psn = peer.psn(40 + Raw(follower.psn));
    expected.push_back({.opcode = kAcknowledge, .psn = peer.psn(40)});

    peer.Send(follower);

    const Packets answers = peer.Take();
    ASSERT_THAT(answers, SamePackets(expected));
    EXPECT_EQ(answers.back().syndrome, syndrome);
  }
}

TEST_F(ResponderTest, NoAckOrNakLeavesBehindTheResponseToALaterRead) {
  for (const bool gap : {false, true}) {
    auto [alice, peer] = Connect();
    const auto data = RandomBytes(20 << 10);

    // The answer to the WRITEs waits behind the first READ.
    peer.SendAll(Requests({Opcode::kRead, data, peer.psn(), Mtu::k1024, alice.Offer(data)}));
    peer.Send(EmptyWrite(peer.psn(20)));
    if (gap) {
      peer.Send(EmptyWrite(peer.psn(22)));
    }
    peer.Send({.opcode = kReadRequest, .psn = peer.psn(21)});

    EXPECT_THAT(peer.Take().back(), PacketAt(kReadOnly, peer.psn(21)));
  }
}

TEST_F(ResponderTest, ADuplicateReadDoesNotCancelALaterAck) {
  auto [alice, peer] = Connect();
  const auto data = RandomBytes(20 << 10);
  const Packets requests = {
      Requests({Opcode::kRead, data, peer.psn(0), Mtu::k1024, alice.Offer(data)})[0],
      Requests({Opcode::kRead, data, peer.psn(20), Mtu::k1024, alice.Offer(data)})[0],
      EmptyWrite(peer.psn(40))};

  peer.SendAll(requests);
  peer.SendAll(std::span(requests).first(2));

  EXPECT_THAT(peer.Take().back(), AckOf(peer.psn(40), 3));
}

TEST_F(ResponderTest, OneReadMoreThanTheLimitIsAnInvalidRequest) {
  for (const std::uint32_t limit : {0, 1, 5, 128}) {
    auto [alice, peer] = Connect({.max_reads_in = limit});
    const auto data = RandomBytes(2048);
    const RemoteAddress offered = alice.Offer(data);

    // The first is long, so that none is answered in full before the last arrives.
    const auto longest = RandomBytes(64 << 10);
    Psn psn = peer.psn();
    for (std::uint32_t i = 0; i < limit; ++i) {
      const Bytes& asked = i == 0 ? longest : data;
      peer.SendAll(Requests(
          {Opcode::kRead, asked, psn, Mtu::k1024, i == 0 ? alice.Offer(longest) : offered}));
      psn = psn + PsnsOf(asked.size(), Mtu::k1024);
    }
    peer.SendAll(Requests({Opcode::kRead, data, psn, Mtu::k1024, offered}));

    const Packets answers = peer.Take();
    ASSERT_THAT(answers, SizeIs(limit == 0 ? 1 : 63 + 2 * limit)) << "limit " << limit;
    EXPECT_THAT(answers.back(), NakAt(psn, kInvalidRequestNak));
  }
}

TEST_F(ResponderTest, OpcodesOutOfSequenceAreInvalid) {
  const Step open_send = {kSendFirst, 1024};
  const Step open_write = {kWriteFirst, 1024, 4000};
  ExpectEachInvalid({
      {{kSendMiddle, 1024}},
      {{kSendLast, 4}},
      {{kSendLastImmediate, 4}},
      {{kWriteMiddle, 1024}},
      {{kWriteLast, 4}},
      {{kWriteLastImmediate, 4}},
      {{kWriteOnly, 4, 4}, {kWriteLast, 4}},
      {{kSendLastInvalidate, 4}},
      {open_send, open_send},
      {open_send, {kFetchAdd}},
      {open_send, {kSendOnlyInvalidate, 4}},
      {open_write, {kCompareSwap}},
      {open_write, {kSendLastInvalidate, 4}},
      {open_send, {kSendOnly, 4}},
      {open_send, {kWriteMiddle, 1024}},
      {open_send, {kWriteLast, 4}},
      {open_send, {kWriteOnly, 4, 4}},
      {open_send, {kReadRequest, 0, 4}},
      {open_write, open_write},
      {open_write, {kWriteOnly, 4, 4}},
      {open_write, {kSendMiddle, 1024}},
      {open_write, {kSendLast, 4}},
      {open_write, {kSendOnly, 4}},
      {open_write, {kReadRequest, 0, 4}},
  });
}

TEST_F(ResponderTest, LengthsThatBreakTheProtocolAreInvalid) {
  ExpectEachInvalid({
      {{kSendFirst, 1020}},
      {{kSendFirst, 1023}},
      {{kSendFirst, 2048}},
      {{kSendOnly, 1025}},
      {{kSendFirst, 1024}, {kSendMiddle, 512}},
      {{kSendFirst, 1024}, {kSendLast, 1028}},
      {{kWriteOnly, 8, 4}},
      {{kWriteOnly, 4, 8}},
      {{kWriteOnly, 4, 0}},
      {{kWriteOnly, 2000, 2000}},
      {{kWriteFirst, 512, 2000}},
      {{kWriteFirst, 1024, 1000}},
      {{kWriteFirst, 1024, 2000}, {kWriteLast, 1000}},
      {{kWriteFirst, 1024, 2000}, {kWriteLast, 900}},
      {{kWriteFirst, 1024, 2000}, {kWriteMiddle, 1024}},
      {{kWriteFirst, 1024, 4000}, {kWriteLast, 1024}},
      {{kWriteFirst, 1024, 0x8000'0001}},
      {{kReadRequest, 0, 0x8000'0001}},
      {{kReadRequest, 4, 4}},
      {{kSendOnlyInvalidate, 1028}},
  });
}

TEST_F(ResponderTest, ReservedOpcodesAreInvalid) {
  std::vector<std::vector<Step>> cases;
  for (const int opcode : {0x15, 0x18, 0x19, 0x1A, 0x1B, 0x1C, 0x1D, 0x1E, 0x1F}) {
    cases.push_back({{static_cast<WireOpcode>(opcode), 28}});
  }
  ExpectEachInvalid(cases);
}

}  // namespace
}  // namespace skerry::cosim
