// Local invalidation, and SENDs with invalidate.

#include <algorithm>

#include "tests/cosim/window_fixture.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class InvalidationTest : public WindowFixture {
 protected:
  // Keys that no invalidation may name: all are alive, or near one that is.
  struct Bystanders {
    MemoryWindow one;
    MemoryWindow two;
    MemoryWindow unbound;
    std::vector<RemoteKey> keys{};
  };

  Bystanders BystandersOf(Side& bob) {
    Bystanders all{NewWindow(WindowType::k1), NewWindow(WindowType::k2), NewWindow(WindowType::k2)};
    const std::uint32_t two = Raw(Bind(bob, all.two).key);
    all.keys = {Bind(bob, all.one).key, all.unbound.rkey(), bob.region().rkey(), RemoteKey{two ^ 1},
                RemoteKey{two | 1U << 31}};
    return all;
  }

  static constexpr std::size_t kWrongKeys = 5;
};

TEST_F(InvalidationTest, AWindowIsBoundUsedAndInvalidatedUnderEveryTag) {
  auto [alice, bob] = Connect(kSmall);
  MemoryWindow window = NewWindow(WindowType::k2);
  RemoteBuffer remote;
  for (int round = 0; round < 260; ++round) {
    remote = Bind(bob, window);
    ASSERT_EQ(Try(alice, remote.At(0)), kSuccess);

    const auto id = bob.PostInvalidate(remote.key);

    ASSERT_THAT(bob.AwaitCompletion(), CompletedOk({.id = id, .opcode = Opcode::kInvalidate}));
  }
  EXPECT_EQ(Try(alice, remote.At(0)), kRemoteAccessError);
  EXPECT_EQ(nic(1).Count("window_invalidations"), 260U);
}

TEST_F(InvalidationTest, NothingLandsThroughAWindowOnceItsInvalidationHasCompleted) {
  constexpr std::size_t kLong = 200 << 10;
  platform().pcie.write_latency = 2us;
  for (int round = 0; round < 6; ++round) {
    auto [alice, bob] = Connect();
    auto [carol, dave] = Connect(kSmall);
    MemoryWindow window = NewWindow(WindowType::k2);
    const RemoteBuffer remote = Bind(bob, window.NextBinding(bob.region(), 0, kLong, kOpen));
    alice.PostWrite(RandomBytes(kLong), remote.At(0));
    RunFor(Time{random().Between(2000, 6000)});
    Side& revoker = round % 2 == 0 ? bob : dave;

    revoker.PostInvalidate(remote.key);

    // The WRITE may fail Bob's queue pair before the completion is out, and so flush it.
    ASSERT_TRUE(revoker.AwaitCompletion());
    std::ranges::fill(bob.memory(), kPoison);
    EXPECT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedWith(kRemoteAccessError)));
    EXPECT_THAT(bob.memory(), Untouched());
  }
}

TEST_F(InvalidationTest, ALocalOneOfAWrongKeyFailsInItsTurnAndRevokesNothing) {
  auto [alice, bob] = Connect(kSmall);
  const Bystanders bystanders = BystandersOf(bob);
  for (const RemoteKey key : bystanders.keys) {
    auto [carol, dave] = Connect(kSmall);

    dave.PostRead(2000, carol.remote_buffer());
    dave.Post({.opcode = Opcode::kInvalidate, .invalidate = key, .signalled = false});
    dave.PostWrite({}, {});

    EXPECT_THAT(dave.TakeCompletions(3),
                ElementsAre(CompletedOk(), CompletedWith(kLocalOperationError, 2),
                            CompletedWith(kFlushed, 3)))
        << key;
  }
  for (const RemoteKey key : {bystanders.one.rkey(), bystanders.two.rkey(), bob.region().rkey()}) {
    EXPECT_EQ(Try(alice, {bob.remote_buffer(kStart).address, key}), kSuccess);
  }
  EXPECT_EQ(nic(1).Count("window_faults"), kWrongKeys);
}

TEST_F(InvalidationTest, ASendInvalidatesOnceWhateverBecomesOfItsPackets) {
  auto [alice, bob] = Connect({.timeout = 3, .receive_sges = 3});
  MemoryWindow window = NewWindow(WindowType::k2);
  Psn next = alice.psn();
  std::uint64_t invalidations = 0;
  for (const std::size_t length : {0, 10, 1024, 2500}) {
    const std::uint32_t packets = PsnsOf(length, Mtu::k1024);
    for (const sim::Fate& fate :
         {sim::Fate{}, sim::Fate{.lost = true}, sim::Fate{.duplicates = 1}}) {
      for (std::uint32_t victim = 0; victim <= packets; ++victim) {
        SCOPED_TRACE(testing::Message() << length << " bytes, victim " << victim);
        const RemoteKey key = Bind(bob, window).key;
        wire().Afflict(victim < packets ? alice : bob,
                       WithPsn(next + std::min(victim, packets - 1)), fate);
        Transfer send(alice, bob,
                      {.opcode = Opcode::kSendWithInvalidate,
                       .length = length,
                       .receive_pieces = random().Split(length, 3),
                       .is_inline = length == 10,
                       .solicited = random().OneIn(2),
                       .invalidate = key});

        send.Post();

        ASSERT_TRUE(send.Finish());
        Settle();
        ASSERT_THAT(Packets{wire().From(alice, &Packet::is_request).back()},
                    SamePackets({send.ExpectedRequests(next).back()}));
        ASSERT_EQ(nic(1).Count("window_invalidations"), ++invalidations);
        next = next + packets;
      }
    }
  }
  EXPECT_EQ(Try(alice, {bob.remote_buffer(kStart).address, window.rkey()}), kRemoteAccessError);
}

