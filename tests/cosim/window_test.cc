// Binding memory windows, and what a peer may do through them.

#include <algorithm>
#include <functional>

#include "tests/cosim/window_fixture.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr std::array kTypes = {WindowType::k1, WindowType::k2};
constexpr std::array kAccesses = {Opcode::kWrite, Opcode::kRead, Opcode::kFetchAdd};

class WindowTest : public WindowFixture {};

TEST_F(WindowTest, APeerReachesEveryByteOfAWindowOnARegionThatIsClosedToIt) {
  for (const int kind : {1, 2, 3}) {
    SCOPED_TRACE(kind);
    auto [alice, bob] = Connect(kSmall);
    const MemoryRegion closed =
        nic(1).Allocate(8192, {.bindable = true, .virtual_address = 0xFFFF'F000});
    MemoryWindow window = NewWindow(kind == 1 ? WindowType::k1 : WindowType::k2);
    WindowOptions options = kOpen;
    options.zero_based = kind == 3;
    const RemoteBuffer remote = Bind(bob, window.NextBinding(closed, 2056, kLength, options));
    auto message = RandomBytes(kLength);

    alice.PostWrite(message, remote.At(0));
    alice.PostRead(kLength, remote.At(0));
    alice.Post({.opcode = Opcode::kFetchAdd,
                .local = alice.region().Slice(kLength, 8),
                .remote = remote.At(kLength - 8),
                .fence = true});

    EXPECT_THAT(alice.TakeCompletions(3), ElementsAre(CompletedOk(), CompletedOk(), CompletedOk()));
    EXPECT_THAT(closed.bytes(), HoldsOnly(message, 2056));
    EXPECT_THAT(alice.memory().first(kLength), SameBytes(message));
    EXPECT_EQ(alice.Load(kLength), alice.Load(kLength - 8));
    EXPECT_EQ(wire().From(alice).at(0).address, kind == 3 ? 0 : closed.address() + 2056);
    EXPECT_THAT(wire().RequestsFrom(bob), IsEmpty());
    EXPECT_EQ(Try(alice, closed.remote().At(2056)), kRemoteAccessError);
  }
  EXPECT_EQ(nic(1).Count("window_binds"), 3U);
}

TEST_F(WindowTest, ItGivesNoMoreThanItsBoundsAndRightsWhateverItsRegionGives) {
  for (const bool zero_based : {false, true}) {
    for (const Opcode opcode : kAccesses) {
      const int step = IsAtomic(opcode) ? 8 : 1;
      for (const int offset : {0, -step, static_cast<int>(kLength) - 8 + step}) {
        SCOPED_TRACE(testing::Message() << opcode << " at " << offset);
        auto [alice, bob] = Connect(kSmall);
        MemoryWindow window = NewWindow(WindowType::k2);
        const RemoteBuffer remote = Bind(bob, window,
                                         {.remote_write = offset != 0 || opcode != Opcode::kWrite,
                                          .remote_read = offset != 0 || opcode != Opcode::kRead,
                                          .remote_atomic = offset != 0 || !IsAtomic(opcode),
                                          .zero_based = zero_based});
        std::ranges::fill(alice.memory().first(8), std::byte{0});

        EXPECT_EQ(Try(alice, remote.At(offset), opcode), kRemoteAccessError);

        EXPECT_THAT(alice.memory(), HoldsOnly(Bytes(8)));
        EXPECT_THAT(bob.memory(), Untouched());
      }
    }
  }
}

TEST_F(WindowTest, ItsKeyIsDeadBeforeItIsBoundAndOnceItIsDestroyedAndIsNeverALocalKey) {
  for (const WindowType type : kTypes) {
    MemoryWindow window = NewWindow(type);
    auto [early, first] = Connect(kSmall);
    EXPECT_EQ(Try(early, {first.region().address(), window.rkey()}), kRemoteAccessError);

    auto [alice, bob] = Connect(kSmall);
    const RemoteBuffer remote = Bind(bob, window);
    ASSERT_EQ(Try(alice, remote.At(0)), kSuccess);
    Must(window.Close());
    EXPECT_EQ(Try(alice, remote.At(0)), kRemoteAccessError);

    for (const Opcode opcode : {Opcode::kWrite, Opcode::kRead}) {
      auto [carol, dave] = Connect(kSmall);
      MemoryWindow own = NewWindow(type);
      const RemoteBuffer bound = Bind(dave, own);
      dave.Post({.opcode = opcode,
                 .local = Sge{bound.address, 8, LocalKey{Raw(bound.key)}},
                 .remote = carol.remote_buffer()});
      EXPECT_THAT(dave.AwaitCompletion(), CompletedWith(kLocalProtectionError)) << opcode;
    }
  }
}

TEST_F(WindowTest, TypeOneServesEveryQueuePairOfItsDomainAndTypeTwoOnlyItsOwn) {
  for (const WindowType type : kTypes) {
    for (const Opcode opcode : kAccesses) {
      auto [alice, bob] = Connect(kSmall);
      auto [carol, dave] = Connect(kSmall);
      MemoryWindow window = NewWindow(type);
      const RemoteBuffer remote = Bind(bob, window);

      EXPECT_EQ(Try(carol, remote.At(0), opcode),
                type == WindowType::k1 ? kSuccess : kRemoteAccessError);
      EXPECT_EQ(Try(alice, remote.At(0), opcode), kSuccess);
    }
  }
}

TEST_F(WindowTest, TypeTwoDoesNotServeTheNextQueuePairInItsOwnersPlace) {
  const QueuePairPool others =
      Must(QueuePairPool::Create(nic(1).domain(), nic(1).device().limits().queue_pairs - 1,
                                 {.send_depth = 1, .receive_depth = 1}));
  const MemoryRegion memory = nic(1).Allocate(8, kEveryRight);
  MemoryWindow window = NewWindow(WindowType::k2);
  const Binding binding = window.NextBinding(memory, 0, 8, kOpen);
  {
    Pair gone = Connect(kSmall);
    Bind(gone.bob, binding);
  }

  auto [alice, bob] = Connect(kSmall);

  EXPECT_EQ(Try(alice, binding.remote().At(0)), kRemoteAccessError);
}

TEST_F(WindowTest, ABindOfTypeOneReplacesTheLastAndOneOfNoBytesUnbindsIt) {
  MemoryWindow window = NewWindow(WindowType::k1);
  auto [alice, bob] = Connect(kSmall);
  MemoryRegion first = nic(1).Allocate(64, kEveryRight);
  MemoryRegion second = nic(1).Allocate(64, kEveryRight);
  const RemoteBuffer old = Bind(bob, window.NextBinding(first, 0, 64, kOpen));
  EXPECT_EQ(first.Close().error().code(), ErrorCode::kBusy);
  EXPECT_EQ(Try(alice, old.At(0)), kSuccess);

  const RemoteBuffer fresh = Bind(bob, window.NextBinding(second, 0, 64, kOpen));

  EXPECT_EQ(Try(alice, fresh.At(0)), kSuccess);
  for (const RemoteAddress stale :
       {old.At(0), RemoteAddress{fresh.address, old.key}, RemoteAddress{old.address, fresh.key}}) {
    Pair other = Connect(kSmall);
    EXPECT_EQ(Try(other.alice, stale), kRemoteAccessError);
  }
  EXPECT_TRUE(first.Close().ok());
  EXPECT_EQ(second.Close().error().code(), ErrorCode::kBusy);

  const RemoteBuffer none = Bind(bob, window.NextBinding(second, 0, 0, kOpen));

  EXPECT_EQ(Try(alice, none.At(0)), kRemoteAccessError);
  EXPECT_TRUE(second.Close().ok());
}

TEST_F(WindowTest, ARegionIsBusyUntilItsLastWindowIsGoneAndTakesThemWithItWhenDestroyed) {
  auto [alice, bob] = Connect(kSmall);
  MemoryRegion region = nic(1).Allocate(64, kEveryRight);
  MemoryWindow one = NewWindow(WindowType::k1);
  MemoryWindow two = NewWindow(WindowType::k2);
  Bind(bob, one.NextBinding(region, 0, 64, kOpen));
  Bind(bob, two.NextBinding(region, 0, 64, kOpen));

  Must(one.Close());
  EXPECT_EQ(region.Close().error().code(), ErrorCode::kBusy);
  EXPECT_EQ(Try(alice, region.remote().At(0)), kSuccess);
  bob.PostInvalidate(two.rkey());
  ASSERT_THAT(bob.AwaitCompletion(), CompletedOk());
  EXPECT_TRUE(region.Close().ok());

  // The fixture would see an access to the memory that is gone.
  const RemoteBuffer orphan =
      Bind(bob, two.NextBinding(nic(1).Allocate(64, kEveryRight), 0, 64, kOpen));
  EXPECT_EQ(Try(alice, orphan.At(0)), kRemoteAccessError);
}

TEST_F(WindowTest, ARefusedBindFailsInItsTurnAndBindsNothing) {
  ProtectionDomain other_domain = Must(ProtectionDomain::Create(nic(1).device()));
  const MemoryRegion foreign = nic(1).Allocate(other_domain, 64, kEveryRight);
  const MemoryWindow foreign_window = Must(MemoryWindow::Create(other_domain, WindowType::k1));
  const MemoryRegion unbindable = nic(1).Allocate(64);
  const MemoryRegion read_only = nic(1).Allocate(64, {.local_write = false, .bindable = true});
  MemoryRegion region = nic(1).Allocate(64, kEveryRight);
  const auto onto = [](const MemoryRegion& target, WindowOptions options) {
    return [&target, options](Binding& binding) {
      binding = {binding.key, target.lkey(), target.address(), 64, options};
    };
  };
  const std::vector<std::function<void(Binding&)>> flaws = {
      onto(foreign, kOpen),
      onto(unbindable, kOpen),
      onto(read_only, {.remote_write = true}),
      onto(read_only, {.remote_atomic = true}),
      [](Binding& binding) { binding.region = LocalKey{Raw(binding.region) ^ 1}; },
      [](Binding& binding) { binding.region = LocalKey{Raw(binding.region) | 1U << 31}; },
      [](Binding& binding) { binding.region = LocalKey{Raw(binding.key)}; },
      [](Binding& binding) { --binding.address; },
      [](Binding& binding) { ++binding.address; },
      [](Binding& binding) { ++binding.length; },
      [](Binding& binding) { binding.length = -std::uint64_t{8}; },
      [](Binding& binding) { binding.key = RemoteKey{Raw(binding.region)}; },
      [](Binding& binding) { binding.key = RemoteKey{Raw(binding.key) | 1U << 31}; },
      [&](Binding& binding) { binding.key = foreign_window.rkey(); },
      nullptr};  // What only this type forbids.

  for (const WindowType type : kTypes) {
    MemoryWindow window = NewWindow(type);
    for (std::size_t i = 0; i < flaws.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "flaw " << i);
      auto [alice, bob] = Connect(kSmall);
      Binding binding = window.NextBinding(region, 0, 64, kOpen);
      if (flaws[i]) {
        flaws[i](binding);
      } else if (type == WindowType::k1) {
        binding.options.zero_based = true;
      } else {
        binding.length = 0;
      }

      bob.PostWrite(RandomBytes(2000), alice.remote_buffer());
      bob.Post({.opcode = Opcode::kBind, .binding = binding, .signalled = false});
      bob.PostWrite(RandomBytes(8), alice.remote_buffer());

      EXPECT_THAT(bob.TakeCompletions(3),
                  ElementsAre(CompletedOk({.id = 1}), CompletedWith(kBindError, 2),
                              CompletedWith(kFlushed, 3)));
      EXPECT_THAT(wire().From(bob), SizeIs(2));
    }
  }
  EXPECT_EQ(nic(1).Count("window_faults"), 2 * flaws.size());
  EXPECT_EQ(nic(1).Count("window_binds"), 0U);
  EXPECT_TRUE(region.Close().ok());
}

TEST_F(WindowTest, TypeTwoMustBeInvalidatedBeforeItsNextBind) {
  auto [alice, bob] = Connect(kSmall);
  auto [carol, dave] = Connect(kSmall);
  MemoryWindow window = NewWindow(WindowType::k2);
  const RemoteBuffer remote = Bind(bob, window);

  dave.PostBind(window.NextBinding(dave.region(), 0, 8, kOpen));

  EXPECT_THAT(dave.AwaitCompletion(), CompletedWith(kBindError));
  EXPECT_EQ(Try(alice, remote.At(0)), kSuccess);
}

TEST_F(WindowTest, ABindWaitsForAllBeforeItAndOneThatIsFlushedNeverHappens) {
  auto [alice, bob] = Connect({.timeout = 3, .retry_count = 1});
  MemoryWindow window = NewWindow(WindowType::k2);
  wire().DropAll(alice);

  bob.PostWrite(RandomBytes(8), alice.remote_buffer());
  bob.PostBind(window.NextBinding(bob.region(), 0, 8, kOpen));

  EXPECT_THAT(bob.TakeCompletions(2),
              ElementsAre(CompletedWith(kRetryExceeded), CompletedWith(kFlushed)));
  EXPECT_EQ(nic(1).Count("window_binds"), 0U);
  EXPECT_GT(nic(1).Count("fence_waits"), 0U);
}

TEST_F(WindowTest, ABindAndTheSendOfItsKeyInOneChainBindOnceWhateverIsLost) {
  std::uint64_t binds = 0;
  for (int victim = 0; victim < 7; ++victim) {
    SCOPED_TRACE(testing::Message() << "victim " << victim);
    auto [alice, bob] = Connect({.timeout = 3, .first_index = 0xFFFD});
    MemoryWindow window = NewWindow(WindowType::k2);
    const Binding first = window.NextBinding(bob.region(), 0, 8, kOpen);
    const Binding second = window.NextBinding(bob.region(), 8, 8, kOpen);
    const SendRequest announce{.id = 5, .local = bob.Stage(RandomBytes(1500))};
    // A packet of Bob's, an answer of Alice's, or at last her receive is missing.
    if (victim < 6) {
      wire().Afflict(victim < 3 ? bob : alice, WithPsn(bob.psn(victim % 3)), {.lost = true}, 2);
      alice.PostReceive(1500);
    }

    Must(bob.qp().PostSend(std::vector<SendRequest>{
        {.id = 1, .opcode = Opcode::kRead},
        {.id = 2, .opcode = Opcode::kBind, .binding = first},
        {.id = 3, .opcode = Opcode::kInvalidate, .invalidate = first.key, .signalled = false},
        {.id = 4, .opcode = Opcode::kBind, .binding = second},
        announce}));
    if (victim == 6) {
      RunFor(50us);
      alice.PostReceive(1500);
    }

    ASSERT_THAT(alice.AwaitCompletion(), CompletedOk({.length = 1500}));
    EXPECT_EQ(Try(alice, second.remote().At(0)), kSuccess);
    EXPECT_THAT(bob.TakeCompletions(4),
                ElementsAre(CompletedOk({.id = 1}), CompletedOk({.id = 2}), CompletedOk({.id = 4}),
                            CompletedOk({.id = 5})));
    EXPECT_EQ(nic(1).Count("window_binds"), binds += 2);
  }
  EXPECT_EQ(nic(1).Count("window_faults"), 0U);
}

TEST_F(WindowTest, AnUnreliableConnectionBindsUsesAndInvalidatesThem) {
  auto [alice, bob] = Connect({.service = Service::kUnreliable});
  for (const WindowType type : kTypes) {
    MemoryWindow window = NewWindow(type);
    bob.PostWrite(RandomBytes(5000), alice.remote_buffer());
    ASSERT_THAT(bob.AwaitCompletion(), CompletedOk());
    const RemoteBuffer remote = Bind(bob, window);
    const auto message = RandomBytes(kLength);
    alice.PostWrite(message, remote.At(0));
    Settle();

    type == WindowType::k1 ? bob.PostBind(window.NextBinding(bob.region(), 0, 0, {}))
                           : bob.PostInvalidate(remote.key);
    ASSERT_THAT(bob.AwaitCompletion(), CompletedOk());
    alice.PostWrite(RandomBytes(kLength), remote.At(0));
    Settle();

    EXPECT_THAT(bob.memory(), HoldsOnly(message, kStart));
  }
  EXPECT_EQ(bob.QueryState(), QpState::kReadyToSend);
}

}  // namespace
}  // namespace skerry::cosim
