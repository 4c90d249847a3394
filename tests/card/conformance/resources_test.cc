// Memory of every kind, and running out of queue pairs.

#include <sys/mman.h>

#include <array>

#include "tests/card/conformance/side.h"

namespace skerry::conformance {
namespace {

class MemoryTest : public ConnectedTest {
 protected:
  ~MemoryTest() override { munmap(pages_.data(), pages_.size()); }

  // Whether Bob gets what `source` holds from now on, which Alice has registered as `region`.
  testing::AssertionResult Delivers(const MemoryRegion& region, std::span<std::byte> source) {
    const Bytes message = Refill(source);
    bob_.Poison();
    const Completion done = alice_.Run(
        {.opcode = Opcode::kWrite, .local = region.whole(), .remote = bob_.region.remote().At(0)});
    return done.ok() ? HoldsOnly(bob_.memory, message) : testing::AssertionFailure() << done;
  }

  // Never touched yet.
  std::span<std::byte> pages_{
      static_cast<std::byte*>(
          mmap(nullptr, 3 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      3 * kPage};
};

TEST_F(MemoryTest, HeapAndStackBuffersMayShareTheirPages) {
  Bytes heap(kPage + 200);
  std::array<std::byte, 100> stack{};
  const std::span<std::byte> front = std::span(heap).subspan(1, 99);
  const std::span<std::byte> rest = std::span(heap).subspan(51);
  MemoryRegion of_front = Must(MemoryRegion::Register(alice_.domain, front));
  const MemoryRegion of_rest = Must(MemoryRegion::Register(alice_.domain, rest));
  const MemoryRegion of_stack = Must(MemoryRegion::Register(alice_.domain, stack));

  EXPECT_TRUE(Delivers(of_front, front));
  EXPECT_TRUE(Delivers(of_stack, stack));
  Must(of_front.Close());
  EXPECT_TRUE(Delivers(of_rest, rest));
}

TEST_F(MemoryTest, AReadOnlyRegionShowsWhatIsWrittenAfterItsRegistration) {
  const MemoryRegion region = Must(MemoryRegion::RegisterReadOnly(alice_.domain, pages_));

  EXPECT_TRUE(Delivers(region, pages_));
}

TEST_F(MemoryTest, ARegionMovesToAnotherBufferUnlessThatIsMissing) {
  const std::span<std::byte> first = pages_.first(kPage);
  const std::span<std::byte> second = pages_.subspan(kPage, kPage);
  const std::span<std::byte> locked = pages_.last(kPage);
  mprotect(locked.data(), kPage, PROT_NONE);
  MemoryRegion region = Must(MemoryRegion::Register(alice_.domain, first));

  const Result<MemoryRegion> missing = MemoryRegion::Register(alice_.domain, pages_);
  ASSERT_FALSE(missing.ok());
  EXPECT_EQ(missing.error().code(), ErrorCode::kInvalidArgument) << missing.error();
  EXPECT_FALSE(region.Reregister(alice_.domain, locked).ok());
  EXPECT_FALSE(
      region.Reregister(alice_.domain, second, {.local_write = false, .remote_write = true}).ok());
  EXPECT_TRUE(Delivers(region, first));

  Must(region.Reregister(alice_.domain, second));
  EXPECT_TRUE(Delivers(region, second));
}

TEST_F(MemoryTest, AClosedRegionIsNeverTouchedAgain) {
  const RemoteBuffer stale = bob_.region.remote();
  ASSERT_TRUE(Works());
  Must(bob_.region.Close());
  bob_.Poison();

  const Completion done =
      alice_.Run({.opcode = Opcode::kWrite, .local = alice_.region.whole(), .remote = stale.At(0)});

  EXPECT_EQ(done.status, CompletionStatus::kRemoteAccessError);
  EXPECT_TRUE(HoldsOnly(bob_.memory, {}));
}

using PoolTest = ConnectedTest;

constexpr QueuePairOptions kSmall{.send_depth = 1, .receive_depth = 1, .max_reads_in = 16};

TEST_F(PoolTest, AnEmptyPoolRefusesAndAReturnedQueuePairServesAnew) {
  QueuePairPool pool = Must(QueuePairPool::Create(alice_.domain, 2, kSmall));
  const QueuePair kept = Must(pool.Acquire(alice_.completions));
  QueuePair returned = Must(pool.Acquire(alice_.completions));
  const QpNumber old_number = returned.number();

  const Result<QueuePair> third = pool.Acquire(alice_.completions);
  ASSERT_FALSE(third.ok());
  EXPECT_EQ(third.error().code(), ErrorCode::kTableFull);

  Must(pool.Release(returned));
  alice_.qp = Must(pool.Acquire(alice_.completions));
  EXPECT_NE(alice_.qp.number(), old_number);
  Must(bob_.qp.Modify(QpState::kReset));
  Must(Connect(alice_.qp, bob_.qp, alice_.options()));
  EXPECT_TRUE(Works());
}

TEST_F(PoolTest, ADeviceThatRunsOutOfQueuePairsSaysSoAndRecovers) {
  // These have only a send ring. Alice has one already, so she cannot have them all.
  SharedReceiveQueue shared = Must(SharedReceiveQueue::Create(alice_.domain, {.depth = 1}));
  const Result<QueuePairPool> all = QueuePairPool::Create(
      alice_.domain, alice_.device.limits().queue_pairs,
      {.service = Service::kUnreliable, .shared_receives = &shared, .send_depth = 1});

  ASSERT_FALSE(all.ok());
  EXPECT_EQ(all.error().code(), ErrorCode::kTableFull) << all.error();
  Reconnect(alice_.options());
  EXPECT_TRUE(Works());
}

}  // namespace
}  // namespace skerry::conformance
