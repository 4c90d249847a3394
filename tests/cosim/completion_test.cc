// Completion queues, interrupts, counters, and the order in which things become visible.

#include <algorithm>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class CompletionTest : public TwoNicsTest {};

TEST_F(CompletionTest, PollingPastTheLastCompletionLosesNothing) {
  auto [alice, bob] = Connect({.cq = {.depth = 2}});
  for (int round = 0; round < 7; ++round) {
    EXPECT_FALSE(alice.cq().Poll());
    EXPECT_FALSE(alice.cq().Poll());

    ASSERT_TRUE(Moves(alice, bob, {Opcode::kWrite, 8}));
  }
}

TEST_F(CompletionTest, ACompletionIsStampedWithTheNicsClock) {
  auto [alice, bob] = Connect();
  RunFor(5s);

  alice.PostWrite(RandomBytes(8), bob.remote_buffer());

  const auto completion = alice.AwaitCompletion();
  ASSERT_THAT(completion, CompletedOk());
  EXPECT_GT(completion->timestamp, wire().From(bob).at(0).time);
  EXPECT_LT(completion->timestamp, Now());
}

TEST_F(CompletionTest, QueuePairsShareCompletionQueuesAndSplitTheirTwoQueuesOverThem) {
  auto sends = Must(CompletionQueue::Create(nic(0).device()));
  auto receives = Must(CompletionQueue::Create(nic(0).device()));
  std::vector<QueuePair> sharing;
  std::vector<Side> peers;
  for (std::uint64_t i = 0; i < 8; ++i) {
    QueuePair& qp = sharing.emplace_back(Must(QueuePair::Create(nic(0).domain(), sends, receives)));
    Side& peer = peers.emplace_back(nic(1), SideOptions{});
    peer.ConnectTo(qp.endpoint());
    Must(qp.Connect(peer.qp().endpoint()));
    Must(qp.PostReceive(ReceiveRequest{.id = i}));
    peer.PostReceive(0);
  }

  for (std::uint64_t i = 0; i < sharing.size(); ++i) {
    Must(sharing[i].PostSend(SendRequest{.id = i}));
    peers[i].Post({});
  }
  Settle();

  for (CompletionQueue* queue : {&sends, &receives}) {
    std::array<Completion, 9> completions;
    ASSERT_EQ(queue->Poll(completions), sharing.size());
    for (const Completion& completion : std::span(completions).first(sharing.size())) {
      EXPECT_EQ(completion.qpn, sharing.at(completion.id).number());
      EXPECT_EQ(IsReceive(completion), queue == &receives);
    }
  }
}

TEST_F(CompletionTest, OneCompletionTooManyOverrunsTheQueueAndOverwritesNothing) {
  auto [alice, bob] = Connect({.cq = {.depth = 4, .first_index = 0x3FFFD}});
  for (int i = 0; i < 4; ++i) {
    alice.PostWrite(RandomBytes(8), bob.remote_buffer());
  }
  ASSERT_THAT(nic(0).TakeEvents(), IsEmpty());

  alice.PostWrite(RandomBytes(8), bob.remote_buffer());

  EXPECT_THAT(nic(0).TakeEvents(),
              testing::Contains(Event{EventKind::kCqOverrun, alice.cq().id()}));
  EXPECT_EQ(nic(0).Count("cq_overruns"), 1U);
  EXPECT_THAT(alice.TakeCompletions(), ElementsAre(CompletedOk({.id = 1}), CompletedOk({.id = 2}),
                                                   CompletedOk({.id = 3}), CompletedOk({.id = 4})));
  alice.PostWrite(RandomBytes(8), bob.remote_buffer());
  EXPECT_THAT(alice.TakeCompletions(), IsEmpty());
  auto [carol, dave] = Connect();
  EXPECT_TRUE(Moves(carol, dave, {Opcode::kSend, 8}));
}

TEST_F(CompletionTest, AQueueThatTheHostRefusesReportsAnOverrun) {
  AllowDmaFaults();
  auto [alice, bob] = Connect();
  TappedBus& bus = nic(0).bus();
  bus.Withdraw(bus.cq_config(bus.qp_config(alice.qp().number()).send_cq()).ring());

  alice.PostWrite(RandomBytes(8), bob.remote_buffer());

  EXPECT_THAT(nic(0).TakeEvents(),
              testing::Contains(Event{EventKind::kCqOverrun, alice.cq().id()}));
}

TEST_F(CompletionTest, AnArmedQueueInterruptsOnceAndOnlyAfterItsCompletionHasLanded) {
  platform().pcie.write_latency = 3us;
  auto [alice, bob] = Connect();
  const Event event{EventKind::kCompletion, alice.cq().id()};
  ASSERT_TRUE(Moves(alice, bob, {Opcode::kWrite, 8}));
  EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());

  alice.cq().Arm();
  EXPECT_EQ(Must(nic(0).device().WaitForEvent(100us)), std::nullopt);
  alice.PostWrite(RandomBytes(8), bob.remote_buffer());
  ASSERT_EQ(Must(nic(0).device().WaitForEvent(100us)), event);
  EXPECT_THAT(alice.cq().Poll(), CompletedOk());

  alice.PostWrite(RandomBytes(8), bob.remote_buffer());
  EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
  EXPECT_FALSE(nic(0).bus().WaitForInterrupt(Now() + 10us));
  alice.cq().Arm();
  EXPECT_TRUE(nic(0).bus().WaitForInterrupt(Now() + 10us));
  EXPECT_THAT(nic(0).TakeEvents(), ElementsAre(event));
}

