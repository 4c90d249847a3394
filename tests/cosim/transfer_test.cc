// Messages of every operation, size and shape, between two NICs on a sound link.

#include "tests/support/transfer.h"

#include <algorithm>
#include <numeric>

#include "tests/support/frame.h"
#include "tests/support/matchers.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::array kPlainOperations = {Opcode::kWrite, Opcode::kSend, Opcode::kRead};

class TransferTest : public TwoNicsTest {};

TEST_F(TransferTest, AWriteLandsAndCompletesAtTheRequesterAlone) {
  auto [alice, bob] = Connect();
  const auto message = RandomBytes(64);

  const auto id = alice.PostWrite(message, bob.remote_buffer(128));

  ASSERT_THAT(alice.AwaitCompletion(), CompletedOk({.id = id, .opcode = Opcode::kWrite}));
  EXPECT_THAT(bob.memory(), HoldsOnly(message, 128));
  EXPECT_THAT(bob.TakeCompletions(), IsEmpty());
  EXPECT_THAT(wire().From(alice), ElementsAre(PacketAt(kWriteOnly, alice.psn())));
  EXPECT_THAT(wire().From(bob), ElementsAre(AckOf(alice.psn(), 1)));
}

TEST_F(TransferTest, ASendFillsTheStartOfTheOldestReceive) {
  auto [alice, bob] = Connect();
  const auto message = RandomBytes(100);
  const auto oldest = bob.PostReceive(500, 1000);
  bob.PostReceive(500, 2000);

  alice.PostSend(message);

  ASSERT_THAT(alice.AwaitCompletion(), CompletedOk({.opcode = Opcode::kSend}));
  EXPECT_THAT(bob.TakeCompletions(1),
              ElementsAre(CompletedOk({.id = oldest, .opcode = Opcode::kReceive, .length = 100})));
  EXPECT_THAT(bob.memory(), HoldsOnly(message, 1000));
}

TEST_F(TransferTest, AReadFetchesThePeersMemory) {
  auto [alice, bob] = Connect();
  const auto message = RandomBytes(100);

  alice.PostRead(100, bob.Offer(message), 300);

  ASSERT_THAT(alice.AwaitCompletion(), CompletedOk({.opcode = Opcode::kRead, .length = 100}));
  EXPECT_THAT(alice.memory(), HoldsOnly(message, 300));
  EXPECT_THAT(bob.TakeCompletions(), IsEmpty());
  EXPECT_THAT(wire().From(bob), ElementsAre(PacketAt(kReadOnly, alice.psn())));
}

