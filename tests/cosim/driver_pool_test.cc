#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "driver/skerry.h"
#include "tests/support/matchers.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr ConnectionOptions kConnection{.mtu = Mtu::k1024, .timeout = 5, .min_rnr_timer = 1};

// A pool on NIC 0, and for each of its queue pairs a new peer on NIC 1.
class DriverPoolTest : public TwoNicsTest {
 protected:
  QueuePairPool NewPool(std::size_t size, const QueuePairOptions& options = {}) {
    return Must(QueuePairPool::Create(nic(0).domain(), size, options));
  }

  Side PeerOf(QueuePair& qp, const SideOptions& options = {}) {
    Side bob(nic(1), options);
    bob.ConnectTo(qp.endpoint());
    Must(qp.Connect(bob.qp().endpoint(), kConnection));
    return bob;
  }

  CompletionQueue cq_ = Must(CompletionQueue::Create(nic(0).device()));
  MemoryRegion memory_ = nic(0).Allocate(64 << 10);
};

TEST_F(DriverPoolTest, CompletionsThatNobodyPolledTakeNoRoomFromTheNextOwner) {
  CompletionQueue cq = Must(CompletionQueue::Create(nic(0).device(), {.depth = 8}));
  QueuePairPool pool = NewPool(2, {.receive_depth = 7});
  const auto flush_receives = [&](QueuePair& qp, std::uint64_t count) {
    Must(qp.Modify(QpState::kInit));
    for (std::uint64_t id = 1; id <= count; ++id) {
      qp.PostReceive({.id = id}).value();
    }
    Must(qp.Modify(QpState::kError));
    Settle();
  };
  QueuePair bystander = Must(pool.Acquire(cq));
  flush_receives(bystander, 1);

  for (int life = 0; life < 3; ++life) {
    QueuePair qp = Must(pool.Acquire(cq));
    flush_receives(qp, 7);
    Must(qp.Modify(QpState::kReset));
    flush_receives(qp, 7);
  }

  EXPECT_EQ(nic(0).Count("cq_overruns"), 0U);
  EXPECT_THAT(cq.Poll(), CompletedWith(CompletionStatus::kFlushed, 1));
  EXPECT_FALSE(cq.Poll());
}

TEST_F(DriverPoolTest, AReusedPlaceInheritsNoWorkCompletionEventOrError) {
  QueuePairPool pool = NewPool(1);
  QueuePair qp = Must(pool.Acquire(cq_));
  const QpNumber first_number = qp.number();
  {
    Side bob = PeerOf(qp);
    Must(qp.PostReceive({.id = 1, .local = memory_.Slice(0, 100)}));
    Must(qp.PostParameters(ParameterMessage({1, 2, 3}), 2));
    bob.PostWrite(RandomBytes(8), {memory_.address(), RemoteKey{0xBAD}});
    ASSERT_THAT(bob.AwaitCompletion(), CompletedWith(kRemoteAccessError));
    Settle();
    ASSERT_EQ(Must(qp.QueryState()), QpState::kError);
  }

  Must(pool.Release(qp));
  qp = Must(pool.Acquire(cq_));

  EXPECT_EQ(IndexOf(qp.number()), IndexOf(first_number));
  EXPECT_NE(qp.number(), first_number);
  EXPECT_EQ(Must(qp.QueryState()), QpState::kReset);
  Side bob = PeerOf(qp);
  Must(qp.PostReceive({.id = 3, .local = memory_.Slice(1000, 100)}));
  const Bytes message = RandomBytes(50);
  bob.PostSend(message);
  EXPECT_THAT(cq_.Wait(kPatience), CompletedOk({.id = 3, .length = 50}));
  EXPECT_THAT(bob.AwaitCompletion(), CompletedOk());
  EXPECT_THAT(memory_.bytes(), HoldsOnly(message, 1000));
  EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
  EXPECT_EQ(cq_.Poll(), std::nullopt);
}

// Both lives have the same peer address and PSNs, so only the number tells their packets apart.
TEST_F(DriverPoolTest, LatePacketsOfTheLastOwnerDoNoHarm) {
  QueuePairPool pool = NewPool(1, {.first_psn = Psn{7}});
  QueuePair qp = Must(pool.Acquire(cq_));
  Side old_bob = PeerOf(qp, {.first_psn = Psn{9}, .timeout = 0});
  wire().Afflict(old_bob, {}, {.delay = 60us}, Wire::kAlways);
  Must(qp.PostSend({.id = 1, .opcode = Opcode::kWrite}));
  old_bob.PostWrite(RandomBytes(100), memory_.remote().At(0));
  old_bob.PostSend(RandomBytes(100));
  RunFor(10us);
  ASSERT_EQ(wire().From(old_bob).size(), 3U);

  Must(pool.Release(qp));
  qp = Must(pool.Acquire(cq_));
  Side bob = PeerOf(qp, {.first_psn = Psn{9}});
  wire().DropAll(bob);
  Must(qp.PostReceive({.id = 2, .local = memory_.Slice(1000, 100)}));
  Must(qp.PostSend({.id = 3, .opcode = Opcode::kWrite}));
  ASSERT_EQ(nic(0).Count("rx_frames"), 0U);

  EXPECT_EQ(cq_.Wait(70us), std::nullopt);
  EXPECT_EQ(nic(0).Count("rx_unknown_qp"), 3U);
  EXPECT_THAT(memory_.bytes(), Untouched());
  wire().Heal();
  EXPECT_THAT(cq_.Wait(kPatience), CompletedOk({.id = 3}));
}

