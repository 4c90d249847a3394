// Compare-swap and fetch-add between two NICs.

#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>

#include "tests/support/frame.h"
#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

constexpr std::uint64_t kOneToEight = 0x0102'0304'0506'0708;

Bytes BytesOf(std::initializer_list<std::uint8_t> values) {
  const std::span bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

class AtomicTest : public TwoNicsTest {
 protected:
  void ExpectRefused(Side& alice, Side& bob, const SendRequest& culprit, CompletionStatus status) {
    Transfer before(alice, bob, {Opcode::kFetchAdd});
    before.Post();
    const auto id = alice.Post(culprit);
    const auto behind = alice.PostFetchAdd(bob.remote_buffer(), 1);

    ASSERT_TRUE(before.Finish());
    EXPECT_THAT(alice.TakeCompletions(2),
                ElementsAre(CompletedWith(status, id), CompletedWith(kFlushed, behind)));
    EXPECT_THAT(alice.memory(), Untouched());
    EXPECT_THAT(bob.memory(), Untouched());
    EXPECT_EQ(bob.QueryState(), QpState::kError);
    EXPECT_THAT(wire().NaksFrom(bob), SizeIs(1));
  }

  static SendRequest AtomicOn(Side& alice, Opcode opcode, RemoteAddress target) {
    return {.opcode = opcode,
            .local = alice.region().Slice(0, 8),
            .remote = target,
            .compare = 0xEEEE'EEEE'EEEE'EEEE,
            .swap_or_add = 1};
  }
};

TEST_F(AtomicTest, IsBigEndianOnTheWireInHostOrderInMemoryAndExecutedOnceThoughItsAckIsLost) {
  const Bytes on_the_wire = BytesOf({1, 2, 3, 4, 5, 6, 7, 8});
  const Bytes in_memory = BytesOf({8, 7, 6, 5, 4, 3, 2, 1});
  for (const Opcode opcode : kAtomics) {
    auto [alice, bob] = Connect();
    std::ranges::copy(in_memory, bob.memory().begin());
    wire().DropOnce(bob, alice.psn());
    const bool adds = opcode == Opcode::kFetchAdd;

    adds ? alice.PostFetchAdd(bob.remote_buffer(), kOneToEight)
         : alice.PostCompareSwap(bob.remote_buffer(), kOneToEight, 2 * kOneToEight);

    EXPECT_THAT(alice.TakeCompletions(1),
                ElementsAre(CompletedOk({.opcode = opcode, .length = 8})));
    EXPECT_THAT(alice.memory(), HoldsOnly(in_memory));
    EXPECT_THAT(bob.memory(), HoldsOnly(BytesOf({16, 14, 12, 10, 8, 6, 4, 2})));
    const auto answer = AtomicAckOf(alice.psn(), kOneToEight);
    ASSERT_THAT(wire().From(bob), ElementsAre(answer, answer));
    const Bytes request_frame = Encode(wire().From(alice).at(1));
    const Bytes answer_frame = Encode(wire().From(bob).at(1));
    EXPECT_THAT(std::span(request_frame).subspan(kBthOffset + (adds ? 24 : 32), 8),
                SameBytes(on_the_wire));
    EXPECT_THAT(std::span(answer_frame).subspan(kBthOffset + 16, 8), SameBytes(on_the_wire));
  }
  EXPECT_EQ(nic(1).Count("rx_atomics"), 2U);
  EXPECT_EQ(nic(1).Count("rx_atomic_replays"), 2U);
}

TEST_F(AtomicTest, EveryBitIsComparedEveryCarryIsTakenAndTheResultLandsAtAnyAlignment) {
  auto [alice, bob] = Connect();
  for (std::size_t bit = 0; bit < 64; ++bit) {
    SCOPED_TRACE(testing::Message() << "bit " << bit);
    const std::uint64_t ones = ~std::uint64_t{0} >> bit;
    const std::size_t counter = 4096 - 256 + 8 * bit;
    const std::size_t result = 4096 - 32 + bit;
    bob.Store(counter, ones);

    alice.PostCompareSwap(bob.remote_buffer(counter), ones ^ std::uint64_t{1} << bit, 5, result);
    alice.PostFetchAdd(bob.remote_buffer(counter), 1, result);

    ASSERT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedOk(), CompletedOk()));
    ASSERT_EQ(bob.Load(counter), ones + 1);
    ASSERT_THAT(alice.memory().first(8192), HoldsOnly(std::as_bytes(std::span(&ones, 1)), result));
    std::ranges::fill(alice.memory().first(8192), kPoison);
    std::ranges::fill(bob.memory().subspan(counter, 8), kPoison);
  }
  EXPECT_THAT(bob.memory(), Untouched());
}

