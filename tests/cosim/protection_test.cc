// Keys, bounds, rights and domains, and what happens when the host refuses an access.

#include <algorithm>
#include <functional>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr std::array<std::size_t, 2> kOneAndThreePackets = {100, 2500};

enum class Fault {
  kWrongTag,
  kIndexBeyondTable,
  kRevoked,
  kOtherDomain,
  kOneByteBefore,
  kOneByteBeyond,
  kFarBeyond,
  kAddressWraps,
  kMissingRight,
};
constexpr std::array kFaults = {
    Fault::kWrongTag,    Fault::kIndexBeyondTable, Fault::kRevoked,
    Fault::kOtherDomain, Fault::kOneByteBefore,    Fault::kOneByteBeyond,
    Fault::kFarBeyond,   Fault::kAddressWraps,     Fault::kMissingRight};

// A region in the middle of a side's memory, and an access to it that is wrong in one way only.
class Forbidden {
 public:
  // `lesser` has every right that the access does not need.
  Forbidden(Side& side, Fault fault, std::size_t length, MemoryOptions lesser)
      : other_domain_(Must(ProtectionDomain::Create(side.nic().device()))),
        region_(
            Register(side, fault, length, fault == Fault::kMissingRight ? lesser : kOpenToPeer)),
        sge_(region_.whole()) {
    switch (fault) {
      case Fault::kWrongTag:
        sge_.key = LocalKey{Raw(sge_.key) ^ 1U << side.nic().random().Between(0, 7)};
        break;
      case Fault::kIndexBeyondTable:
        sge_.key = LocalKey{Raw(sge_.key) | 1U << side.nic().random().Between(24, 31)};
        break;
      case Fault::kRevoked:
        Must(region_.Close());
        break;
      case Fault::kOneByteBefore:
        --sge_.address;
        break;
      case Fault::kOneByteBeyond:
        ++sge_.address;
        break;
      case Fault::kFarBeyond:
        sge_.address ^= std::uint64_t{1} << side.nic().random().Between(32, 63);
        break;
      case Fault::kAddressWraps:
        sge_.address = -std::uint64_t{8};
        break;
      default:
        break;
    }
  }

  Sge sge() const { return sge_; }
  RemoteAddress remote() const { return {sge_.address, RemoteKey{Raw(sge_.key)}}; }

 private:
  MemoryRegion Register(Side& side, Fault fault, std::size_t length, MemoryOptions options) {
    options.virtual_address = 0x5000;
    return Must(
        MemoryRegion::Register(fault == Fault::kOtherDomain ? other_domain_ : side.nic().domain(),
                               side.memory().subspan(side.ReserveMemory(length), length), options));
  }

  ProtectionDomain other_domain_;
  MemoryRegion region_;
  Sge sge_;
};

class ProtectionTest : public TwoNicsTest {
 protected:
  static constexpr SideOptions kSmall = {.depth = 4, .receive_sges = 2, .memory_bytes = 32 << 10};

  static void ForEachCase(std::span<const Opcode> opcodes,
                          const std::function<void(Opcode, Fault, std::size_t)>& check) {
    for (const Opcode opcode : opcodes) {
      for (const Fault fault : kFaults) {
        for (const std::size_t length : kOneAndThreePackets) {
          SCOPED_TRACE(testing::Message() << opcode << " of " << length << " bytes, fault "
                                          << static_cast<int>(fault));
          check(opcode, fault, length);
          if (HasFailure()) {
            return;
          }
        }
      }
    }
  }

  // Posts `culprit` between two sound requests. The first must succeed and the last be flushed.
  static void ExpectFailsInOrder(Side& alice, Side& bob, SendRequest culprit,
                                 CompletionStatus status) {
    Transfer before(alice, bob, {Opcode::kRead, 2000});
    const Transfer behind(alice, bob, {Opcode::kWrite, 10});
    culprit.id = alice.NextId();
    culprit.signalled = false;
    Must(alice.qp().PostSend(std::array{before.request(), culprit, behind.request()}));

    ASSERT_TRUE(before.Finish());
    EXPECT_THAT(alice.TakeCompletions(2), ElementsAre(CompletedWith(status, culprit.id),
                                                      CompletedWith(kFlushed, behind.id())));
    EXPECT_EQ(alice.QueryState(), QpState::kError);
  }

