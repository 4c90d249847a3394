// Queue pairs and directions that share a link. Times are simulated, and compared with each other.

#include <algorithm>
#include <deque>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

class SharingTest : public TwoNicsTest {
 protected:
  // Long lists and mixed sizes.
  Batch MixedBatch(Side& requester, Side& responder) {
    Batch batch(requester, responder);
    for (std::size_t i = 0; i < 200; ++i) {
      const std::size_t length = i % 7 == 0 ? 9000 : 10 * i;
      batch.Add({.opcode = kOperations[i % kOperations.size()],
                 .length = length,
                 .pieces = random().Split(length, 1 + i % 14),
                 .receive_pieces = random().Split(length, 4)});
    }
    return batch;
  }

  static Batch Writes(Side& requester, Side& responder) {
    Batch batch(requester, responder);
    for (int i = 0; i < 128; ++i) {
      batch.Add({Opcode::kWrite, 4096});
    }
    return batch;
  }

  Time TimeOfWrites(Side& alice, Side& bob) {
    Batch batch = Writes(alice, bob);
    const Time start = Now();
    EXPECT_TRUE(batch.PostAndFinish());
    return Now() - start;
  }
};

TEST_F(SharingTest, ManyQueuePairsDoNotAskForMoreReadsThanTheNicCanTake) {
  platform().hostile = false;  // A host that stalls its writes may rightly cause drops.
  constexpr std::size_t kPairs = 160;
  std::deque<Pair> pairs;
  while (pairs.size() < kPairs) {
    pairs.push_back(
        Connect({.max_reads_out = 32, .max_reads_in = 32, .depth = 32, .memory_bytes = 32 << 10}));
  }
  for (const std::size_t length : {64, 512}) {
    std::vector<Batch> batches;
    for (auto& [alice, bob] : pairs) {
      Batch& batch = batches.emplace_back(alice, bob);
      for (int i = 0; i < 32; ++i) {
        batch.Add({Opcode::kRead, length});
      }
    }
    for (Batch& batch : batches) {
      batch.Post();
    }
    for (Batch& batch : batches) {
      ASSERT_TRUE(batch.Finish());
    }
    EXPECT_EQ(nic(0).Count("rx_overflow"), 0U) << length << " bytes";
  }
  EXPECT_GT(nic(0).Count("stall_read_pace_cycles"), 0U);
}

TEST_F(SharingTest, AThousandReadsCompleteInOrderWithinTheReadDepth) {
  constexpr std::size_t kReads = 1000;
  constexpr std::size_t kQueueDepth = 64;
  constexpr int kReadDepth = 16;
  auto [alice, bob] =
      Connect({.max_reads_out = kReadDepth, .max_reads_in = kReadDepth, .depth = kQueueDepth});
  std::deque<Transfer> posted;

  for (std::size_t done = 0; done < kReads; ++done) {
    while (posted.size() < std::min(kQueueDepth, kReads - done)) {
      posted.emplace_back(alice, bob, TransferOptions{Opcode::kRead, 2048}).Post();
    }
    ASSERT_TRUE(posted.front().Finish());
    posted.pop_front();
  }

  int outstanding = 0;
  for (const Wire::Entry& entry : wire().log()) {
    outstanding += int{entry.packet.opcode == kReadRequest} - int{entry.packet.opcode == kReadLast};
    ASSERT_LE(outstanding, kReadDepth);
  }
  EXPECT_EQ(wire().From(alice).size(), kReads);
}