TEST_F(AtomicTest, EachIsExecutedOnceWhicheverPacketIsLostRepeatedOrLate) {
  constexpr std::size_t kAdds = 4;
  std::uint64_t executed = 0;
  for (const sim::Fate& fate : {sim::Fate{.lost = true}, sim::Fate{.duplicates = 2},
                                sim::Fate{.delay = 3us}, sim::Fate{.delay = 50us}}) {
    for (std::size_t victim = 0; victim < 2 * kAdds; ++victim) {
      SCOPED_TRACE(testing::Message() << "packet " << victim);
      auto [alice, bob] = Connect({.first_psn = Psn{0xFFFFFE},
                                   .timeout = 3,
                                   .max_reads_out = kAdds,
                                   .max_reads_in = kAdds,
                                   .first_index = 0xFFFE,
                                   .memory_bytes = 4096});
      wire().Afflict(victim < kAdds ? alice : bob, WithPsn(alice.psn(victim % kAdds)), fate, 2);
      bob.Store(0, 100);

      for (std::size_t i = 0; i < kAdds; ++i) {
        alice.PostFetchAdd(bob.remote_buffer(), 1, 8 * i);
      }

      ASSERT_THAT(alice.TakeCompletions(kAdds),
                  ElementsAre(CompletedOk(), CompletedOk(), CompletedOk(), CompletedOk()));
      for (std::size_t i = 0; i < kAdds; ++i) {
        ASSERT_EQ(alice.Load(8 * i), 100 + i);
      }
      ASSERT_EQ(bob.Load(0), 100 + kAdds);
      ASSERT_EQ(nic(1).Count("rx_atomics"), executed += kAdds);
    }
  }
}

TEST_F(AtomicTest, AFullWindowAmongOtherRequestsIsAnsweredAgainWhenEveryAnswerIsLost) {
  for (const std::uint32_t window : {1, 5, 128}) {
    for (const bool only_atomics : {true, false}) {
      SCOPED_TRACE(testing::Message() << "window of " << window);
      auto [alice, bob] =
          Connect({.timeout = 7, .max_reads_out = window, .max_reads_in = window, .depth = 512});
      const auto atomics = nic(1).Count("rx_atomics");
      std::size_t posted = 0;
      Batch batch(alice, bob);
      for (std::uint32_t i = 0; i < window + 20; ++i) {
        const bool reads = !only_atomics && random().OneIn(3);
        posted += reads ? 0 : 1;
        batch.Add({reads ? Opcode::kRead : random().Pick(kAtomics), random().Between(0, 1100)});
        if (!only_atomics) {
          batch.Add({random().Pick({Opcode::kWrite, Opcode::kSend}), random().Between(0, 100)});
        }
      }
      wire().DropAll(bob);
      batch.Post();
      RunFor(10us);
      Settle();
      const auto fetches = [](const Packet& packet) {
        return packet.opcode == kReadRequest || HasAtomicEth(packet.opcode);
      };
      EXPECT_THAT(wire().From(alice, fetches), SizeIs(window));

      wire().Heal();

      ASSERT_TRUE(batch.Finish(3ms));
      EXPECT_EQ(nic(1).Count("rx_atomics"), atomics + posted);
    }
  }
  EXPECT_EQ(nic(1).Count("rx_atomics_forgotten"), 0U);
}