  static void Withdraw(Side& side, const MemoryRegion& region) {
    TappedBus& bus = side.nic().bus();
    bus.Withdraw(bus.key_config(region.lkey()).device_address());
  }
};

TEST_F(ProtectionTest, AWrongRemoteKeyOrRangeFailsBothEndsAndTouchesNothing) {
  const std::array opcodes = {Opcode::kWrite, Opcode::kWriteWithImmediate, Opcode::kRead};
  ForEachCase(opcodes, [&](Opcode opcode, Fault fault, std::size_t length) {
    auto [alice, bob] = Connect(kSmall);
    const bool is_read = opcode == Opcode::kRead;
    const Forbidden target(bob, fault, length, {.remote_write = is_read, .remote_read = !is_read});
    Transfer culprit(alice, bob, {opcode, length});
    culprit.remote() = target.remote();
    bob.PostReceive(0);
    const auto faults = nic(1).Count("rx_key_faults");

    ExpectFailsInOrder(alice, bob, culprit.request(), kRemoteAccessError);

    EXPECT_THAT(wire().NaksFrom(bob), ElementsAre(NakAt(alice.psn(2), kAccessNak)));
    EXPECT_THAT(alice.memory(), Untouched());
    EXPECT_THAT(bob.memory(), Untouched());
    EXPECT_EQ(bob.QueryState(), QpState::kError);
    EXPECT_GT(nic(1).Count("rx_key_faults"), faults);
    // Only a last packet says that a WRITE has immediate data, and so has a completion to report
    // in.
    const bool reported = opcode == Opcode::kWriteWithImmediate && length < 1024;
    EXPECT_THAT(bob.TakeCompletions(),
                ElementsAre(CompletedWith(reported ? kLocalAccessError : kFlushed)));
    EXPECT_EQ(nic(1).TakeEvents(),
              std::vector<Event>(reported ? 0 : 1, {EventKind::kQpAccessError, bob.qp().id()}));
  });
}

TEST_F(ProtectionTest, AWrongLocalKeyOrRangeSendsNothingOfItsOwnOrLater) {
  const std::array opcodes = {Opcode::kWrite, Opcode::kSendWithImmediate};
  ForEachCase(opcodes, [&](Opcode opcode, Fault fault, std::size_t length) {
    auto [alice, bob] = Connect(kSmall);
    const Forbidden source(alice, fault, length, {.local_write = false});
    Transfer culprit(alice, bob, {opcode, length});
    culprit.sges() = {source.sge()};
    culprit.PostReceive();
    if (fault == Fault::kMissingRight) {  // Local reads need none.
      culprit.PostRequest();
      EXPECT_THAT(alice.AwaitCompletion(), CompletedOk());
      return;
    }
    const auto faults = nic(0).Count("tx_key_faults");

    ExpectFailsInOrder(alice, bob, culprit.request(), kLocalProtectionError);

    // Keys are checked for each packet, and only the last reaches beyond the region.
    const std::size_t sound = fault == Fault::kOneByteBeyond ? length / 1024 : 0;
    EXPECT_LE(wire().From(alice).size(), 1 + sound);
    EXPECT_THAT(bob.TakeCompletions(), IsEmpty());
    EXPECT_THAT(bob.memory(), Untouched());  // What was sent is poison itself.
    EXPECT_EQ(bob.QueryState(), QpState::kReadyToSend);
    EXPECT_GT(nic(0).Count("tx_key_faults"), faults);
    EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
  });
}

TEST_F(ProtectionTest, AReadDoesNotLandThroughAWrongLocalKeyOrRange) {
  ForEachCase(std::array{Opcode::kRead}, [&](Opcode opcode, Fault fault, std::size_t length) {
    auto [alice, bob] = Connect(kSmall);
    const Forbidden target(alice, fault, length, {.local_write = false, .remote_read = true});
    Transfer culprit(alice, bob, {opcode, length});
    culprit.sges() = {target.sge()};

    ExpectFailsInOrder(alice, bob, culprit.request(), kLocalProtectionError);

    const std::size_t sound = fault == Fault::kOneByteBeyond ? length / 1024 * 1024 : 0;
    EXPECT_LE(alice.memory().size() - std::ranges::count(alice.memory(), kPoison), sound);
  });
}