TEST_F(InvalidationTest, ALateDuplicateDoesNotInvalidateTheSameKeyBoundAgain) {
  auto [alice, bob] = Connect({.timeout = 2});
  MemoryWindow window = NewWindow(WindowType::k2);
  const Binding binding = window.NextBinding(bob.region(), kStart, kLength, kOpen);
  Bind(bob, binding);
  wire().Afflict(alice, {}, {.delay = 100us});
  ASSERT_TRUE(
      Moves(alice, bob, {.opcode = Opcode::kSendWithInvalidate, .invalidate = binding.key}));
  Bind(bob, binding);
  ASSERT_EQ(nic(1).Count("rx_duplicates"), 0U);

  RunFor(100us);

  EXPECT_EQ(nic(1).Count("rx_duplicates"), 1U);
  EXPECT_EQ(Try(alice, binding.remote().At(0)), kSuccess);
}

TEST_F(InvalidationTest, TheWriteRightBeforeASendLandsAndTheAccessRightBehindItFails) {
  for (const Opcode behind : {Opcode::kWrite, Opcode::kRead, Opcode::kFetchAdd}) {
    for (const std::size_t length : {0, 10, 2500}) {
      SCOPED_TRACE(testing::Message() << behind << " behind " << length << " bytes");
      auto [alice, bob] = Connect(kSmall);
      MemoryWindow window = NewWindow(WindowType::k2);
      const RemoteBuffer remote = Bind(bob, window);
      const auto message = RandomBytes(kLength);
      const auto receive = bob.PostReceive(length);
      Settle();

      Must(alice.qp().PostSend(std::vector<SendRequest>{{.id = 1,
                                                         .opcode = Opcode::kWrite,
                                                         .local = alice.Stage(message),
                                                         .remote = remote.At(0)},
                                                        {.id = 2,
                                                         .opcode = Opcode::kSendWithInvalidate,
                                                         .local = alice.region().Slice(0, length),
                                                         .invalidate = remote.key},
                                                        {.id = 3,
                                                         .opcode = behind,
                                                         .local = alice.region().Slice(0, 8),
                                                         .remote = remote.At(0),
                                                         .swap_or_add = 1}}));

      EXPECT_THAT(alice.TakeCompletions(3),
                  ElementsAre(CompletedOk(), CompletedOk(), CompletedWith(kRemoteAccessError, 3)));
      EXPECT_THAT(bob.TakeCompletions(1), ElementsAre(CompletedOk({.id = receive})));
      EXPECT_THAT(bob.memory(), HoldsOnly(message, kStart));
    }
  }
}

TEST_F(InvalidationTest, ASendWithAWrongKeyFailsBothEndsAndRevokesNothing) {
  auto [carol, dave] = Connect(kSmall);
  MemoryWindow of_another = NewWindow(WindowType::k2);
  const RemoteBuffer elsewhere = Bind(dave, of_another);
  for (const std::size_t length : {0, 2500}) {
    for (std::size_t i = 0; i <= kWrongKeys; ++i) {
      SCOPED_TRACE(testing::Message() << length << " bytes, key " << i);
      auto [alice, bob] = Connect(kSmall);
      const Bystanders bystanders = BystandersOf(bob);
      Transfer send(alice, bob,
                    {.opcode = Opcode::kSendWithInvalidate,
                     .length = length,
                     .invalidate = i < kWrongKeys ? bystanders.keys[i] : elsewhere.key});

      send.Post();

      EXPECT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedWith(kRemoteAccessError)));
      EXPECT_THAT(bob.TakeCompletions(1),
                  ElementsAre(CompletedWith(kLocalAccessError, send.receive_id())));
      EXPECT_THAT(nic(1).TakeEvents(), IsEmpty());
    }
  }
  EXPECT_EQ(nic(1).Count("window_invalidations"), 0U);
  EXPECT_EQ(Try(carol, elsewhere.At(0)), kSuccess);
}

TEST_F(InvalidationTest, ASendThatIsNotDeliveredInvalidatesNothing) {
  auto [alice, bob] = Connect(kSmall);
  MemoryWindow window = NewWindow(WindowType::k2);
  alice.Post({.opcode = Opcode::kSendWithInvalidate,
              .local = alice.Stage(RandomBytes(100)),
              .invalidate = Bind(bob, window).key});
  RunFor(30us);
  ASSERT_THAT(wire().NaksFrom(bob), SizeIs(testing::Gt(1U)));

  bob.PostReceive(99);

  EXPECT_THAT(alice.AwaitCompletion(), CompletedWith(kRemoteInvalidRequest));
  EXPECT_EQ(nic(1).Count("window_invalidations"), 0U);
}

}  // namespace
}  // namespace skerry::cosim