TEST_F(SharingTest, AStalledQueuePairDoesNotSlowAnother) {
  platform().hostile = false;  // Its own stalls make two equal runs differ by up to 9%.
  constexpr SideOptions kRoomy = {.mtu = Mtu::k4096, .memory_bytes = 1 << 20};
  auto [alice, bob] = Connect(kRoomy);
  const Time alone = TimeOfWrites(alice, bob);

  auto [orphan, dead] = Connect({.timeout = 2});
  wire().DropAll(orphan);
  auto [refused, without_receives] = Connect();
  auto [fenced, slow] = Connect({.timeout = 0, .max_reads_out = 1});
  wire().DropAll(slow);
  for (int i = 0; i < 4; ++i) {
    orphan.PostWrite(RandomBytes(64), dead.remote_buffer());
    refused.PostSend(RandomBytes(64));
  }
  fenced.PostRead(8, slow.remote_buffer());
  for (int i = 0; i < 200; ++i) {
    fenced.Post({.opcode = Opcode::kWrite, .fence = true});
  }

  EXPECT_LT(TimeOfWrites(alice, bob), alone * 21 / 20);
  EXPECT_THAT(orphan.AwaitCompletion(), CompletedWith(kRetryExceeded));
  EXPECT_GT(wire().NaksFrom(without_receives).size(), 3U);
}

TEST_F(SharingTest, LargeMessagesOfManyQueuePairsTakeTurns) {
  constexpr std::size_t kLength = 256 << 10;
  constexpr std::size_t kPackets = kLength / 4096;
  std::deque<Pair> pairs;
  std::vector<Transfer> transfers;
  // All the data leaves NIC 0: as WRITEs and SENDs of its own, and as responses to the peer's
  // READs.
  for (int i = 0; i < 12; ++i) {
    auto& [alice, bob] =
        pairs.emplace_back(Connect({.mtu = Mtu::k4096, .timeout = 8, .memory_bytes = 2 * kLength}));
    const Opcode opcode = std::array{Opcode::kWrite, Opcode::kSend, Opcode::kRead}[i % 3];
    const bool is_read = opcode == Opcode::kRead;
    transfers.emplace_back(is_read ? bob : alice, is_read ? alice : bob,
                           TransferOptions{opcode, kLength});
  }
  auto [latecomer, its_peer] = Connect();

  for (Transfer& transfer : transfers) {
    transfer.Post();
  }
  RunFor(20us);
  ASSERT_TRUE(Moves(latecomer, its_peer, {Opcode::kWrite, 8}));
  const Time latecomer_done = Now();
  for (Transfer& transfer : transfers) {
    ASSERT_TRUE(transfer.Finish());
  }

  Time first_end = Time::max();
  Time last_half = Time::min();
  for (const Pair& pair : pairs) {
    const Packets packets = wire().From(pair.alice);
    ASSERT_EQ(packets.size(), kPackets);
    first_end = std::min(first_end, packets.back().time);
    last_half = std::max(last_half, packets[kPackets / 2].time);
  }
  EXPECT_LT(last_half, first_end) << "one had ended before another was half done";
  EXPECT_LT(latecomer_done, first_end);
  EXPECT_GT(nic(0).Count("turns_yielded"), 0U);
}

TEST_F(SharingTest, ASmallMessageGetsPastABacklogOfAnyLength) {
  for (const int backlog : {1, 20, 120, 250}) {
    auto [hog, its_peer] = Connect({.mtu = Mtu::k4096, .memory_bytes = 1 << 20});
    auto [alice, bob] = Connect();
    for (int i = 0; i < backlog; ++i) {
      hog.Post({.opcode = Opcode::kWrite,
                .local = hog.outbox().whole(),
                .remote = its_peer.remote_buffer()});
    }
    RunFor(5us);

    alice.PostWrite(RandomBytes(8), bob.remote_buffer());

    // One of the backlog's messages alone takes 86 µs.
    EXPECT_THAT(alice.AwaitCompletion(75us), CompletedOk()) << "behind " << backlog;
  }
}