// Ends a life at every stage of a burst, while completions are on their way to memory.
TEST_F(DriverPoolTest, ALifeThatEndsInMidTransferGivesTheNextNoCompletion) {
  QueuePairPool pool = NewPool(1);
  QueuePair qp = Must(pool.Acquire(cq_));
  for (int round = 0; round < 24; ++round) {
    SCOPED_TRACE(round);
    Side old_bob = PeerOf(qp);
    const SendRequest read{.id = 1,
                           .opcode = Opcode::kRead,
                           .local = memory_.Slice(0, 1000),
                           .remote = old_bob.remote_buffer()};
    Must(qp.PostSend(std::vector(32, read)));
    RunFor(round * 250ns);
    if (round % 2 == 0) {
      Must(qp.Modify(QpState::kReset));
    } else {
      Must(pool.Release(qp));
      qp = Must(pool.Acquire(cq_));
    }
    Must(old_bob.qp().Close());

    const Side bob = PeerOf(qp);
    Must(qp.PostSend(std::vector(32, SendRequest{.id = 2, .opcode = Opcode::kWrite})));
    for (int write = 0; write < 32; ++write) {
      ASSERT_THAT(cq_.Wait(kPatience), CompletedOk({.id = 2, .length = 0}));
    }
    Must(qp.Modify(QpState::kReset));
  }
}

TEST_F(DriverPoolTest, HoldsEveryQueuePairOfTheDeviceAndNoMore) {
  const std::size_t size = nic(0).device().limits().queue_pairs;
  ASSERT_EQ(size, 1024U);
  QueuePairPool pool = NewPool(size);
  std::vector<QueuePair> qps;
  std::set<std::uint32_t> indices;
  while (qps.size() < size) {
    qps.push_back(Must(pool.Acquire(cq_)));
    indices.insert(IndexOf(qps.back().number()));
  }
  EXPECT_EQ(indices.size(), size);
  EXPECT_EQ(pool.Acquire(cq_).error().code(), ErrorCode::kTableFull);
  EXPECT_EQ(QueuePair::Create(nic(0).domain(), cq_).error().code(), ErrorCode::kTableFull);

  Must(pool.Release(qps.back()));
  EXPECT_EQ(pool.Release(qps.back()).error().code(), ErrorCode::kNotFound);
  QueuePair last = Must(pool.Acquire(cq_));
  Side bob = PeerOf(last);
  const Bytes message = RandomBytes(3000);
  bob.PostWrite(message, memory_.remote().At(0));
  EXPECT_THAT(bob.TakeCompletions(1), ElementsAre(CompletedOk()));
  EXPECT_THAT(memory_.bytes(), HoldsOnly(message));
}

// The fixture is for one thread, so this test opens the NICs itself.
struct PooledHost {
  PooledHost(sim::Fabric& fabric, int nic, std::size_t size)
      : device(Must(Device::Open(fabric.bus(nic), {.mac = fabric.identity(nic).mac,
                                                   .ip = fabric.identity(nic).ip,
                                                   .address_resolution = false}))),
        pool(Must(QueuePairPool::Create(domain, size))) {}

  Device device;
  ProtectionDomain domain = Must(ProtectionDomain::Create(device));
  QueuePairPool pool;
};

void WriteOnNewConnections(PooledHost& alice, PooledHost& bob, std::uint64_t seed) {
  Random random(seed);
  CompletionQueue alice_cq = Must(CompletionQueue::Create(alice.device));
  CompletionQueue bob_cq = Must(CompletionQueue::Create(bob.device));
  for (std::uint64_t round = 0; round < 20; ++round) {
    const MemoryRegion source = Must(MemoryRegion::Allocate(alice.domain, 5000));
    const MemoryRegion target = Must(MemoryRegion::Allocate(bob.domain, 5000, kOpenToPeer));
    random.Fill(source.bytes());
    QueuePair sender = Must(alice.pool.Acquire(alice_cq));
    QueuePair receiver = Must(bob.pool.Acquire(bob_cq));
    Must(Connect(sender, receiver));
    Must(sender.PostSend({.id = round,
                          .opcode = Opcode::kWrite,
                          .local = source.whole(),
                          .remote = target.remote().At(0)}));
    ASSERT_THAT(alice_cq.Wait(kPatience), CompletedOk({.id = round}));
    ASSERT_THAT(target.bytes(), SameBytes(source.bytes()));
  }
}

TEST(DriverThreadsTest, ShareTwoDevicesAndTheirPools) {
  constexpr int kThreads = 4;
  const auto fabric = Must(sim::Fabric::Create(
      {.on_failure = [](const std::string& message) { ADD_FAILURE() << message; }}));
  PooledHost alice(*fabric, 0, kThreads);
  PooledHost bob(*fabric, 1, kThreads);
  {
    std::array<std::jthread, kThreads> threads;
    for (int thread = 0; thread < kThreads; ++thread) {
      threads[thread] = std::jthread(WriteOnNewConnections, std::ref(alice), std::ref(bob), thread);
    }
  }
  EXPECT_EQ(alice.pool.available(), alice.pool.size());
  EXPECT_EQ(Must(alice.device.ReadCounter("completions")), 20U * kThreads);
  EXPECT_TRUE(fabric->dma_faults().empty());
}

}  // namespace
}  // namespace skerry::cosim
