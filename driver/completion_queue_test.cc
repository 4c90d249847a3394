#include "driver/completion_queue.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <future>
#include <vector>

#include "driver/testing/allocations.h"
#include "driver/testing/fixture.h"

namespace skerry {
namespace {

using namespace std::chrono_literals;
using Doorbells = std::vector<MockBus::Doorbell>;
using CompletionQueueTest = DriverTest;

TEST_F(CompletionQueueTest, DescribesEachKindOfCompletion) {
  QueuePair qp = ConnectedQp();
  qp.PostSend({.id = 10, .opcode = Opcode::kRead}).value();
  qp.PostReceive(std::array<ReceiveRequest, 4>{{{20}, {21}, {22}, {23}}}).value();
  bus_.Complete(0, SendDone(qp, 0).set_length(5).set_timestamp(1234));
  bus_.Complete(0, ReceiveDone(qp, 0).set_immediate(6).set_solicited(true));
  bus_.Complete(0, SendDone(qp, 1).set_kind(abi::CompletionKind::kReceiveWithImmediate));
  bus_.Complete(
      0, SendDone(qp, 2).set_kind(abi::CompletionKind::kWriteWithImmediate).set_immediate(7));
  bus_.Complete(0, ReceiveDone(qp, 3).set_status(abi::Status::kFlushed).set_length(8));

  std::array<Completion, 8> done;
  ASSERT_EQ(cq_.Poll(done), 5U);
  EXPECT_EQ(testing::PrintToString(done[0]), "READ (id 10) on QP 0x004000: success, 5 bytes");
  EXPECT_EQ(done[0].timestamp, 1234ns);
  EXPECT_EQ(done[0].queue_pair, qp.id());
  EXPECT_TRUE(done[1].solicited);
  EXPECT_EQ(done[1].immediate, std::nullopt);
  EXPECT_EQ(done[2].opcode, Opcode::kReceive);
  EXPECT_EQ(done[2].immediate, 0U);
  EXPECT_EQ(done[3].opcode, Opcode::kReceiveWriteWithImmediate);
  EXPECT_EQ(done[3].immediate, 7U);
  EXPECT_EQ(testing::PrintToString(done[4]), "receive (id 23) on QP 0x004000: flushed");
  EXPECT_EQ(done[4].length, 0U);
}

TEST_F(CompletionQueueTest, NamesTheKeyThatASendInvalidated) {
  QueuePair qp = ConnectedQp();
  qp.PostReceive({.id = 1}).value();
  bus_.Complete(
      0,
      SendDone(qp, 0).set_kind(abi::CompletionKind::kReceiveWithInvalidate).set_immediate(0x207));
  const Completion done = cq_.Poll().value_or(Completion{});
  EXPECT_EQ(done.invalidated, RemoteKey{0x207});
  EXPECT_FALSE(done.immediate || done.source);
}

TEST_F(CompletionQueueTest, ArmsForSolicitedCompletionsOnly) {
  cq_.Arm(ArmFor::kSolicited);
  EXPECT_EQ(bus_.doorbells, (Doorbells{{abi::Doorbell::kCqArmSolicited, 0, 0}}));
}

TEST_F(CompletionQueueTest, ResizingKeepsEveryCompletionInOrderWhereverItsIndexIs) {
  for (const std::uint32_t first_index : {0, 5, 14, 30, (1 << 18) - 3}) {
    for (const std::uint32_t depth : {4, 16, 65536}) {
      CompletionQueue cq = CompletionQueue::Create(device_, {8, first_index}).value();
      QueuePair qp = QueuePair::Create(domain_, cq).value();
      qp.Connect(kPeer).value();
      const auto complete = [&](std::uint32_t id) {
        qp.PostReceive({.id = id}).value();
        bus_.Complete(bus_.qps.at(IndexOf(qp)).receive_cq(), ReceiveDone(qp, id));
      };
      for (const int id : {0, 1, 2, 3}) {
        complete(id);
      }
      ASSERT_TRUE(cq.Poll());
      const std::size_t mappings = bus_.mappings.size();
      cq.Resize(depth).value();
      EXPECT_EQ(cq.depth(), depth);
      EXPECT_EQ(bus_.mappings.size(), mappings);
      for (std::uint32_t id = 1; id < 40; ++id) {
        ASSERT_EQ(cq.Poll().value_or(Completion{}).id, id) << first_index << ", " << depth;
        complete(id + 3);
      }
    }
  }
}

TEST_F(CompletionQueueTest, DoesNotShrinkBelowWhatItHolds) {
  QueuePair qp = ConnectedQp();
  for (std::uint32_t id = 0; id < 7; ++id) {
    qp.PostReceive({.id = id}).value();
    bus_.Complete(0, ReceiveDone(qp, id));
  }
  EXPECT_TRUE(FailsWith(cq_.Resize(6), ErrorCode::kInvalidArgument, "7 completions"));
  bus_.refuse_next = abi::CommandResult::kBusy;  // More have come meanwhile.
  EXPECT_TRUE(FailsWith(cq_.Resize(7), ErrorCode::kInvalidArgument, "depth"));
  EXPECT_EQ(cq_.depth(), 1024U);
  std::array<Completion, 8> done;
  EXPECT_EQ(cq_.Poll(done), 7U);
}

TEST_F(CompletionQueueTest, RingsOnceForAPollThatTookSomething) {
  QueuePair qp = ConnectedQp();
  qp.PostSend(std::vector<SendRequest>(3)).value();
  bus_.doorbells.clear();
  for (std::uint32_t index = 0; index < 3; ++index) {
    bus_.Complete(0, SendDone(qp, index));
  }
  std::array<Completion, 2> done;
  EXPECT_EQ(cq_.Poll(done), 2U);
  EXPECT_EQ(cq_.Poll(done), 1U);
  EXPECT_EQ(cq_.Poll(done), 0U);
  cq_.Arm();
  EXPECT_EQ(bus_.doorbells, (Doorbells{{abi::Doorbell::kCqConsumed, 0, 2},
                                       {abi::Doorbell::kCqConsumed, 0, 3},
                                       {abi::Doorbell::kCqArm, 0, 3}}));
}

TEST_F(CompletionQueueTest, TheDeviceHearsOfAPollBeforeAnyoneCanPostIntoItsRoom) {
  QueuePair qp = ConnectedQp({.send_depth = 1});
  qp.PostSend({.id = 1}).value();
  bus_.Complete(0, SendDone(qp, 0));
  std::uint32_t room_when_rung = 99;
  bus_.on_doorbell = [&] { room_when_rung = qp.send_room(); };
  EXPECT_TRUE(cq_.Poll());
  EXPECT_EQ(room_when_rung, 0U);
  EXPECT_EQ(qp.send_room(), 1U);
}

TEST_F(CompletionQueueTest, PollingPastTheEndLosesNothingWhereverItsIndexStarts) {
  for (const std::uint32_t first_index : {0, 3, 4, 6, 0x3FFFE}) {
    CompletionQueue cq =
        CompletionQueue::Create(device_, {.depth = 3, .first_index = first_index}).value();
    ASSERT_EQ(cq.depth(), 4U);
    const std::uint32_t index = bus_.cqs.rbegin()->first;
    QueuePair qp = QueuePair::Create(domain_, cq).value();
    qp.Connect(kPeer).value();
    for (std::uint32_t id = 0; id < 10; ++id) {
      qp.PostSend({.id = id}).value();
      ASSERT_FALSE(cq.Poll());
      bus_.Complete(index, SendDone(qp, id));
      const std::optional<Completion> done = cq.Poll();
      ASSERT_TRUE(done && done->id == id) << first_index << " + " << id;
      ASSERT_EQ(bus_.doorbells.back().index, (first_index + id + 1) % 0x40000);
    }
  }
}

TEST_F(CompletionQueueTest, WaitEndsAtACompletionOrAtTheDeadline) {
  QueuePair qp = ConnectedQp();
  qp.PostSend({.id = 1}).value();
  const BusTime start = bus_.Now();
  EXPECT_FALSE(cq_.Wait(20us));
  EXPECT_EQ(bus_.Now() - start, 20us);

  bus_.on_wait = [&] { bus_.Complete(0, SendDone(qp, 0)); };
  EXPECT_TRUE(cq_.Wait(BusTime::max()));
  EXPECT_EQ(bus_.Now() - start, 21us);
}

TEST_F(CompletionQueueTest, DropsTheCompletionsOfAnEarlierLife) {
  QueuePairPool pool = QueuePairPool::Create(domain_, 1).value();
  QueuePair qp = pool.Acquire(cq_).value();
  for (const bool release : {false, true}) {
    qp.Connect(kPeer).value();
    qp.PostSend({.id = 1}).value();
    qp.PostReceive({.id = 2}).value();
    bus_.Complete(0, SendDone(qp, 0));
    bus_.Complete(0, ReceiveDone(qp, 0));
    if (release) {
      pool.Release(qp).value();
      qp = pool.Acquire(cq_).value();
    } else {
      qp.Modify(QpState::kReset).value();
    }
    qp.Connect(kPeer).value();
    EXPECT_EQ(qp.send_room(), qp.options().send_depth);
    qp.PostSend({.id = 3}).value();
    qp.PostReceive({.id = 4}).value();
    bus_.Complete(0, ReceiveDone(qp, 0).set_length(44));

    const Completion done = cq_.Poll().value();
    EXPECT_EQ(done.id, 4U);
    EXPECT_EQ(done.length, 44U);
    EXPECT_FALSE(cq_.Poll());
    qp.Modify(QpState::kReset).value();
  }
}

TEST_F(CompletionQueueTest, ClosingAQueuePairKeepsTheCompletionsOfOthersInOrder) {
  QueuePair stays = ConnectedQp();
  QueuePair goes = ConnectedQp();
  for (std::uint32_t index = 0; index < 3; ++index) {
    for (QueuePair* qp : {&stays, &goes}) {
      qp->PostReceive({.id = index}).value();
      bus_.Complete(0, ReceiveDone(*qp, index));
    }
  }

  goes.Close().value();

  for (std::uint64_t id = 0; id < 3; ++id) {
    const Completion done = cq_.Poll().value();
    EXPECT_EQ(done.queue_pair, stays.id());
    EXPECT_EQ(done.id, id);
  }
  EXPECT_FALSE(cq_.Poll());
}

TEST_F(CompletionQueueTest, SkipsEntriesThatMakeNoSense) {
  QueuePair qp = ConnectedQp();
  qp.PostSend({.id = 1}).value();
  bus_.Complete(0, SendDone(qp, 0).set_qpn(0xFFFFFF));
  bus_.Complete(0, SendDone(qp, 0).set_qpn(Raw(qp.number()) + 1));
  bus_.Complete(0, SendDone(qp, 0).set_qpn(Raw(qp.number()) + 0x4000));
  bus_.Complete(0, SendDone(qp, 1));
  bus_.Complete(0, ReceiveDone(qp, 0));
  EXPECT_FALSE(cq_.Poll());

  bus_.Complete(0, SendDone(qp, 0));
  bus_.Complete(0, SendDone(qp, 0));
  EXPECT_TRUE(cq_.Poll());
  EXPECT_FALSE(cq_.Poll());
}

TEST_F(CompletionQueueTest, ClosingAQueuePairWaitsForAPollThatIsUsingIt) {
  QueuePair qp = ConnectedQp();
  qp.PostSend({.id = 1}).value();
  bus_.Complete(0, SendDone(qp, 0));
  std::future<bool> closed;
  bus_.on_doorbell = [&] {
    closed = std::async(std::launch::async, [&qp] { return qp.Close().ok(); });
    EXPECT_EQ(closed.wait_for(20ms), std::future_status::timeout);
  };
  EXPECT_TRUE(cq_.Poll());
  EXPECT_TRUE(closed.get());
}

TEST_F(CompletionQueueTest, ArmingWaitsUntilADeadQueuePairsCompletionsAreRemoved) {
  QueuePair qp = ConnectedQp();
  qp.PostSend({.id = 1}).value();
  bus_.Complete(0, SendDone(qp, 0));
  std::future<void> armed;
  std::atomic<bool> sweeping = true;
  bus_.on_doorbell = [&] {
    if (sweeping.exchange(false)) {
      armed = std::async(std::launch::async, [this] { cq_.Arm(); });
      EXPECT_EQ(armed.wait_for(20ms), std::future_status::timeout);
    }
  };
  qp.Close().value();
  armed.get();
}

TEST_F(CompletionQueueTest, TheDataPathAllocatesNothingAndReadsNoRegister) {
  QueuePair qp = ConnectedQp();
  const int reads = bus_.reads;
  const std::size_t allocations = AllocationsSoFar();

  const bool posted = qp.PostParameters(ParameterMessage({1, 2, 3})) && qp.PostReceive({.id = 1});
  const bool refused = !qp.PostSend({.opcode = Opcode::kReceive});
  bus_.Complete(0, SendDone(qp, 0));
  const bool polled = cq_.Poll() && !cq_.Wait(5us);
  cq_.Arm();

  EXPECT_EQ(AllocationsSoFar(), allocations);
  EXPECT_GT(allocations, 0U);
  EXPECT_EQ(bus_.reads, reads);
  EXPECT_TRUE(posted && refused && polled);
}

TEST_F(CompletionQueueTest, ClosesOnlyWhenNoQueuePairUsesIt) {
  QueuePair qp = NewQp();
  EXPECT_TRUE(FailsWith(cq_.Close(), ErrorCode::kBusy));
  qp.Close().value();
  EXPECT_TRUE(cq_.Close().ok());
  EXPECT_TRUE(bus_.cqs.empty());
  EXPECT_TRUE(FailsWith(cq_.Close(), ErrorCode::kNotFound));
  EXPECT_TRUE(FailsWith(QueuePair::Create(domain_, cq_), ErrorCode::kNotFound, "completion queue"));
  EXPECT_FALSE(cq_.Wait(1h));
}

TEST_F(CompletionQueueTest, NamesABadOption) {
  for (const std::uint32_t depth : {0U, device_.limits().completion_queue_depth + 1}) {
    EXPECT_TRUE(FailsWith(CompletionQueue::Create(device_, {.depth = depth}),
                          ErrorCode::kInvalidArgument, "depth"));
  }
  EXPECT_TRUE(FailsWith(CompletionQueue::Create(device_, {.first_index = 0x40000}),
                        ErrorCode::kInvalidArgument, "first_index"));
}

}  // namespace
}  // namespace skerry