TEST_F(TransferTest, AWriteWithImmediateDataTakesAReceiveAndLeavesItsBufferAlone) {
  auto [alice, bob] = Connect();
  const auto message = RandomBytes(2500);
  bob.PostReceive(8, 5000);

  alice.Post({.opcode = Opcode::kWriteWithImmediate,
              .local = alice.Stage(message),
              .remote = bob.remote_buffer(),
              .immediate = 0x0102'0304});

  ASSERT_THAT(bob.AwaitCompletion(), CompletedOk({.opcode = Opcode::kReceiveWriteWithImmediate,
                                                  .length = 2500,
                                                  .immediate = 0x0102'0304}));
  EXPECT_THAT(bob.memory(), HoldsOnly(message));
  EXPECT_EQ(wire().From(alice).back().immediate, 0x0102'0304U);
}

TEST_F(TransferTest, ASmallMessageFollowsOneOfTwoMtus) {
  for (const Opcode opcode : kOperations) {
    auto [alice, bob] = Connect({.mtu = Mtu::k4096});
    Batch batch(alice, bob);
    batch.Add({opcode, 8192});
    batch.Add({opcode, 5});

    ASSERT_TRUE(batch.PostAndFinish());
    EXPECT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
  }
}

TEST_F(TransferTest, MessagesAreCutAtEveryMtu) {
  for (const Mtu mtu : kMtus) {
    auto [alice, bob] = Connect({.mtu = mtu});
    Batch batch(alice, bob);
    Packets responses;
    Psn psn = alice.psn();
    for (const Opcode opcode : kOperations) {
      const std::size_t full = Raw(mtu);
      for (const std::size_t length : {full - 1, full, full + 1, 2 * full, 2 * full + 1}) {
        const Transfer& transfer = batch.Add({opcode, length});
        if (opcode == Opcode::kRead) {
          std::ranges::copy(ReadResponses(transfer.data(), psn, mtu), back_inserter(responses));
        }
        psn = psn + PsnsOf(length, mtu);
      }
    }

    ASSERT_TRUE(batch.PostAndFinish());
    EXPECT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
    EXPECT_THAT(wire().ReadResponsesFrom(bob), SamePackets(responses));
  }
}

TEST_F(TransferTest, EveryShortLengthIsPaddedWithZerosThatNeverReachMemory) {
  fabric().ObserveFrames([](const sim::Frame& frame, const sim::Fate&) {
    if (const auto packet = Decode(frame.bytes); packet && packet->pad != 0) {
      EXPECT_THAT(frame.bytes.last(4 + packet->pad).first(packet->pad),
                  SameBytes(Bytes(packet->pad)));
    }
  });
  for (const Opcode opcode : kOperations) {
    auto [alice, bob] = Connect();
    Batch batch(alice, bob);
    for (std::size_t length = 0; length <= 131; ++length) {
      batch.Add({opcode, length});
    }

    ASSERT_TRUE(batch.PostAndFinish());
    EXPECT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
  }
}

TEST_F(TransferTest, AnyAlignmentOfTheSourceMeetsAnyOfTheTarget) {
  auto [alice, bob] = Connect({.mtu = Mtu::k256, .max_reads_out = 128, .max_reads_in = 128});
  for (std::size_t source = 0; source < 64; ++source) {
    Batch batch(alice, bob);
    for (std::size_t target = 0; target < 64; ++target) {
      batch.Add({.opcode = kPlainOperations[(source + target) % 3],
                 .length = random().Between(1, 300),
                 .source_alignment = source,
                 .target_alignment = target});
    }
    ASSERT_TRUE(batch.PostAndFinish()) << "from alignment " << source;
  }
}

TEST_F(TransferTest, AnUnalignedRegionOverSeveralPagesIsUsedToItsLastByte) {
  constexpr std::size_t kLength = 3 * 4096 + 77;
  auto [alice, bob] = Connect({.mtu = Mtu::k4096});
  for (const std::size_t start : {1, 4095, 4096 - 64, 2049}) {
    const std::span buffer = bob.memory().subspan(4096 + start, kLength);
    const auto region =
        Must(MemoryRegion::Register(nic(1).domain(), buffer,
                                    {.remote_write = true,
                                     .remote_read = true,
                                     .virtual_address = 0xFFFF'FFFF'0000'0000 - 99}));
    ASSERT_GT(nic(1).bus().key_config(region.lkey()).device_address(), 0xFFFF'FFFFU);
    const auto message = RandomBytes(kLength);

    alice.PostWrite(message, region.remote().At(0));
    alice.PostRead(kLength, region.remote().At(0), start);

    ASSERT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedOk(), CompletedOk()));
    EXPECT_THAT(bob.memory(), HoldsOnly(message, 4096 + start));
    EXPECT_THAT(alice.memory(), HoldsOnly(message, start));
    std::ranges::fill(alice.memory(), kPoison);
    std::ranges::fill(bob.memory(), kPoison);
  }
}

TEST_F(TransferTest, AMegabyteCrossesInOneMessage) {
  auto [alice, bob] = Connect({.mtu = Mtu::k4096, .memory_bytes = 2 << 20});
  for (const Opcode opcode : kPlainOperations) {
    ASSERT_TRUE(Moves(alice, bob, {opcode, (1 << 20) + 3}));
  }
  EXPECT_EQ(nic(0).Count("tx_resent"), 0U);
}

TEST_F(TransferTest, ListsOfEveryLengthAreGatheredAndScatteredWithEmptyEntriesSkipped) {
  for (const Opcode opcode : kOperations) {
    auto [alice, bob] = Connect({.mtu = Mtu::k256, .receive_sges = 16});
    Batch batch(alice, bob);
    for (std::size_t entries = 1; entries <= 14; ++entries) {
      for (const std::size_t length : {random().Between(0, 40), random().Between(257, 1500)}) {
        batch.Add({.opcode = opcode,
                   .length = length,
                   .pieces = random().Split(length, entries),
                   .receive_pieces = random().Split(length + random().Pick({0, 0, 100}),
                                                    entries + random().Between(0, 2))});
      }
    }

    ASSERT_TRUE(batch.PostAndFinish());
    EXPECT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
  }
}

TEST_F(TransferTest, ListEntriesMayEndExactlyWherePacketsDo) {
  const std::vector<std::vector<std::size_t>> lists = {{256, 256, 256},
                                                       {0, 256, 0, 0, 256, 0},
                                                       {255, 1, 1, 255, 1},
                                                       {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 513},
                                                       {512, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
                                                       {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1},
                                                       {0, 0, 0, 0, 0, 0, 0, 0}};
  auto [alice, bob] = Connect({.mtu = Mtu::k256, .receive_sges = 14});
  Batch batch(alice, bob);
  for (const Opcode opcode : kOperations) {
    for (const auto& list : lists) {
      batch.Add({opcode, std::reduce(list.begin(), list.end()), list, list});
    }
  }

  ASSERT_TRUE(batch.PostAndFinish());
  EXPECT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
}

TEST_F(TransferTest, ReceiveDescriptorsOfEverySizeAreReadToTheirLastEntry) {
  for (const std::uint32_t entries : {1, 2, 4, 5, 8, 9, 16}) {
    auto [alice, bob] = Connect({.mtu = Mtu::k256, .depth = 4, .receive_sges = entries});
    for (int lap = 0; lap < 6; ++lap) {
      ASSERT_TRUE(Moves(alice, bob,
                        {.opcode = Opcode::kSend,
                         .length = std::size_t{50} * entries,
                         .receive_pieces = std::vector<std::size_t>(entries, 50)}));
    }
  }
}

TEST_F(TransferTest, InlineDataOfEveryLengthArrives) {
  auto [alice, bob] = Connect({.mtu = Mtu::k256});
  const std::size_t limit = nic().device().limits().inline_bytes;
  ASSERT_GE(limit, 128U);
  Batch batch(alice, bob);
  for (std::size_t length = 0; length <= limit; ++length) {
    batch.Add({.opcode = kOperations[random().Between(0, 3)], .length = length, .is_inline = true});
  }

  ASSERT_TRUE(batch.PostAndFinish());
  EXPECT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
}

TEST_F(TransferTest, InlineDataAtTheLimitIsCopiedWhenPostedAndOneByteMoreIsRefused) {
  auto [alice, bob] = Connect();
  const auto message = RandomBytes(nic().device().limits().inline_bytes);
  auto scratch = message;
  wire().DropOnce(alice, alice.psn());

  alice.Post({.opcode = Opcode::kWrite, .inline_data = scratch, .remote = bob.remote_buffer()});
  std::ranges::fill(scratch, std::byte{0});
  scratch.emplace_back();
  const PostResult refused = alice.qp().PostSend(
      {.opcode = Opcode::kWrite, .inline_data = scratch, .remote = bob.remote_buffer()});

  EXPECT_EQ(refused.status, PostStatus::kInlineTooLong);
  EXPECT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedOk()));
  EXPECT_THAT(bob.memory(), HoldsOnly(message));
}

TEST_F(TransferTest, OnlySignalledRequestsCompleteAndTheyFreeThoseBefore) {
  auto [alice, bob] = Connect({.depth = 16});
  for (int lap = 0; lap < 8; ++lap) {
    Batch batch(alice, bob);
    for (int i = 0; i < 16; ++i) {
      batch.Add({.opcode = random().Pick(kOperations),
                 .length = random().Between(0, 2100),
                 .signalled = i == 15 || random().OneIn(5)});
    }
    ASSERT_TRUE(batch.PostAndFinish());
    EXPECT_THAT(alice.TakeCompletions(), IsEmpty());
  }
}

TEST_F(TransferTest, TheSolicitedFlagMarksTheLastPacketOfWhatTakesAReceive) {
  auto [alice, bob] = Connect();
  Batch batch(alice, bob);
  for (const Opcode opcode : kOperations) {
    batch.Add({.opcode = opcode, .length = 10, .solicited = true});
    batch.Add({.opcode = opcode, .length = 2100, .solicited = true});
    batch.Add({.opcode = opcode, .length = 10});
  }

  ASSERT_TRUE(batch.PostAndFinish());
  EXPECT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
}

TEST_F(TransferTest, RequestsPostedTogetherEachCarryTheirOwnAddressAndLength) {
  auto [alice, bob] = Connect();
  Batch batch(alice, bob);
  for (const Opcode first : kOperations) {
    for (const Opcode second : kOperations) {
      batch.Add({first, random().Between(1, 3000)});
      batch.Add({second, random().Between(1, 3000)});
    }
  }

  ASSERT_TRUE(batch.PostAndFinish());
  EXPECT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
}

TEST_F(TransferTest, ZeroBytesNeedNoKeyAndTouchNoMemory) {
  auto [alice, bob] = Connect();
  for (Side* side : {&alice, &bob}) {
    for (const MemoryRegion* region : {&side->region(), &side->outbox()}) {
      TappedBus& bus = side->nic().bus();
      bus.Withdraw(bus.key_config(region->lkey()).device_address());
    }
  }
  Must(bob.qp().PostReceive(ReceiveRequest{}));

  for (const Opcode opcode : {Opcode::kWrite, Opcode::kRead, Opcode::kWriteWithImmediate}) {
    alice.Post({.opcode = opcode, .remote = {0xBAD0'0000'0000'0001, RemoteKey{0xBAD'BAD}}});
    ASSERT_THAT(alice.AwaitCompletion(), CompletedOk({.opcode = opcode, .length = 0}));
  }

  EXPECT_THAT(bob.AwaitCompletion(), CompletedOk({.length = 0}));
  EXPECT_THAT(wire().PsnsFrom(alice), ElementsAre(alice.psn(0), alice.psn(1), alice.psn(2)));
  EXPECT_THAT(fabric().dma_faults(), IsEmpty());
}

}  // namespace
}  // namespace skerry::cosim
