// Shared receive queues. Bob's queue pairs share one, and each has a completion queue of its own.

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class SharedReceiveTest : public TwoNicsTest {
 protected:
  SharedReceiveQueue NewQueue(const SharedReceiveQueueOptions& options) {
    return Must(SharedReceiveQueue::Create(nic(1).domain(), options));
  }

  Pair ConnectTo(SharedReceiveQueue& queue, const SideOptions& options = {}) {
    SideOptions sharing = options;
    sharing.shared_receives = &queue;
    return Connect(options, sharing);
  }

  // Bob takes a receive, and Alice is never heard again.
  void OpenAMessage(Side& alice, Side& bob) {
    bob.PostReceive(3000);
    Settle();
    const Psn first = alice.psn();
    wire().Afflict(
        alice, [first](const Packet& packet) { return packet.psn != first; }, {.lost = true},
        Wire::kAlways);
    alice.PostSend(RandomBytes(3000));
    Settle();
  }

  static void ExpectFillsLapAfterLap(Side& alice, Side& bob, std::uint32_t count, int laps) {
    for (int lap = 0; lap < laps; ++lap) {
      Batch batch(alice, bob);
      for (std::uint32_t i = 0; i < count; ++i) {
        batch.Add(
            {.opcode = i % 5 == 4 ? Opcode::kWriteWithImmediate : Opcode::kSend, .length = i % 50});
      }
      ASSERT_TRUE(batch.PostAndFinish()) << "lap " << lap << " of " << count;
    }
  }
};

TEST_F(SharedReceiveTest, InterleavedSendsOfManyQueuePairsEachFillOneReceive) {
  constexpr std::size_t kRoom = 3000;
  constexpr std::size_t kEach = 6;
  SharedReceiveQueue queue = NewQueue({.depth = 64, .max_sges = 3, .first_index = 0xFFF0});
  const MemoryRegion memory = nic(1).Allocate(64 * kRoom);
  for (std::uint64_t id = 0; id < 64; ++id) {
    const std::array list = {memory.Slice(id * kRoom, 7), memory.Slice(id * kRoom + 7, 1000),
                             memory.Slice(id * kRoom + 1007, kRoom - 1007)};
    Must(queue.PostReceive({.id = id, .local = list}));
  }
  std::deque<Pair> pairs;
  for (int i = 0; i < 8; ++i) {
    Pair& pair = pairs.emplace_back(ConnectTo(queue, {.mtu = Mtu::k256, .timeout = 3}));
    // Each stops in the middle of a message, for a time of its own.
    wire().Afflict(pair.alice, WithPsn(pair.alice.psn(1 + 3 * i)), {.lost = true}, 1 + i % 3);
  }

  std::map<const Pair*, std::vector<Bytes>> sent;
  for (std::size_t round = 0; round < kEach; ++round) {
    for (Pair& pair : pairs) {
      pair.alice.PostSend(sent[&pair].emplace_back(RandomBytes(random().Between(1500, kRoom))));
    }
  }

  std::set<std::uint64_t> used;
  bool overtaken = false;
  for (Pair& pair : pairs) {
    const auto completions = pair.bob.TakeCompletions(kEach);
    ASSERT_THAT(completions, SizeIs(kEach));
    for (std::size_t i = 0; i < kEach; ++i) {
      const Completion& done = completions[i];
      ASSERT_THAT(done, CompletedOk({.length = sent[&pair][i].size()}));
      EXPECT_EQ(done.qpn, pair.bob.qp().number());
      EXPECT_THAT(memory.bytes().subspan(done.id * kRoom, kRoom), HoldsOnly(sent[&pair][i]));
      overtaken = overtaken || (i > 0 && done.id > completions[i - 1].id + 1);
      used.insert(done.id);
    }
  }
  EXPECT_TRUE(overtaken);
  EXPECT_THAT(used, SizeIs(pairs.size() * kEach));
  EXPECT_EQ(*used.rbegin(), used.size() - 1) << "They are taken in the order of posting.";
}

