#include "driver/status/stall_detector.h"

#include <gtest/gtest.h>

#include "driver/status/explain.h"

namespace skerry::status {
namespace {

// One NIC with one connection, whose reports the test writes.
class StallDetectorTest : public testing::Test {
 protected:
  StallDetectorTest() {
    nic_.port = {.name = "nic", .addresses = {{.ip = IpAddress({10, 0, 0, 1})}}};
    nic_.port.counters.resize(abi::kNumCounters);
    nic_.qps = {{.number = QpNumber{17},
                 .attributes = {.peer = {.mac = MacAddress({2, 0, 0, 0, 0, 2}),
                                         .ip = IpAddress({10, 0, 0, 2})},
                                .connection = {.local_address = 0}},
                 .state = QpState::kReadyToSend,
                 .ack = abi::AckReport().set_valid(true),
                 .receive = abi::ReceiveReport().set_valid(true).set_receives(8),
                 .send_cq = {.entries = 8},
                 .receive_cq = {.entries = 8}}};
  }

  Qp& qp() { return nic_.qps.front(); }
  void Count(abi::Counter counter) { ++nic_.port.counters[static_cast<int>(counter)]; }

  void Send() {
    qp().ring.set_posted_index(qp().ring.posted_index() + 1);
    qp().ack.set_next_psn(qp().ack.next_psn() + 1);
    Count(abi::Counter::kTxFrames);
  }

  void Acknowledge() {
    qp().ack.set_oldest_index(qp().ring.posted_index()).set_oldest_psn(qp().ack.next_psn());
    Count(abi::Counter::kRxAcks);
  }

  // How many of them tell of a stall. `meanwhile` comes before each.
  int Look(
      int times, const std::function<void()>& meanwhile = [] {}) {
    int told = 0;
    for (int look = 0; look < times; ++look) {
      meanwhile();
      told += detector_.Look().value() ? 1 : 0;
    }
    return told;
  }

  Nic nic_;
  int inspections_ = 0;
  StallDetector detector_{{.count = [this](abi::Counter counter) { return nic_.Count(counter); },
                           .inspect =
                               [this] {
                                 ++inspections_;
                                 return std::vector{nic_};
                               }}};
};

TEST_F(StallDetectorTest, AServerWithReceivesPostedIsNoStallAndIsInspectedOnce) {
  EXPECT_EQ(Look(30), 0);
  EXPECT_EQ(inspections_, 1);
}

TEST_F(StallDetectorTest, ACompletionQueueInNicMemoryIsBlamedOnlyOnceItHasOverrun) {
  qp().send_cq = qp().receive_cq = {.entries = 0};
  EXPECT_EQ(Explain(std::vector{nic_}).Lines(), std::vector<std::string>{});

  qp().send_cq.report.set_failed(true);
  EXPECT_EQ(Explain(std::vector{nic_}).Lines(),
            std::vector<std::string>{"nic: QP 17's completion queue 0 overran or could not be "
                                     "written, and takes no more"});
}

TEST_F(StallDetectorTest, TrafficThatMovesIsNeverInspected) {
  const auto move = [this] {
    Acknowledge();
    Send();
  };
  EXPECT_EQ(Look(30, move), 0);
  EXPECT_EQ(inspections_, 0);
}

TEST_F(StallDetectorTest, EachStallIsToldOnceAfterTheWholeDelayHoweverMuchIsResent) {
  const auto resend = [this] { Count(abi::Counter::kTxFrames); };
  EXPECT_EQ(Look(10), 0);
  for (int stall = 0; stall < 2; ++stall) {
    Send();
    EXPECT_EQ(Look(StallDetector::kLooks, resend), 0);
    EXPECT_EQ(Look(1, resend), 1);
    Count(abi::Counter::kRxRequests);  // Of some other traffic.
    EXPECT_EQ(Look(30, resend), 0);
    Acknowledge();
    EXPECT_EQ(Look(1), 0);
  }
}

TEST_F(StallDetectorTest, ChatterOfTheRawQueuePairHidesNoStall) {
  Send();
  const auto chatter = [this] {
    Count(abi::Counter::kRxRawFrames);
    Count(abi::Counter::kRxRequests);
  };
  EXPECT_EQ(Look(30, chatter), 1);
}

TEST_F(StallDetectorTest, AnUnreliableMessageMovesByLeaving) {
  qp().service = Service::kUnreliable;
  EXPECT_EQ(Look(30, [this] { Send(); }), 0);
  EXPECT_EQ(Look(30), 1);
}

TEST_F(StallDetectorTest, ANeighbourIsAStallWhileItIsSoughtAndOneStallHoweverOftenItIs) {
  nic_.port.silent_neighbours = {{.questions = 9, .given_up = true}};
  EXPECT_EQ(Look(30), 0);
  int looks = 0;
  const auto ask = [&] {
    nic_.port.silent_neighbours.front().given_up = ++looks % 10 == 0;
    Count(abi::Counter::kTxFrames);
  };
  EXPECT_EQ(Look(50, ask), 1);
}

TEST_F(StallDetectorTest, APacketWithoutAnAnswerIsOverdueOnlyOnceAllHasStoodStill) {
  Send();
  const auto causes = [this](bool stood_still) {
    const Status status = Explain({&nic_, 1}, stood_still);
    return status.devices().front().qps.front().finding.value_or(Finding{}).causes;
  };
  EXPECT_EQ(causes(false), std::vector<Cause>());
  EXPECT_EQ(causes(true), std::vector{Cause::kNoAnswer});
  nic_.port.link_up = false;
  EXPECT_EQ(causes(false), std::vector{Cause::kLinkDown});
}

}  // namespace
}  // namespace skerry::status
