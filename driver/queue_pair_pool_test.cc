#include "driver/queue_pair_pool.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <set>
#include <thread>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

using enum ErrorCode;
using PoolTest = DriverTest;

TEST_F(PoolTest, ExhaustionAndDoubleReleaseAreErrors) {
  QueuePairPool pool = QueuePairPool::Create(domain_, 2).value();
  QueuePair first = pool.Acquire(cq_).value();
  {
    const QueuePair second = pool.Acquire(cq_).value();
    EXPECT_TRUE(FailsWith(pool.Acquire(cq_), kTableFull, "all 2 queue pairs of the pool"));
  }
  EXPECT_EQ(pool.available(), 1U);
  EXPECT_TRUE(pool.Release(first).ok());
  EXPECT_TRUE(FailsWith(pool.Release(first), kNotFound, "already"));
  EXPECT_EQ(first.PostSend({.id = 1}).status, PostStatus::kWrongState);

  QueuePair stranger = NewQp();
  EXPECT_TRUE(FailsWith(pool.Release(stranger), kInvalidArgument, "not from this pool"));
  EXPECT_EQ(pool.available(), 2U);
}

TEST_F(PoolTest, UsesTheSlotThatHasBeenFreeLongest) {
  QueuePairPool pool = QueuePairPool::Create(domain_, 3).value();
  std::array qps{*pool.Acquire(cq_), *pool.Acquire(cq_), *pool.Acquire(cq_)};
  for (const int index : {1, 2, 0}) {
    pool.Release(qps[index]).value();
  }
  for (const std::uint32_t index : {1, 2, 0}) {
    EXPECT_EQ(IndexOf(*pool.Acquire(cq_)), index);
  }
}

TEST_F(PoolTest, EachUseHasANewNumberAndCostsTwoCommands) {
  QueuePairPool pool = QueuePairPool::Create(domain_, 1).value();
  bus_.commands.clear();
  bus_.max_mappings = 0;
  std::set<QpNumber> numbers;
  for (int use = 0; use < 1022; ++use) {
    numbers.insert(pool.Acquire(cq_)->number());
  }
  EXPECT_EQ(numbers.size(), 1022U);
  EXPECT_EQ(bus_.commands.size(), 2U * 1022);
  EXPECT_GT(Raw(*numbers.begin()), 1U);
  EXPECT_GT(Raw(pool.Acquire(cq_)->number()), 1U);
}

TEST_F(PoolTest, ACreationThatFailsKeepsNothing) {
  const std::size_t mappings = bus_.mappings.size();
  EXPECT_TRUE(FailsWith(QueuePairPool::Create(domain_, 9), kTableFull, "all 8"));
  EXPECT_TRUE(FailsWith(QueuePairPool::Create(domain_, 0), kInvalidArgument, "size"));
  bus_.max_mappings = mappings + 5;
  EXPECT_TRUE(FailsWith(QueuePairPool::Create(domain_, 8), kOutOfMemory));
  EXPECT_EQ(bus_.mappings.size(), mappings);

  bus_.max_mappings = SIZE_MAX;
  QueuePairPool pool = QueuePairPool::Create(domain_, 8).value();
  bus_.refuse_next = abi::CommandResult::kExists;
  EXPECT_TRUE(FailsWith(pool.Acquire(cq_), kBusy));
  EXPECT_EQ(pool.available(), 8U);
}

TEST_F(PoolTest, AQueuePairOutlivesItsPoolAndHoldsOnlyItsOwnSlot) {
  QueuePair qp = QueuePairPool::Create(domain_, 8)->Acquire(cq_).value();
  EXPECT_TRUE(qp.Connect(kPeer).ok());
  EXPECT_TRUE(QueuePairPool::Create(domain_, 7).ok());
  EXPECT_FALSE(QueuePairPool::Create(domain_, 8).ok());
}

// Each request's id is that of its queue pair, so a completion given to the wrong life shows.
TEST_F(PoolTest, ThreadsShareItWhileAnotherPollsTheirQueue) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 200;  // All of their completions fit the queue.
  QueuePairPool pool = QueuePairPool::Create(domain_, 3).value();
  std::array<std::atomic<int>, 3> holders{};
  std::atomic<int> running{kThreads};
  const auto work = [&] {
    for (int round = 0; round < kRounds; ++round) {
      Result<QueuePair> qp = pool.Acquire(cq_);
      if (!qp.ok()) {
        EXPECT_EQ(qp.error().code(), kTableFull);
        std::this_thread::yield();
        continue;
      }
      EXPECT_EQ(++holders.at(IndexOf(*qp)), 1);
      qp->Connect(kPeer).value();
      qp->PostSend({.id = Raw(qp->id())}).value();
      bus_.Complete(0, SendDone(*qp, 0));
      std::this_thread::yield();
      --holders.at(IndexOf(*qp));
    }
    --running;
  };
  std::array<std::jthread, kThreads> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread(work);
  }
  while (running > 0) {
    if (const std::optional<Completion> done = cq_.Poll()) {
      EXPECT_EQ(done->id, Raw(done->queue_pair));
    }
    std::this_thread::yield();
  }
  threads = {};
  EXPECT_EQ(pool.available(), 3U);
  EXPECT_TRUE(bus_.qps.empty());
  EXPECT_FALSE(cq_.Poll());
}

}  // namespace
}  // namespace skerry