TEST_F(SharedReceiveTest, AReceiveThatAStalledPeerHoldsOutlastsManyLapsOfTheOthers) {
  SharedReceiveQueue queue = NewQueue({.depth = 4, .first_index = 0xFF80});
  auto [stalled, holder] = ConnectTo(queue, {.timeout = 12});
  auto [alice, bob] = ConnectTo(queue);
  OpenAMessage(stalled, holder);
  Bytes message;
  for (const Packet& packet : wire().From(stalled)) {
    message.insert(message.end(), packet.payload.begin(), packet.payload.end());
  }

  ExpectFillsLapAfterLap(alice, bob, 3, 80);
  wire().Heal();

  EXPECT_THAT(holder.AwaitCompletion(20ms), CompletedOk({.id = 1, .length = 3000}));
  EXPECT_THAT(holder.memory(), HoldsOnly(message));
  EXPECT_EQ(queue.room(), 4U);
}

TEST_F(SharedReceiveTest, AnEmptyQueueDrawsRnrNaksUntilAReceiveIsPosted) {
  SharedReceiveQueue queue = NewQueue({.depth = 1});
  auto [alice, bob] = ConnectTo(queue);
  for (const Opcode opcode : {Opcode::kSend, Opcode::kWriteWithImmediate}) {
    Transfer transfer(alice, bob, {opcode, 2500});
    const auto naks = nic(1).Count("tx_rnr_naks");
    transfer.PostRequest();
    RunFor(50us);
    EXPECT_GT(nic(1).Count("tx_rnr_naks"), naks + 1);

    transfer.PostReceive();

    ASSERT_TRUE(transfer.Finish());
  }
  EXPECT_EQ(bob.qp().PostReceive(ReceiveRequest{}).status, PostStatus::kSharedReceives);
}

TEST_F(SharedReceiveTest, TheLimitRaisesOneEventEachTimeThatItIsSet) {
  SharedReceiveQueue queue = NewQueue({.depth = 16, .first_index = 0xFFFC});
  Pair pair = ConnectTo(queue);
  const std::vector<Event> event = {{EventKind::kSrqLimit, queue.id()}};
  const auto events_of_taking = [&](std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      pair.alice.PostSend(RandomBytes(2000));
    }
    EXPECT_THAT(pair.bob.TakeCompletions(count), SizeIs(count));
    return nic(1).TakeEvents();
  };
  for (int i = 0; i < 12; ++i) {
    pair.bob.PostReceive(2000);
  }

  Must(queue.SetLimit(9));
  EXPECT_THAT(events_of_taking(3), IsEmpty());
  EXPECT_EQ(events_of_taking(1), event);
  EXPECT_THAT(events_of_taking(2), IsEmpty());

  Must(queue.SetLimit(16));
  EXPECT_THAT(events_of_taking(0), IsEmpty());
  EXPECT_EQ(events_of_taking(3), event);

  Must(queue.SetLimit(3));
  Must(queue.SetLimit(0));
  EXPECT_THAT(events_of_taking(2), IsEmpty());
  Must(queue.SetLimit(1));
  EXPECT_EQ(events_of_taking(1), event);
}

TEST_F(SharedReceiveTest, SettingTheLimitInMidTrafficLosesNoReceive) {
  SharedReceiveQueue queue = NewQueue({.depth = 256});
  auto [alice, bob] = ConnectTo(queue);
  Batch batch(alice, bob);
  for (int i = 0; i < 250; ++i) {
    batch.Add({Opcode::kSend, 800});
  }
  batch.Post();

  for (int i = 0; i < 16; ++i) {
    Must(queue.SetLimit(256));
  }

  ASSERT_TRUE(batch.Finish());
  EXPECT_THAT(nic(1).TakeEvents(), testing::Contains(Event{EventKind::kSrqLimit, queue.id()}));
}