TEST_F(SharingTest, BothDirectionsRunAtOnceOnAFastHostAndOnASlowOne) {
  // READs load both directions, so the two take about 1.2 times as long as one. In turns it is 2.
  const bool hostile = platform().hostile;
  for (const auto& [pcie, most] : {std::pair{sim::PcieOptions{}, hostile ? 1.5 : 1.3},
                                   std::pair{sim::PcieOptions::Slow(), 1.5}}) {
    PowerDown();
    platform().pcie = pcie;
    auto [alice, bob] =
        Connect({.mtu = Mtu::k4096, .timeout = 7, .receive_sges = 4, .memory_bytes = 2 << 20});
    Time start = Now();
    ASSERT_TRUE(MixedBatch(alice, bob).PostAndFinish());
    const std::chrono::duration<double> one_way = Now() - start;

    Batch there = MixedBatch(alice, bob);
    Batch back = MixedBatch(bob, alice);
    start = Now();
    there.Post();
    back.Post();

    ASSERT_TRUE(there.Finish(2ms));
    ASSERT_TRUE(back.Finish(2ms));
    EXPECT_LT((Now() - start) / one_way, most) << pcie.gbps << " Gb/s";
  }
}

TEST_F(SharingTest, WritesInOneDirectionDoNotSlowThoseInTheOther) {
  platform().hostile = false;
  auto [alice, bob] = Connect({.mtu = Mtu::k4096, .memory_bytes = 4 << 20});
  const std::chrono::duration<double> one_way = TimeOfWrites(alice, bob);

  Batch back = Writes(bob, alice);
  const Time start = Now();
  back.Post();
  TimeOfWrites(alice, bob);
  ASSERT_TRUE(back.Finish());

  EXPECT_LT((Now() - start) / one_way, 1.05);
}

TEST_F(SharingTest, OneQueuePairOutlastsItsRingCounters) {
  constexpr int kChain = 250;
  auto [alice, bob] = Connect({.max_reads_out = 128, .max_reads_in = 128});
  wire().KeepOnlyRecent();
  Must(fabric().SetFaults({.loss = 0.0005}));

  // Half of the 16-bit indices show a comparison that goes stale; two laps take longer.
  for (int done = 0; done < (IsLongRun() ? 140'000 : 34'000); done += kChain) {
    Batch batch(alice, bob);
    for (int i = 1; i <= kChain; ++i) {
      batch.Add({.opcode = Opcode::kRead, .length = 1, .signalled = i == kChain});
    }
    ASSERT_TRUE(batch.PostAndFinish()) << "after " << done;
  }
}

TEST_F(SharingTest, NoQueuePairTimesOutOnASoundLinkWheneverItSends) {
  // Each request leaves at about the time when the timer of the one before would run out.
  constexpr int kRounds = 40;
  std::deque<Pair> pairs;
  std::vector<std::pair<Time, Side*>> schedule;
  for (int i = 0; i < 64; ++i) {
    Pair& pair =
        pairs.emplace_back(Connect({.timeout = 1, .retry_count = 0, .memory_bytes = 4096}));
    Time at{};
    for (int round = 0; round < kRounds; ++round) {
      schedule.emplace_back(at += Time{random().Between(8000, 15'000)}, &pair.alice);
    }
  }
  std::ranges::stable_sort(schedule, {}, &std::pair<Time, Side*>::first);

  const Time start = Now();
  for (const auto& [at, side] : schedule) {
    RunFor(start + at - Now());
    side->Post({.opcode = Opcode::kWrite});
  }
  Settle();

  EXPECT_EQ(nic(0).Count("timeouts"), 0U);
  EXPECT_EQ(nic(0).Count("completions"), schedule.size());
}

TEST_F(SharingTest, EveryQueuePairOfTheNicWorksAtOnce) {
  std::deque<Pair> pairs;
  std::vector<Transfer> transfers;
  for (std::uint32_t i = 0; i < nic().device().limits().queue_pairs; ++i) {
    auto& [alice, bob] = pairs.emplace_back(
        Connect({.timeout = 8, .depth = 1, .cq = {.depth = 2}, .memory_bytes = 4096}));
    transfers.emplace_back(alice, bob,
                           TransferOptions{random().Pick(kOperations), random().Between(0, 1100)});
  }

  for (Transfer& transfer : transfers) {
    transfer.Post();
  }

  for (Transfer& transfer : transfers) {
    ASSERT_TRUE(transfer.Finish(5ms));
  }
}

}  // namespace
}  // namespace skerry::cosim
