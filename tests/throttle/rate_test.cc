// The rate limiter. Times are simulated, and shares are of a 100 Gb/s link.

#include <algorithm>
#include <deque>

#include "tests/support/frame.h"
#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

constexpr double kByteNs = 0.08;
constexpr std::size_t kFrameOverhead = 24;

class RateTest : public TwoNicsTest {
 protected:
  RateTest() { platform().hostile = false; }

  static void Limit(Side& side, double share) {
    QueuePairAttributes attributes = side.qp().attributes();
    attributes.connection.rate = static_cast<std::uint32_t>(share * kFullRate);
    Must(side.qp().Modify(QpState::kReadyToSend, attributes));
  }

  static testing::AssertionResult Runs(Pair& pair, const TransferOptions& transfer,
                                       std::size_t count) {
    Batch batch(pair.alice, pair.bob);
    for (std::size_t i = 0; i < count; ++i) batch.Add(transfer);
    batch.Post();
    return batch.Finish(10ms);
  }

  // From the start of the first packet to the start of the last.
  static double ShareOf(const Packets& packets) {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i + 1 < packets.size(); ++i) {
      bytes += Encode(packets[i]).size() + kFrameOverhead;
    }
    return static_cast<double>(bytes) * kByteNs /
           static_cast<double>((packets.back().time - packets.front().time).count());
  }
};

TEST_F(RateTest, KeepsWithinTwoPercentFromAThousandthUpward) {
  for (const double share : {0.001, 0.0037, 0.02, 0.11, 0.3, 0.6, 0.95}) {
    Pair pair = Connect({.memory_bytes = 4 << 20});
    Limit(pair.alice, share);
    const auto length = static_cast<std::size_t>(3e6 * share) + 20'000;

    ASSERT_TRUE(Runs(pair, {Opcode::kWrite, length}, 1));

    EXPECT_NEAR(ShareOf(wire().RequestsFrom(pair.alice)) / share, 1, 0.02) << share;
  }
  EXPECT_EQ(nic(0).Count("tx_resent"), 0U);
  EXPECT_GT(nic(0).Count("rate_waits"), 0U);
}

TEST_F(RateTest, CountsEveryHeader) {
  GiveEveryKindOfAddress();
  for (const AddressKind address : {kIpv4, kTaggedIpv6}) {
    for (const Service service : {Service::kReliable, Service::kUnreliable, Service::kDatagram}) {
      for (const Opcode opcode : {Opcode::kSend, Opcode::kSendWithImmediate, Opcode::kWrite,
                                  Opcode::kWriteWithImmediate, Opcode::kRead, Opcode::kFetchAdd}) {
        const bool sends = opcode == Opcode::kSend || opcode == Opcode::kSendWithImmediate;
        const bool reads = opcode == Opcode::kRead || opcode == Opcode::kFetchAdd;
        if ((reads && service != Service::kReliable) || (!sends && service == Service::kDatagram)) {
          continue;
        }
        Pair pair = Connect({.service = service, .local_address = address});
        Limit(pair.alice, 0.0005);

        ASSERT_TRUE(Runs(pair, {opcode, 5}, 12));

        EXPECT_NEAR(ShareOf(wire().RequestsFrom(pair.alice)) / 0.0005, 1, 0.012)
            << opcode << " from address " << address;
      }
    }
  }
}

TEST_F(RateTest, HoldsForSmallMessagesAtHalfOfTheLink) {
  Pair pair = Connect({.depth = 6000, .cq = {.depth = 6000}, .memory_bytes = 2 << 20});
  Limit(pair.alice, 0.5);

  ASSERT_TRUE(Runs(pair, {Opcode::kWrite, 64}, 6000));

  EXPECT_NEAR(ShareOf(wire().RequestsFrom(pair.alice)), 0.5, 0.01);
}