TEST_F(SharedReceiveTest, AFailedQueuePairFlushesOnlyWhatItTookAndThenSaysSoOnce) {
  SharedReceiveQueue queue = NewQueue({.depth = 4});
  auto [alice, bob] = ConnectTo(queue);
  for (const bool holds : {false, true}) {
    auto [stalled, failing] = ConnectTo(queue, {.timeout = 0});
    if (holds) {
      OpenAMessage(stalled, failing);
    }
    Transfer waiting(alice, bob, {Opcode::kSend, 100});
    waiting.PostReceive();
    Settle();

    Must(failing.qp().Modify(QpState::kError));

    EXPECT_EQ(Must(nic(1).device().WaitForEvent(kPatience)),
              (Event{EventKind::kQpLastReceive, failing.qp().id()}));
    if (holds) {
      EXPECT_THAT(failing.cq().Poll(), CompletedWith(kFlushed, 1));
    }
    Must(failing.qp().Modify(QpState::kError));
    EXPECT_THAT(failing.TakeCompletions(), IsEmpty());
    EXPECT_THAT(nic(1).TakeEvents(), IsEmpty());
    waiting.PostRequest();
    EXPECT_TRUE(waiting.Finish());
  }
}

TEST_F(SharedReceiveTest, AMessageThatFailsItsQueuePairCostsOnlyTheReceivesThatItTook) {
  SharedReceiveQueue queue = NewQueue({.depth = 8});
  auto [alice, bob] = ConnectTo(queue);
  auto [culprit, failing] = ConnectTo(queue);
  for (int i = 0; i < 8; ++i) {
    bob.PostReceive(100);
  }

  for (int i = 0; i < 3; ++i) {
    culprit.PostSend(RandomBytes(101));
  }

  EXPECT_THAT(culprit.AwaitCompletion(), CompletedWith(kRemoteInvalidRequest));
  EXPECT_THAT(nic(1).TakeEvents(),
              ElementsAre(Event{EventKind::kQpLastReceive, failing.qp().id()}));
  const auto taken = failing.TakeCompletions(1);
  ASSERT_THAT(taken, SizeIs(testing::AllOf(testing::Ge(1U), testing::Le(3U))));
  for (std::uint64_t id = 1; id <= 8; ++id) {
    if (id <= taken.size()) {
      EXPECT_THAT(taken[id - 1], CompletedWith(id == 1 ? kLocalLengthError : kFlushed, id));
    } else {
      alice.PostSend(RandomBytes(100));
      EXPECT_THAT(bob.AwaitCompletion(), CompletedOk({.id = id}));
    }
  }
}

