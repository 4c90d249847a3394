#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "driver/network/frames.h"
#include "driver/network/network.h"
#include "hw/abi/abi.h"
#include "tests/network/host.h"
#include "tests/support/must.h"

namespace skerry::network_tests {
namespace {

using cosim::Must;
using internal::kRawQueue;
using namespace std::chrono_literals;

constexpr auto kAllLocals = {kLinkLocal, kIpv4, kVlanIpv4, kIpv6, kVlanIpv6};
constexpr MacAddress kStranger({2, 0, 0, 0, 0, 0x99});

class ResolutionTest : public testing::Test {
 protected:
  void PowerUp(const sim::FabricOptions& plan = Plan(2)) {
    fabric_ = Must(sim::Fabric::Create(plan));
    for (int nic = 0; nic < plan.nics; ++nic) {
      hosts_.emplace_back(*fabric_, nic);
    }
  }
  void TearDown() override {
    hosts_.clear();
    EXPECT_TRUE(fabric_->RunUntilIdle(1ms));
    EXPECT_EQ(fabric_->statistics().dma_faults, 0U);
  }

  Host& alice() { return hosts_[0]; }
  Host& bob() { return hosts_[1]; }
  std::uint64_t FramesOnLinks() { return fabric_->statistics().frames_sent; }

  void ExpectToFind(Host& asker, Host& peer, Local local) {
    EXPECT_EQ(Must(Resolve(asker, local, peer.ip(local), peer)), peer.device().mac());
  }

  // A broadcast to Bob's port, made `size` bytes long.
  void InjectArp(const IpAddress& target, std::size_t size = 60) {
    internal::FrameBytes frame = internal::BuildFrame(
        {internal::kBroadcastMac, kStranger},
        internal::Arp{.sender_mac = kStranger, .sender_ip = Ip("10.0.0.99"), .target_ip = target});
    frame.resize(size);
    Must(fabric_->Inject(1, std::as_bytes(std::span(frame))));
  }

  // From the start of the one memory to the end of the other, with new bytes each time.
  void PostWrite(Host& from, QueuePair& qp, Host& to, std::size_t size) {
    std::ranges::generate(from.memory().bytes().first(size),
                          [this] { return static_cast<std::byte>(++next_byte_ % 251); });
    Must(qp.PostSend({.opcode = Opcode::kWrite,
                      .local = from.memory().Slice(0, size),
                      .remote = to.memory().remote().At(Host::kMemoryBytes - size)}));
  }
  static void ExpectWritten(Host& from, Host& to, std::size_t size) {
    from.Await();
    EXPECT_TRUE(
        std::ranges::equal(from.memory().bytes().first(size), to.memory().bytes().last(size)));
  }

