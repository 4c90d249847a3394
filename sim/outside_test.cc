// Outside ports, on a switch with one specimen NIC.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <utility>
#include <vector>

#include "sim/fabric.h"
#include "sim/setup/defaults.h"
#include "sim/testing/specimen.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using Bytes = std::vector<std::byte>;
using testing::ElementsAre;
using testing::Pair;

Bytes FrameBetween(int from, int to, std::size_t size) {
  Bytes frame(size, std::byte{0x02});
  frame[5] = static_cast<std::byte>(to);
  frame[11] = static_cast<std::byte>(from);
  return frame;
}

class OutsideTest : public testing::Test {
 protected:
  // The switch learns where stations 0 and 1 are, so that the NIC stays out of their talk.
  void SetUp() override {
    for (const int port : {0, 1}) {
      ASSERT_TRUE(fabric_->SendFromOutside(port, FrameBetween(port, port, 60)).ok());
    }
    ASSERT_TRUE(fabric_->RunUntilIdle(1ms));
    fabric_->ListenOutside([this](int port, std::span<const std::byte> frame) {
      heard_.emplace_back(port, Bytes(frame.begin(), frame.end()));
    });
  }

  std::unique_ptr<Fabric> fabric_ = Fabric::Create({.nics = 1, .outside_ports = 2}).value();
  std::vector<std::pair<int, Bytes>> heard_;
};

TEST_F(OutsideTest, AShortFrameIsPaddedObservedAndSwitched) {
  std::vector<int> senders;
  fabric_->ObserveFrames([&](const Frame& frame, const Fate&) { senders.push_back(frame.sender); });
  Bytes frame = FrameBetween(1, 0, 42);

  ASSERT_TRUE(fabric_->SendFromOutside(1, frame).ok());
  ASSERT_TRUE(fabric_->RunUntilIdle(1ms));

  frame.resize(60);
  EXPECT_THAT(heard_, ElementsAre(Pair(0, frame)));
  EXPECT_THAT(senders, ElementsAre(2));
  EXPECT_EQ(fabric_->statistics().outside_ports[0].received.frames, 1U);
}

TEST_F(OutsideTest, ANicsFloodedFrameReachesEveryPort) {
  specimen::StartRally(fabric_->bus(0), 1, 0ns);
  ASSERT_TRUE(fabric_->RunUntilIdle(1ms));
  EXPECT_THAT(heard_, ElementsAre(Pair(0, testing::_), Pair(1, testing::_)));
}

TEST_F(OutsideTest, FramesLeaveAtLineRate) {
  for (int count = 0; count < 100; ++count) {
    ASSERT_TRUE(fabric_->SendFromOutside(0, FrameBetween(0, 1, 1226)).ok());
  }
  EXPECT_EQ(fabric_->outside_backlog(0), 10us);
  fabric_->RunFor(4us);
  EXPECT_EQ(fabric_->outside_backlog(0), 6us);
  ASSERT_TRUE(fabric_->RunUntilIdle(1ms));
  EXPECT_EQ(heard_.size(), 100U);
}

TEST_F(OutsideTest, FaultsStrikeFramesFromOutside) {
  ASSERT_TRUE(fabric_->SetFaults({.loss = 1}).ok());
  ASSERT_TRUE(fabric_->SendFromOutside(0, FrameBetween(0, 1, 60)).ok());
  ASSERT_TRUE(fabric_->RunUntilIdle(1ms));
  EXPECT_TRUE(heard_.empty());
  EXPECT_EQ(fabric_->statistics().outside_ports[0].frames_lost, 1U);
  EXPECT_EQ(fabric_->statistics().frames_lost, 1U);
}

TEST_F(OutsideTest, RefusesAWrongPortOrLength) {
  EXPECT_FALSE(fabric_->SendFromOutside(2, Bytes(60)).ok());
  EXPECT_FALSE(fabric_->SendFromOutside(0, Bytes(13)).ok());
  EXPECT_FALSE(fabric_->SendFromOutside(0, Bytes(65'536)).ok());
  EXPECT_FALSE(Fabric::Create({.outside_ports = kMaxOutsidePorts + 1}).ok());
}

TEST(DefaultMacTest, FollowsTheFirstIpAddress) {
  const auto second_mac = [](const char* first_ip) {
    return IdentitiesOf({.first_ip = IpAddress::Parse(first_ip).value()})[1].mac.ToString();
  };
  EXPECT_EQ(second_mac("127.77.0.1"), "02:53:4b:00:00:02");
  EXPECT_EQ(second_mac("127.77.1.16"), "02:53:4b:00:01:11");
  EXPECT_NE(second_mac("10.0.0.1"), second_mac("10.1.0.1"));
  EXPECT_NE(second_mac("fd00::1"), second_mac("fd01::1"));
}

}  // namespace
}  // namespace skerry::sim