TEST_F(AtomicTest, ItSeesTheWriteOrSendBeforeItAndLaterRequestsSeeIt) {
  platform().hostile = true;
  platform().pcie.write_latency = 2us;
  auto [alice, bob] = Connect({.timeout = 7});
  for (int round = 0; round < 16; ++round) {
    const auto first = RandomBytes(3000);
    const auto second = RandomBytes(8);
    std::uint64_t value = 0;
    std::memcpy(&value, &first[2992], sizeof(value));
    const RemoteAddress counter = bob.remote_buffer(2992);
    if (round % 2 == 0) {
      alice.PostWrite(first, bob.remote_buffer());
    } else {
      bob.PostReceive(first.size());
      alice.PostSend(first);
    }
    alice.PostFetchAdd(counter, 3, 0);
    alice.PostCompareSwap(counter, value + 3, 77, 8);
    if (round % 4 < 2) {
      alice.PostRead(8, counter, 16);
    } else {
      alice.PostWrite(second, counter);
    }

    ASSERT_THAT(alice.TakeCompletions(4),
                ElementsAre(CompletedOk(), CompletedOk(), CompletedOk(), CompletedOk()));
    ASSERT_EQ(alice.Load(0), value);
    ASSERT_EQ(alice.Load(8), value + 3);
    if (round % 4 < 2) {
      ASSERT_EQ(alice.Load(16), 77U);
    } else {
      ASSERT_THAT(bob.memory().subspan(2992, 8), SameBytes(second));
    }
  }
}

TEST_F(AtomicTest, ManyQueuePairsOnOneCounterEachDrawOtherNumbers) {
  constexpr std::size_t kEach = 16;
  platform().hostile = true;
  platform().faults = {.loss = 0.03, .duplication = 0.03, .reordering = 0.03};
  const MemoryRegion counter = nic(1).Allocate(8, kEveryRight);
  std::ranges::fill(counter.bytes(), std::byte{0});
  const SideOptions options = {.timeout = 8, .memory_bytes = 4096};
  std::deque<Pair> pairs;
  for (int i = 0; i < 12; ++i) {
    pairs.push_back(Join(Side(nic(i % 4 == 0 ? 1 : 0), options), Side(nic(1), options)));
  }

  for (std::size_t i = 0; i < kEach; ++i) {
    for (Pair& pair : pairs) {
      pair.alice.PostFetchAdd(counter.remote().At(0), 1, 8 * i);
    }
  }

  std::vector<std::uint64_t> drawn;
  for (Pair& pair : pairs) {
    for (std::size_t i = 0; i < kEach; ++i) {
      ASSERT_THAT(pair.alice.AwaitCompletion(10ms), CompletedOk());
      drawn.push_back(pair.alice.Load(8 * i));
    }
    EXPECT_TRUE(std::ranges::is_sorted(std::span(drawn).last(kEach)));
  }
  std::ranges::sort(drawn);
  std::vector<std::uint64_t> every_number(drawn.size());
  std::iota(every_number.begin(), every_number.end(), 0);
  EXPECT_EQ(drawn, every_number);
  EXPECT_GT(nic(1).Count("rx_atomic_replays"), 0U);
}