  std::unique_ptr<sim::Fabric> fabric_;
  std::deque<Host> hosts_;
  unsigned next_byte_ = 0;
};

TEST_F(ResolutionTest, OrdersTheGidTableAsSoftRoceDoes) {
  PowerUp();
  std::vector<std::string> table;
  for (const LocalAddress& address : bob().device().addresses()) {
    table.push_back(address.ip.ToString());
  }
  EXPECT_EQ(table, (std::vector<std::string>{"fe80::53:4bff:fe00:2", "10.0.0.2", "10.7.0.2",
                                             "fd00::2", "fd07::2"}));
}

TEST_F(ResolutionTest, FindsAPeerAndWritesToItOverEachKindOfAddress) {
  PowerUp();
  for (const Local local : kAllLocals) {
    SCOPED_TRACE(bob().ip(local));
    Connection connection = ConnectByIp(alice(), bob(), local);
    PostWrite(alice(), connection.from, bob(), 5000);
    ExpectWritten(alice(), bob(), 5000);
  }
  // One question and one answer each: Bob has learnt of Alice from her question.
  for (Host& host : hosts_) {
    EXPECT_EQ(host.Count("tx_raw_frames"), kAllLocals.size());
    EXPECT_EQ(host.Count("rx_raw_frames"), kAllLocals.size());
  }
}

TEST_F(ResolutionTest, ReachesItsOwnAddressesWithoutAFrameOnTheLink) {
  PowerUp();
  for (const Local local : kAllLocals) {
    SCOPED_TRACE(alice().ip(local));
    Connection connection = ConnectByIp(alice(), alice(), local);
    PostWrite(alice(), connection.from, alice(), 100);
    ExpectWritten(alice(), alice(), 100);
  }
  Must(alice().device().AnswerNeighbours(1min));
  EXPECT_EQ(alice().Count("tx_raw_frames"), 0U);
  EXPECT_EQ(FramesOnLinks(), 0U);
}

TEST_F(ResolutionTest, FindsEveryPeerBehindASwitchThatLosesThreeFramesInTen) {
  sim::FabricOptions plan = Plan(3);
  plan.faults.loss = 0.3;
  plan.hostile = true;
  PowerUp(plan);
  for (const Local local : kAllLocals) {
    for (std::size_t nic = 0; nic < hosts_.size(); ++nic) {
      ExpectToFind(hosts_[nic], hosts_[(nic + 1) % hosts_.size()], local);
    }
  }
  EXPECT_GT(fabric_->statistics().frames_lost, 0U);
}

TEST_F(ResolutionTest, GivesTheGatewayForAPeerOffTheLink) {
  sim::FabricOptions plan = Plan(2);
  plan.setups[0].addresses[0].gateway = Ip("fd00::2");
  plan.setups[0].addresses[1].gateway = Ip("10.0.0.2");
  PowerUp(plan);
  EXPECT_EQ(Must(Resolve(alice(), kIpv4, Ip("192.0.2.1"), bob())), bob().device().mac());
  EXPECT_EQ(Must(Resolve(alice(), kIpv6, Ip("2001:db8::1"), bob())), bob().device().mac());
}

TEST_F(ResolutionTest, GivesUpAfterASecondOnAnAddressThatNobodyHas) {
  PowerUp();
  const sim::Time start = fabric_->Now();
  EXPECT_EQ(alice().device().Resolve(Ip("10.0.0.9"), {}, 1ms).error().code(), ErrorCode::kTimeout);
  const Error error = alice().device().Resolve(Ip("10.0.0.9")).error();

  EXPECT_EQ(error.code(), ErrorCode::kNotFound);
  EXPECT_EQ(error.message(), "nobody answers ARP for 10.0.0.9");
  EXPECT_GE(fabric_->Now() - start, 1s);
  EXPECT_LT(fabric_->Now() - start, 1001ms);
  EXPECT_EQ(FramesOnLinks(), 28U);
}

TEST_F(ResolutionTest, DoesNotFindAnAddressOnAnotherVlan) {
  PowerUp();
  const Result<MacAddress> found = Resolve(alice(), kIpv6, bob().ip(kVlanIpv6), bob());
  ASSERT_FALSE(found.ok());
  EXPECT_EQ(found.error().code(), ErrorCode::kNotFound);
  EXPECT_GT(bob().Count("rx_raw_frames"), 0U);
  EXPECT_EQ(bob().Count("tx_frames"), 0U);
}

TEST_F(ResolutionTest, AnswersMoreThanItsSendQueueHoldsWhileItWaitsForAnEvent) {
  static_assert(kRawQueue.receive_depth > kRawQueue.send_depth);
  PowerUp();
  for (int round = 0; round < 3; ++round) {
    for (std::uint32_t i = 0; i < kRawQueue.receive_depth; ++i) {
      InjectArp(bob().ip(kIpv4));
    }
    EXPECT_EQ(Must(bob().device().WaitForEvent(1ms)), std::nullopt);
  }
  EXPECT_EQ(FramesOnLinks(), 3 * kRawQueue.receive_depth);
}

TEST_F(ResolutionTest, LosesNoRdmaToAFloodOfBroadcastsAndAnswersAfterIt) {
  constexpr std::size_t kBytes = 64 << 10;
  constexpr std::size_t kFlood = 1500;
  PowerUp();
  Connection connection = ConnectByIp(alice(), bob(), kIpv4, {.mtu = Mtu::k1024, .retry_count = 0});
  PostWrite(alice(), connection.from, bob(), kBytes);
  for (std::size_t i = 0; i < kFlood; ++i) {
    InjectArp(Ip("10.0.0.9"));
  }

  ExpectWritten(alice(), bob(), kBytes);
  ASSERT_TRUE(fabric_->RunUntilIdle(1ms));
  EXPECT_EQ(alice().Count("tx_resent"), 0U);
  EXPECT_EQ(bob().Count("rx_overflow"), 0U);
  EXPECT_GE(bob().Count("rx_no_receive"), kFlood - kRawQueue.receive_depth);
  ExpectToFind(alice(), bob(), kIpv6);
}

TEST_F(ResolutionTest, TakesTheLargestFrameAndOutlivesLargerOnes) {
  PowerUp();
  for (const std::size_t size : {4097, 9000, 4096}) {
    InjectArp(bob().ip(kIpv4), size);
    Must(bob().device().AnswerNeighbours(100us));
  }
  EXPECT_EQ(FramesOnLinks(), 1U);
}

TEST_F(ResolutionTest, StartsItsQueuePairAgainAfterAFailure) {
  PowerUp();
  ExpectToFind(alice(), bob(), kIpv6);
  abi::RawTarget target;
  target.words[0] = bob().bus().ReadRegister(abi::kRegRawQp);
  abi::QpConfig config = bob().bus().qp_config(QpNumber{target.qpn()});
  ASSERT_EQ(bob().bus().Run(abi::Command::kModifyQp, config.set_state(abi::QpState::kError).words),
            abi::CommandResult::kOk);

  ExpectToFind(alice(), bob(), kIpv4);
  ExpectToFind(bob(), alice(), kVlanIpv4);
  EXPECT_EQ(Must(bob().device().PollEvent()), std::nullopt);
}

}  // namespace
}  // namespace skerry::network_tests