TEST_F(ProtectionTest, ASendDoesNotLandThroughAWrongLocalKeyOrRange) {
  ForEachCase(std::array{Opcode::kSend}, [&](Opcode opcode, Fault fault, std::size_t length) {
    auto [alice, bob] = Connect(kSmall);
    const Forbidden target(bob, fault, length, {.local_write = false, .remote_read = true});
    Transfer culprit(alice, bob, {opcode, length});
    culprit.receive_sges() = {target.sge()};
    culprit.PostReceive();
    bob.PostReceive(10);

    ExpectFailsInOrder(alice, bob, culprit.request(), kRemoteOperationError);

    EXPECT_THAT(bob.TakeCompletions(),
                ElementsAre(CompletedWith(kLocalProtectionError, culprit.receive_id()),
                            CompletedWith(kFlushed)));
    const std::size_t sound = fault == Fault::kOneByteBeyond ? length / 1024 * 1024 : 0;
    EXPECT_LE(bob.memory().size() - std::ranges::count(bob.memory(), kPoison), sound);
    EXPECT_THAT(nic(1).TakeEvents(), IsEmpty());
  });
}

TEST_F(ProtectionTest, EveryEntryOfAListIsChecked) {
  for (const Opcode opcode : {Opcode::kWrite, Opcode::kRead, Opcode::kSend}) {
    for (const std::size_t wrong : {0, 1, 2, 7, 13}) {
      SCOPED_TRACE(testing::Message() << opcode << ", entry " << wrong);
      auto [alice, bob] = Connect({.receive_sges = 14});
      const std::vector<std::size_t> list(14, 150);
      Transfer culprit(alice, bob, {opcode, 2100, list, list});
      Sge& sge = (opcode == Opcode::kSend ? culprit.receive_sges() : culprit.sges())[wrong];
      sge.key = LocalKey{Raw(sge.key) ^ 1};
      culprit.PostReceive();

      ExpectFailsInOrder(alice, bob, culprit.request(),
                         opcode == Opcode::kSend ? kRemoteOperationError : kLocalProtectionError);

      Side& target = opcode == Opcode::kRead ? alice : bob;
      if (opcode != Opcode::kWrite) {
        EXPECT_THAT(target.memory().subspan(sge.address - target.region().address(), sge.length),
                    Untouched());
      }
    }
  }
}

TEST_F(ProtectionTest, AQueuePairThatForbidsAnOperationFindsItInvalid) {
  for (const Opcode opcode : {Opcode::kWrite, Opcode::kWriteWithImmediate, Opcode::kRead}) {
    const bool is_read = opcode == Opcode::kRead;
    auto [alice, bob] = Connect({}, {.remote_write = is_read, .remote_read = !is_read});
    ASSERT_TRUE(Moves(alice, bob, {is_read ? Opcode::kWrite : Opcode::kRead, 100}));

    Transfer(alice, bob, {opcode, 100}).Post();

    EXPECT_THAT(alice.AwaitCompletion(), CompletedWith(kRemoteInvalidRequest));
    EXPECT_THAT(alice.memory(), Untouched());
    EXPECT_THAT(bob.memory(), Untouched());
  }
}

TEST_F(ProtectionTest, ASendLongerThanItsReceiveFailsAtBothEnds) {
  for (const auto& [length, room] : std::vector<std::pair<std::size_t, std::size_t>>{
           {1, 0}, {100, 99}, {1025, 1024}, {3000, 100}, {3000, 1500}, {3000, 2999}}) {
    SCOPED_TRACE(testing::Message() << length << " bytes into " << room);
    auto [alice, bob] = Connect(kSmall);
    const std::array list = {bob.region().Slice(0, room / 2),
                             bob.region().Slice(room / 2, room - room / 2)};
    Must(bob.qp().PostReceive({.id = 50, .local = list}));
    bob.PostReceive(4000, 4000);

    ExpectFailsInOrder(alice, bob, {.local = alice.Stage(RandomBytes(length))},
                       kRemoteInvalidRequest);

    EXPECT_THAT(bob.TakeCompletions(),
                ElementsAre(CompletedWith(kLocalLengthError, 50), CompletedWith(kFlushed)));
    EXPECT_THAT(bob.memory().subspan(room), Untouched());
    EXPECT_EQ(bob.QueryState(), QpState::kError);
  }
}