TEST_F(RateTest, RequestsAndResponsesShareIt) {
  Pair pair = Connect({.timeout = 8});
  Limit(pair.alice, 0.02);
  Transfer write(pair.alice, pair.bob, {Opcode::kWrite, 50'000});
  Transfer read(pair.bob, pair.alice, {Opcode::kRead, 50'000});

  write.Post();
  read.Post();
  ASSERT_TRUE(write.Finish());
  ASSERT_TRUE(read.Finish());

  EXPECT_NEAR(ShareOf(wire().From(pair.alice, [](const Packet& p) { return !p.is_ack(); })), 0.02,
              0.0004);
  const Packets requests = wire().From(pair.alice, &Packet::is_request);
  const Packets responses = wire().ReadResponsesFrom(pair.alice);
  EXPECT_LT(responses.at(10).time, requests.at(40).time);
  EXPECT_LT(requests.at(10).time, responses.at(40).time);
}

TEST_F(RateTest, ManyKeepTheirRatesWhileAnotherTakesTheRest) {
  constexpr std::size_t kLength = 3 << 20;
  std::deque<Pair> pairs;
  std::deque<Transfer> transfers;
  const auto share_of = [](std::size_t index) { return 0.002 * static_cast<double>(index + 1); };
  for (std::size_t i = 0; i < 16; ++i) {
    Pair& pair = pairs.emplace_back(Connect());
    Limit(pair.alice, share_of(i));
    transfers.emplace_back(pair.alice, pair.bob, TransferOptions{Opcode::kWrite, 12'000 * (i + 1)});
  }
  Pair greedy = Connect({.memory_bytes = kLength + 4096});
  Transfer bulk(greedy.alice, greedy.bob, {Opcode::kWrite, kLength});

  for (Transfer& transfer : transfers) transfer.Post();
  bulk.Post();
  ASSERT_TRUE(bulk.Finish(2ms));
  for (Transfer& transfer : transfers) ASSERT_TRUE(transfer.Finish());

  double taken = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    EXPECT_NEAR(ShareOf(wire().RequestsFrom(pairs[i].alice)) / share_of(i), 1, 0.02) << i;
    taken += share_of(i);
  }
  EXPECT_GT(ShareOf(wire().RequestsFrom(greedy.alice)), 0.9 * (1 - taken));
}

TEST_F(RateTest, IdleTimeBuysNoBurst) {
  Pair pair = Connect();
  Limit(pair.alice, 0.01);
  // The limiter's clock wraps after 2^28 ns.
  for (const Time idle : {Time{100us}, Time{150ms}, Time{(1 << 28) - 30'000}, Time{5s}}) {
    ASSERT_TRUE(Moves(pair.alice, pair.bob, {Opcode::kWrite, 8}));
    RunFor(idle);
    const auto earlier = static_cast<std::ptrdiff_t>(wire().RequestsFrom(pair.alice).size());

    ASSERT_TRUE(Moves(pair.alice, pair.bob, {Opcode::kWrite, 32 << 10}));

    const Packets sent = wire().RequestsFrom(pair.alice);
    EXPECT_NEAR(ShareOf({sent.begin() + earlier, sent.end()}), 0.01, 0.0002) << idle.count();
  }
}

TEST_F(RateTest, LiftingItEndsAWait) {
  Pair pair = Connect();
  Limit(pair.alice, 1.0 / kFullRate);
  Transfer transfer(pair.alice, pair.bob, {Opcode::kWrite, 100'000});
  transfer.Post();
  RunFor(1ms);
  ASSERT_EQ(wire().RequestsFrom(pair.alice).size(), 1U);

  Limit(pair.alice, 0);

  EXPECT_TRUE(transfer.Finish(15us));
}

TEST_F(RateTest, EveryOperationSurvivesLossAndAHostileHost) {
  platform().hostile = true;
  platform().faults.loss = 0.02;
  Pair pair = Connect();
  Limit(pair.alice, 0.05);
  Limit(pair.bob, 0.2);
  Batch batch(pair.alice, pair.bob);
  for (std::size_t i = 0; i < 100; ++i) batch.Add({kOperations[i % kOperations.size()], 37 * i});

  batch.Post();

  EXPECT_TRUE(batch.Finish(5ms));
  EXPECT_GT(nic(0).Count("tx_resent"), 0U);
}

}  // namespace
}  // namespace skerry::cosim