TEST_F(CompletionTest, NoInterruptIsLostWheneverTheQueueIsArmed) {
  auto [alice, bob] = Connect();
  for (Time delay = 1200ns; delay < 2600ns; delay += 8ns) {
    alice.Post(
        {.opcode = Opcode::kWrite, .inline_data = RandomBytes(8), .remote = bob.remote_buffer()});
    RunFor(delay);

    alice.cq().Arm();

    ASSERT_TRUE(Must(nic(0).device().WaitForEvent(20us))) << delay.count();
    ASSERT_THAT(alice.cq().Poll(), CompletedOk()) << delay.count();
  }
  EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
}

TEST_F(CompletionTest, DataLandsBeforeItsLastByteItsCompletionAndItsAck) {
  platform().hostile = true;
  Pair pair = Connect({.mtu = Mtu::k512});
  Side& alice = pair.alice;
  Side& bob = pair.bob;
  Psn last = alice.psn(-1);
  for (int round = 0; round < 60; ++round) {
    const Opcode opcode = kOperations[round % kOperations.size()];
    const bool is_read = opcode == Opcode::kRead;
    Side& target = is_read ? alice : bob;
    auto message = RandomBytes(random().Between(1, 3000));
    message.back() = ~kPoison;
    const std::size_t offset = target.ReserveMemory(message.size());
    const std::span landing = target.memory().subspan(offset, message.size());
    last = last + PsnsOf(message.size(), Mtu::k512);
    if (TakesReceive(opcode)) {
      bob.PostReceive(message.size(), offset);
    }

    alice.Post(
        {.opcode = opcode,
         .local = is_read ? alice.region().Slice(offset, message.size()) : alice.Stage(message),
         .remote = is_read ? bob.Offer(message) : bob.remote_buffer(offset)});

    ASSERT_TRUE(fabric().RunUntil(
        [&] {
          const bool acknowledged =
              !wire().log().empty() && AckOf(last).Matches(wire().log().back().packet);
          return landing.back() != kPoison || acknowledged || target.cq().Poll();
        },
        kPatience));
    ASSERT_THAT(landing, SameBytes(message)) << opcode;
    ASSERT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedOk()));
    ASSERT_THAT(bob.TakeCompletions(), SizeIs(TakesReceive(opcode) ? 1 : 0));
  }
}

TEST_F(CompletionTest, AReadSeesTheWritesBeforeIt) {
  platform().hostile = true;
  platform().pcie.write_latency = 2us;
  auto [alice, bob] = Connect();
  for (int round = 0; round < 30; ++round) {
    const auto message = RandomBytes(random().Between(1, 3000));
    if (round % 2 == 0) {
      alice.PostWrite(message, bob.remote_buffer());
    } else {
      bob.PostReceive(message.size());
      alice.PostSend(message);
    }
    alice.PostRead(message.size(), bob.remote_buffer());

    ASSERT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedOk(), CompletedOk()));
    ASSERT_THAT(alice.memory().first(message.size()), SameBytes(message));
  }
}

TEST_F(CompletionTest, CountersAgreeWithTheWire) {
  auto [alice, bob] = Connect();
  wire().DropOnce(alice, alice.psn(1));
  Batch batch(alice, bob);
  for (const Opcode opcode : kOperations) {
    batch.Add({opcode, 3000});
  }

  ASSERT_TRUE(batch.PostAndFinish());

  const std::size_t requests = wire().From(alice).size();
  const std::size_t answers = wire().From(bob).size();
  const std::vector<std::tuple<int, const char*, std::size_t>> expected = {
      {0, "tx_frames", requests},
      {0, "tx_requests", requests},
      {0, "tx_resent", requests - 13},
      {0, "rx_frames", answers},
      {0, "rx_icrc_ok", answers},
      {0, "rx_acks", wire().AcksFrom(bob).size()},
      {0, "rx_read_responses", 3},
      {0, "rx_sequence_naks", 1},
      {0, "completions", 5},
      {0, "timeouts", 0},
      {0, "qp_errors", 0},
      {1, "rx_frames", requests - 1},
      {1, "rx_requests", 13},
      {1, "rx_out_of_sequence", requests - 14},
      {1, "tx_frames", answers},
      {1, "tx_acks", wire().AcksFrom(bob).size()},
      {1, "tx_sequence_naks", 1},
      {1, "tx_read_responses", 3},
      {1, "completions", 3}};
  for (const auto& [index, name, count] : expected) {
    EXPECT_EQ(nic(index).Count(name), count) << name << " of NIC " << index;
  }
  for (const char* name : {"doorbells", "dma_reads", "dma_writes", "stall_gather_cycles"}) {
    EXPECT_GT(nic(0).Count(name), 0U) << name;
  }
}

}  // namespace
}  // namespace skerry::cosim