TEST_F(AtomicTest, AMisalignedTargetIsAnInvalidRequest) {
  for (std::size_t offset = 1; offset < 8; ++offset) {
    auto [alice, bob] = Connect();
    ExpectRefused(alice, bob, AtomicOn(alice, kAtomics[offset % 2], bob.remote_buffer(offset)),
                  kRemoteInvalidRequest);
    EXPECT_THAT(nic(1).TakeEvents(),
                ElementsAre(Event{EventKind::kQpInvalidRequest, bob.qp().id()}));
  }

  // An aligned address that its key turns into one that is not.
  auto [alice, bob] = Connect();
  const MemoryRegion shifted =
      Must(MemoryRegion::Register(nic(1).domain(), bob.memory().subspan(60, 64),
                                  {.remote_atomic = true, .virtual_address = 0}));
  ExpectRefused(alice, bob, AtomicOn(alice, Opcode::kFetchAdd, shifted.remote().At(0)),
                kRemoteInvalidRequest);
}

TEST_F(AtomicTest, ItNeedsItsOwnRightInTheQueuePairAndInTheKeyForAllEightBytes) {
  for (const Opcode opcode : kAtomics) {
    auto [alice, bob] = Connect({}, {.remote_atomic = false});
    Transfer(alice, bob, {opcode}).Post();
    EXPECT_THAT(alice.AwaitCompletion(), CompletedWith(kRemoteInvalidRequest));
    auto [carol, dave] = Connect({}, {.remote_write = false, .remote_read = false});
    EXPECT_TRUE(Moves(carol, dave, {opcode}));

    const MemoryRegion only_atomic = nic(1).Allocate(15, {.remote_atomic = true});
    const MemoryRegion all_else =
        nic(1).Allocate(8, {.remote_write = true, .remote_read = true, .virtual_address = 0});
    for (const RemoteAddress target : {all_else.remote().At(0), only_atomic.remote().At(8),
                                       only_atomic.remote().At(-8), RemoteAddress{}}) {
      Pair pair = Connect();
      ExpectRefused(pair.alice, pair.bob, AtomicOn(pair.alice, opcode, target), kRemoteAccessError);
      EXPECT_THAT(nic(1).TakeEvents(),
                  testing::Contains(Event{EventKind::kQpAccessError, pair.bob.qp().id()}));
    }
    EXPECT_THAT(only_atomic.bytes(), Untouched());
    EXPECT_THAT(all_else.bytes(), Untouched());
    carol.Post(AtomicOn(carol, opcode, only_atomic.remote().At(0)));
    EXPECT_THAT(carol.AwaitCompletion(), CompletedOk());
  }
}

TEST_F(AtomicTest, MemoryThatAKeyOrTheHostRefusesFailsIt) {
  AllowDmaFaults();
  const auto withdrawn = [](Nic& nic) {
    MemoryRegion region = nic.Allocate(8, kEveryRight);
    nic.bus().Withdraw(nic.bus().key_config(region.lkey()).device_address());
    return region;
  };
  const MemoryRegion far = withdrawn(nic(1));
  const MemoryRegion near = withdrawn(nic(0));
  const MemoryRegion read_only = nic(0).Allocate(8, {.local_write = false});
  for (const Opcode opcode : kAtomics) {
    auto [alice, bob] = Connect();
    ExpectRefused(alice, bob, AtomicOn(alice, opcode, far.remote().At(0)), kRemoteOperationError);
    for (const MemoryRegion* result : {&near, &read_only}) {
      auto [carol, dave] = Connect();
      carol.Post({.opcode = opcode,
                  .local = result->whole(),
                  .remote = dave.remote_buffer(),
                  .signalled = false});
      EXPECT_THAT(carol.TakeCompletions(1), ElementsAre(CompletedWith(kLocalProtectionError)));
    }

    auto [erin, frank] = Connect();
    nic(1).bus().Withdraw(nic(1).bus().qp_config(frank.qp().number()).response_ring());
    erin.Post(AtomicOn(erin, opcode, frank.remote_buffer()));
    EXPECT_THAT(erin.AwaitCompletion(), CompletedWith(kRemoteOperationError));
  }
  EXPECT_THAT(read_only.bytes(), Untouched());
}

}  // namespace
}  // namespace skerry::cosim
