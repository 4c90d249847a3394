#include "driver/shared_receive_queue.h"

#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "driver/testing/allocations.h"
#include "driver/testing/fixture.h"

namespace skerry {
namespace {

using enum ErrorCode;

// The shared queue has index 0, and its indices wrap at once.
class SharedReceiveTest : public DriverTest {
 protected:
  static constexpr std::uint32_t kFirst = 0xFFFF;

  void Post(std::uint64_t id) { srq_.PostReceive({.id = id, .local = Sge{.address = id}}).value(); }
  // The completion of the receive that was posted as the nth.
  abi::Completion Taken(const QueuePair& qp, std::uint32_t nth) {
    return ReceiveDone(qp, bus_.PostedSlot(0, kFirst + nth));
  }
  std::uint64_t PolledId() { return cq_.Poll().value_or(Completion{}).id; }

  SharedReceiveQueue srq_ =
      SharedReceiveQueue::Create(domain_, {.depth = 3, .max_sges = 5, .first_index = kFirst})
          .value();
  QueuePair qp_ = ConnectedQp({.shared_receives = &srq_});
};

TEST_F(SharedReceiveTest, TheDeviceLearnsOfTheQueueItsUserAndItsLimit) {
  EXPECT_EQ(bus_.qps.at(0).service(), abi::Service::kSharedReceive);
  EXPECT_EQ(bus_.qps.at(0).state(), abi::QpState::kInit);
  EXPECT_EQ(bus_.qps.at(1).receive_queue(), 0U);
  EXPECT_EQ(bus_.qps.at(1).receive_ring(), 0U);
  srq_.SetLimit(3).value();
  EXPECT_EQ(bus_.qps.at(0).receive_limit(), 3U);
  EXPECT_TRUE(FailsWith(srq_.SetLimit(4), kInvalidArgument, "limit"));
  EXPECT_EQ(qp_.PostReceive({.id = 1}).status, PostStatus::kSharedReceives);
}

TEST_F(SharedReceiveTest, SlotsComeBackInAnyOrder) {
  for (const int id : {1, 2, 3}) {
    Post(id);
  }
  EXPECT_EQ(srq_.PostReceive({.id = 4}).status, PostStatus::kQueueFull);
  EXPECT_EQ(bus_.doorbells.back(), (MockBus::Doorbell{abi::Doorbell::kReceive, 0, 2}));

  bus_.Complete(0, Taken(qp_, 1));
  const std::size_t allocations = AllocationsSoFar();
  EXPECT_EQ(PolledId(), 2U);
  Post(4);
  EXPECT_EQ(AllocationsSoFar(), allocations);
  const std::uint16_t slot = bus_.PostedSlot(0, kFirst + 3);
  EXPECT_EQ(slot, bus_.PostedSlot(0, kFirst + 1));
  EXPECT_EQ(bus_.ReceiveDescriptor(0, slot)[0], std::byte{4});
  for (const int nth : {3, 0, 2}) {
    bus_.Complete(0, Taken(qp_, nth));
    EXPECT_EQ(PolledId(), nth + 1U);
  }
  EXPECT_EQ(srq_.room(), 3U);
}

TEST_F(SharedReceiveTest, ASlotThatIsNotPostedIsNeverFreed) {
  Post(1);
  for (const abi::Completion& entry :
       {Taken(qp_, 0), Taken(qp_, 0), ReceiveDone(qp_, 2), ReceiveDone(qp_, 0xFFFF)}) {
    bus_.Complete(0, entry);
  }
  EXPECT_EQ(PolledId(), 1U);
  EXPECT_FALSE(cq_.Poll());
  EXPECT_EQ(srq_.room(), 3U);
}

TEST_F(SharedReceiveTest, AQueuePairThatEndsGivesBackTheSlotsOfItsCompletions) {
  QueuePair reset = ConnectedQp({.shared_receives = &srq_});
  QueuePair closed = ConnectedQp({.shared_receives = &srq_});
  for (const int id : {1, 2, 3}) {
    Post(id);
  }
  bus_.Complete(0, Taken(reset, 0));
  bus_.Complete(0, Taken(qp_, 1));
  bus_.Complete(0, Taken(closed, 2));
  reset.Modify(QpState::kReset).value();
  EXPECT_EQ(srq_.room(), 1U);
  closed.Close().value();
  EXPECT_EQ(srq_.room(), 2U);
  EXPECT_EQ(PolledId(), 2U);
  EXPECT_FALSE(cq_.Poll());
}

TEST_F(SharedReceiveTest, ItLivesAsLongAsItsQueuePairs) {
  EXPECT_TRUE(FailsWith(srq_.Close(), kBusy));
  { const SharedReceiveQueue dropped = std::move(srq_); }
  EXPECT_TRUE(bus_.qps.contains(0));
  EXPECT_TRUE(FailsWith(QueuePair::Create(domain_, cq_, {.shared_receives = &srq_}), kNotFound));
  qp_.Close().value();
  EXPECT_TRUE(bus_.qps.empty());
  EXPECT_EQ(bus_.mappings.size(), 1U);
}

TEST_F(SharedReceiveTest, ThreadsThatPollDifferentQueuesShareItsSlots) {
  constexpr std::uint32_t kReceives = 600;
  CompletionQueue other_cq = CompletionQueue::Create(device_).value();
  QueuePair other = QueuePair::Create(domain_, other_cq, {.shared_receives = &srq_}).value();
  const auto poll = [](CompletionQueue& cq, std::uint64_t expected) {
    while (expected < kReceives) {
      if (const std::optional<Completion> done = cq.Poll()) {
        EXPECT_EQ(done->id, expected);
        expected += 2;
      }
      std::this_thread::yield();
    }
  };
  std::array threads{std::jthread(poll, std::ref(cq_), 0),
                     std::jthread(poll, std::ref(other_cq), 1)};
  for (std::uint32_t nth = 0; nth < kReceives; ++nth) {
    while (!srq_.PostReceive({.id = nth})) {
      std::this_thread::yield();
    }
    bus_.Complete(nth % 2, Taken(nth % 2 == 0 ? qp_ : other, nth));
  }
  threads = {};
  EXPECT_EQ(srq_.room(), 3U);
}

}  // namespace
}  // namespace skerry