TEST_F(SharedReceiveTest, AQueuePairThatEndsInMidMessageOrUnpolledLosesNoSlot) {
  SharedReceiveQueue queue = NewQueue({.depth = 4});
  auto [alice, bob] = ConnectTo(queue);
  for (int round = 0; round < 24; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    auto [sender, doomed] = ConnectTo(
        queue,
        {.service = round % 4 < 2 ? Service::kReliable : Service::kUnreliable, .timeout = 0});
    std::size_t posted = 4;
    if (round % 3 == 0) {
      posted = 1;
      OpenAMessage(sender, doomed);
    } else {
      for (std::size_t i = 0; i < posted; ++i) {
        bob.PostReceive(30'000);
        sender.PostSend(RandomBytes(random().Between(1, 30'000)));
      }
      RunFor(Time{random().Between(0, 5000)});
    }

    Must(round % 2 == 0 ? doomed.qp().Close() : doomed.qp().Modify(QpState::kReset));

    EXPECT_THAT(doomed.TakeCompletions(), IsEmpty());
    // What it had not taken is still posted, and the rest is free again.
    for (std::uint32_t left = 4 - queue.room(); left > 0; --left) {
      ASSERT_EQ(posted, 4U);
      alice.Post({.signalled = false});
      ASSERT_THAT(bob.AwaitCompletion(), CompletedOk());
    }
    std::ranges::fill(bob.memory(), kPoison);
    ExpectFillsLapAfterLap(alice, bob, 4, 1);
  }
}

TEST_F(SharedReceiveTest, ItsKeysAreOfItsOwnDomainAndThoseOfWritesAreOfTheQueuePairs) {
  ProtectionDomain domain = Must(ProtectionDomain::Create(nic(1).device()));
  SharedReceiveQueue queue = Must(SharedReceiveQueue::Create(domain));
  const MemoryRegion memory = nic(1).Allocate(domain, 4096);
  auto [alice, bob] = ConnectTo(queue);
  const auto message = RandomBytes(3000);
  bob.PostReceive(memory.whole());
  alice.PostSend(message);
  ASSERT_THAT(bob.AwaitCompletion(), CompletedOk());
  ASSERT_THAT(alice.AwaitCompletion(), CompletedOk());
  EXPECT_THAT(memory.bytes(), HoldsOnly(message));
  ASSERT_TRUE(Moves(alice, bob, {Opcode::kWriteWithImmediate, 3000}));

  Transfer(alice, bob, {Opcode::kSend, 10}).Post();
  EXPECT_THAT(bob.AwaitCompletion(), CompletedWith(kLocalProtectionError));

  auto [carol, dave] = ConnectTo(queue);
  dave.PostReceive(0);
  carol.Post({.opcode = Opcode::kWriteWithImmediate,
              .inline_data = Bytes(8),
              .remote = memory.remote().At(0)});
  EXPECT_THAT(carol.AwaitCompletion(), CompletedWith(kRemoteAccessError));
  EXPECT_THAT(bob.memory(), Untouched());
  EXPECT_THAT(memory.bytes(), HoldsOnly(message));
}

TEST_F(SharedReceiveTest, QueuesOfAnyDepthCanBeFilledLapAfterLapAcrossTheIndexWrap) {
  for (const std::uint32_t depth : {1, 2, 3, 31, 32, 33, 4096}) {
    SharedReceiveQueue queue = NewQueue({.depth = depth, .first_index = 0xFFFF - depth});
    auto [alice, bob] =
        ConnectTo(queue, {.depth = depth, .cq = {.depth = depth}, .memory_bytes = 1 << 20});

    ExpectFillsLapAfterLap(alice, bob, depth, depth < 100 ? 5 : 2);
  }
  EXPECT_GT(nic(1).Count("slot_misses"), 0U);
}

TEST_F(SharedReceiveTest, ManyQueuesWorkAtOnce) {
  std::deque<SharedReceiveQueue> queues;
  std::deque<Pair> pairs;
  std::vector<Batch> batches;
  // More than the engine caches slot numbers for.
  for (int i = 0; i < 70; ++i) {
    queues.push_back(
        NewQueue({.depth = 8, .first_index = static_cast<std::uint16_t>(random().Next())}));
    auto& [alice, bob] =
        pairs.emplace_back(ConnectTo(queues.back(), {.timeout = 6, .memory_bytes = 8192}));
    Batch& batch = batches.emplace_back(alice, bob);
    for (int j = 0; j < 8; ++j) {
      batch.Add({Opcode::kSend, random().Between(0, 100)});
    }
  }

  for (Batch& batch : batches) {
    batch.Post();
  }

  for (Batch& batch : batches) {
    ASSERT_TRUE(batch.Finish(2ms));
  }
}

TEST_F(SharedReceiveTest, AllServicesShareOneQueueAndABrokenMessageKeepsItsReceive) {
  SharedReceiveQueue queue = NewQueue({.depth = 2, .max_sges = 2});
  auto [lossy, holder] = ConnectTo(queue, {.service = Service::kUnreliable});
  OpenAMessage(lossy, holder);
  wire().Heal();
  for (const Service service : kServices) {
    auto [alice, bob] = ConnectTo(queue, {.service = service});
    for (const Opcode opcode : OperationsOf(service)) {
      ASSERT_TRUE(Moves(alice, bob, {opcode, service == Service::kDatagram ? 1000U : 2500U}))
          << service;
    }
  }

  const auto message = RandomBytes(2000);
  lossy.PostSend(message);

  EXPECT_THAT(holder.TakeCompletions(1), ElementsAre(CompletedOk({.id = 1, .length = 2000})));
  EXPECT_THAT(holder.memory(), HoldsOnly(message));
}

}  // namespace
}  // namespace skerry::cosim