TEST_F(ProtectionTest, ARegionRevokedInMidTransferIsNeverTouchedAgain) {
  // The driver unmaps a region as it closes, so the fixture would see a late access.
  for (const Opcode opcode : {Opcode::kWrite, Opcode::kSend, Opcode::kRead}) {
    for (const bool at_requester : {true, false}) {
      SCOPED_TRACE(testing::Message() << opcode << (at_requester ? ", local" : ", remote"));
      auto [alice, bob] = Connect({.mtu = random().Pick(kMtus), .memory_bytes = 2 << 20});
      Transfer(alice, bob, {opcode, 1 << 20}).Post();
      RunFor(Time{random().Between(4000, 6000)});

      Side& revoking = at_requester ? alice : bob;
      const bool is_source = at_requester != (opcode == Opcode::kRead);
      Must((is_source ? revoking.outbox() : revoking.region()).Close());

      const CompletionStatus remote = IsSend(opcode) ? kRemoteOperationError : kRemoteAccessError;
      EXPECT_THAT(alice.AwaitCompletion(),
                  CompletedWith(at_requester ? kLocalProtectionError : remote));
    }
  }
}

TEST_F(ProtectionTest, LocalMemoryThatTheHostRefusesGivesALocalProtectionError) {
  AllowDmaFaults();
  for (const Opcode opcode : {Opcode::kWrite, Opcode::kSend, Opcode::kRead}) {
    for (const std::size_t length : kOneAndThreePackets) {
      SCOPED_TRACE(testing::Message() << opcode << " of " << length << " bytes");
      auto [alice, bob] = Connect();
      const MemoryRegion gone = nic(0).Allocate(length);
      Withdraw(alice, gone);
      bob.PostReceive(length);

      ExpectFailsInOrder(alice, bob,
                         {.opcode = opcode, .local = gone.whole(), .remote = bob.remote_buffer()},
                         kLocalProtectionError);

      if (opcode != Opcode::kRead) {
        EXPECT_THAT(wire().From(alice), SizeIs(1));
      }
    }
  }
  EXPECT_GT(nic(0).Count("dma_read_errors"), 0U);
  EXPECT_GT(nic(0).Count("dma_write_errors"), 0U);
}

TEST_F(ProtectionTest, RemoteMemoryThatTheHostRefusesGivesARemoteOperationError) {
  AllowDmaFaults();
  for (const Opcode opcode : {Opcode::kWrite, Opcode::kSend, Opcode::kRead}) {
    for (const std::size_t length : kOneAndThreePackets) {
      SCOPED_TRACE(testing::Message() << opcode << " of " << length << " bytes");
      auto [alice, bob] = Connect();
      const MemoryRegion gone = nic(1).Allocate(length);
      Withdraw(bob, gone);
      Transfer culprit(alice, bob, {opcode, length});
      culprit.remote() = gone.remote().At(0);
      Must(bob.qp().PostReceive({.local = gone.whole()}));

      ExpectFailsInOrder(alice, bob, culprit.request(), kRemoteOperationError);

      const bool reported = opcode == Opcode::kSend;
      EXPECT_THAT(bob.TakeCompletions(),
                  ElementsAre(CompletedWith(reported ? kLocalProtectionError : kFlushed)));
      EXPECT_EQ(nic(1).TakeEvents(),
                std::vector<Event>(reported ? 0 : 1, {EventKind::kQpFatal, bob.qp().id()}));
      EXPECT_THAT(alice.memory(), Untouched());
    }
  }
}

TEST_F(ProtectionTest, RingsThatTheHostRefusesFailTheirQueuePair) {
  AllowDmaFaults();
  for (const Opcode opcode : {Opcode::kSend, Opcode::kRead}) {
    auto [alice, bob] = Connect();
    const abi::QpConfig& rings = nic(1).bus().qp_config(bob.qp().number());
    nic(1).bus().Withdraw(opcode == Opcode::kSend ? rings.receive_ring() : rings.response_ring());

    Transfer(alice, bob, {opcode, 100}).Post();

    EXPECT_THAT(alice.AwaitCompletion(), CompletedWith(kRemoteOperationError)) << opcode;
    EXPECT_EQ(bob.QueryState(), QpState::kError);
    EXPECT_THAT(bob.memory(), Untouched());
  }

  auto [alice, bob] = Connect();
  nic(0).bus().Withdraw(nic(0).bus().qp_config(alice.qp().number()).send_ring());
  const auto id = alice.PostWrite(RandomBytes(8), bob.remote_buffer());
  EXPECT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedWith(kLocalOperationError, id)));
  EXPECT_THAT(wire().From(alice), IsEmpty());
}

}  // namespace
}  // namespace skerry::cosim
