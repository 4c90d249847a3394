#include "driver/queue_pair.h"

#include <gtest/gtest.h>

#include <array>
#include <set>
#include <vector>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

using enum ErrorCode;
using QueuePairTest = DriverTest;

TEST_F(QueuePairTest, ConnectGivesTheDeviceEveryAttribute) {
  CompletionQueue receives = CompletionQueue::Create(device_).value();
  QueuePair qp = QueuePair::Create(domain_, cq_, receives,
                                   {.max_receive_sges = 5, .max_reads_in = 9, .first_index = 77})
                     .value();
  Endpoint local = qp.endpoint();
  local.psn = Psn{0xFFFFFF};
  qp.Connect(local, kPeer,
             {.mtu = Mtu::k512,
              .timeout = 31,
              .retry_count = 2,
              .rnr_retry = 3,
              .min_rnr_timer = 30,
              .max_reads_out = 128,
              .max_reads_in = 9,
              .remote_write = false,
              .traffic_class = 0xB8,
              .hop_limit = 255,
              .pkey = 0x8001,
              .first_msn = 0xFFFFFE})
      .value();

  const abi::QpConfig config = bus_.qps.at(0);
  EXPECT_EQ(config.state(), abi::QpState::kReadyToSend);
  EXPECT_EQ(config.mtu(), abi::Mtu::k512);
  const abi::Path path = bus_.paths.at(0);
  EXPECT_EQ(path.mac(), 0x0253'4B00'0002U);
  EXPECT_EQ(path.ip_low(), 0xFFFF'7F4D'0002U);
  EXPECT_TRUE(config.remote_read() && config.remote_atomic() && !config.remote_write());
  EXPECT_GE(path.udp_source_port(), 0xC000U);
  using Numbers = std::vector<std::uint32_t>;
  EXPECT_EQ(
      (Numbers{config.peer_qpn(), config.receive_psn(), config.send_psn(), config.first_msn()}),
      (Numbers{0xABCDEF, 0x123456, 0xFFFFFF, 0xFFFFFE}));
  EXPECT_EQ((Numbers{config.timeout(), config.retry_count(), config.rnr_retry(),
                     config.min_rnr_timer(), config.max_reads_out(), config.max_reads_in(),
                     path.traffic_class(), path.hop_limit(), config.pkey()}),
            (Numbers{31, 2, 3, 30, 128, 9, 0xB8, 255, 0x8001}));
  EXPECT_EQ(
      (Numbers{config.send_cq(), config.receive_cq(), config.first_index(), config.receive_sges(),
               config.receive_stride_log2(), config.response_ring_log2()}),
      (Numbers{0, 1, 77, 5, 1, 5}));
  EXPECT_EQ(bus_.mappings.at(config.send_ring()).access, DmaAccess::kReadOnly);
  EXPECT_EQ(bus_.mappings.at(config.response_ring()).access, DmaAccess::kReadWrite);
  EXPECT_EQ(qp.endpoint(), local);
}

TEST_F(QueuePairTest, TakesOnlyTheStepsOfTheStateMachine) {
  const std::array states{QpState::kReset,       QpState::kInit,     QpState::kReadyToReceive,
                          QpState::kReadyToSend, QpState::kDraining, QpState::kError};
  const std::array allowed{"XX----", "XXX--X", "X--X-X", "X--XXX", "X--XXX", "X----X"};
  for (std::size_t from = 0; from < states.size(); ++from) {
    for (std::size_t to = 0; to < states.size(); ++to) {
      QueuePair qp = NewQp();
      for (std::size_t step = 1; step <= from; ++step) {
        qp.Modify(states[step], {.peer = kPeer}).value();
      }
      const Result<void> outcome = qp.Modify(states[to], {.peer = kPeer});
      const bool legal = allowed[from][to] == 'X';
      EXPECT_TRUE(legal ? outcome.ok() : FailsWith(outcome, kWrongState)) << from << " to " << to;
      EXPECT_EQ(qp.QueryState().value(), states[legal ? to : from]);
    }
  }
}

TEST_F(QueuePairTest, ARefusedConnectNamesTheArgumentAndChangesNothing) {
  QueuePair qp = NewQp({.max_reads_in = 16});
  const std::size_t commands = bus_.commands.size();
  EXPECT_TRUE(FailsWith(qp.Connect(kPeer, {.mtu = Mtu{1000}}), kInvalidArgument, "mtu"));
  EXPECT_TRUE(FailsWith(qp.Connect(kPeer, {.timeout = 32}), kInvalidArgument, "timeout"));
  EXPECT_TRUE(FailsWith(qp.Connect(kPeer, {.retry_count = 8}), kInvalidArgument, "retry_count"));
  EXPECT_TRUE(FailsWith(qp.Connect(kPeer, {.max_reads_in = 17}), kInvalidArgument, "max_reads_in"));
  EXPECT_TRUE(FailsWith(qp.Connect({.mac = kPeer.mac}), kInvalidArgument, "ip"));
  EXPECT_TRUE(FailsWith(qp.Connect({.ip = kPeer.ip}), kInvalidArgument, "mac"));
  EXPECT_TRUE(
      FailsWith(qp.Connect({kPeer.mac, kPeer.ip, QpNumber{1 << 24}}), kInvalidArgument, "qpn"));
  EXPECT_TRUE(FailsWith(qp.Connect(kPeer, {.local_address = 0}), kInvalidArgument, "cannot reach"));
  EXPECT_TRUE(
      FailsWith(qp.Connect(kPeer, {.local_address = 2}), kInvalidArgument, "local_address"));
  EXPECT_TRUE(
      FailsWith(qp.Connect(kPeer, {.flow_label = 1 << 20}), kInvalidArgument, "flow_label"));
  EXPECT_TRUE(
      FailsWith(qp.Connect(kPeer, {.vlan_priority = 8}), kInvalidArgument, "vlan_priority"));
  EXPECT_TRUE(FailsWith(qp.Activate(), kInvalidArgument, "use Connect"));
  EXPECT_TRUE(FailsWith(qp.Connect(kPeer, qp.endpoint()), kInvalidArgument, "local endpoint"));
  EXPECT_EQ(bus_.commands.size(), commands);

  EXPECT_TRUE(qp.Connect(kPeer).ok());
  EXPECT_TRUE(FailsWith(qp.Connect(kPeer), kWrongState, "ready to send"));
}

TEST_F(QueuePairTest, AConnectionMayChangeItsTimeoutButNotItsPath) {
  QueuePair qp = ConnectedQp();
  QueuePairAttributes attributes = qp.attributes();
  attributes.connection.timeout = 3;
  qp.Modify(QpState::kReadyToSend, attributes).value();
  EXPECT_EQ(bus_.qps.at(0).timeout(), 3U);

  attributes.connection.mtu = Mtu::k256;
  EXPECT_TRUE(FailsWith(qp.Modify(QpState::kReadyToSend, attributes), kInvalidArgument, "mtu"));
  attributes.peer.qpn = QpNumber{5};
  EXPECT_TRUE(FailsWith(qp.Modify(QpState::kReadyToSend, attributes), kInvalidArgument, "peer"));
}

TEST_F(QueuePairTest, TakesSendsWhileDraining) {
  QueuePair qp = ConnectedQp();
  qp.Modify(QpState::kDraining).value();
  EXPECT_EQ(bus_.qps.at(0).state(), abi::QpState::kDraining);
  EXPECT_TRUE(qp.PostSend({.id = 1}).ok());
}

TEST_F(QueuePairTest, TwoOfOneNicConnectThroughItsOwnAddressFromPortsThatDiffer) {
  QueuePair one = NewQp({.service = Service::kUnreliable});
  QueuePair other = NewQp({.service = Service::kUnreliable});
  QueuePair reliable = NewQp();
  EXPECT_TRUE(FailsWith(Connect(one, reliable), kInvalidArgument, "service"));
  Connect(one, other).value();
  EXPECT_EQ(bus_.qps.at(0).service(), abi::Service::kUnreliable);
  EXPECT_EQ(bus_.qps.at(1).peer_qpn(), Raw(one.number()));
  EXPECT_EQ(bus_.paths.at(0).mac(), 0x0253'4B00'0001U);
  EXPECT_NE(bus_.paths.at(0).udp_source_port(), bus_.paths.at(1).udp_source_port());
}

TEST_F(QueuePairTest, SaysWhenTheDeviceHasMovedItToError) {
  QueuePair qp = ConnectedQp();
  bus_.qps.at(0).set_state(abi::QpState::kError);
  bus_.refuse_next = abi::CommandResult::kBadTransition;
  EXPECT_TRUE(FailsWith(qp.Modify(QpState::kReadyToSend), kWrongState, "from error"));
}

TEST_F(QueuePairTest, IsCreatedUpToTheLimitsAndNotBeyond) {
  const DeviceLimits& limits = device_.limits();
  const QueuePairOptions largest{.send_depth = limits.send_depth,
                                 .receive_depth = limits.receive_depth,
                                 .max_send_sges = limits.send_sges,
                                 .max_receive_sges = limits.receive_sges,
                                 .max_inline_bytes = limits.inline_bytes,
                                 .max_reads_in = limits.reads};
  EXPECT_GE(limits.send_depth, 4096U);
  EXPECT_EQ(ConnectedQp(largest).send_room(), limits.send_depth);
  for (const auto& [field, name] : {std::pair{&QueuePairOptions::send_depth, "send_depth"},
                                    {&QueuePairOptions::receive_depth, "receive_depth"},
                                    {&QueuePairOptions::max_send_sges, "max_send_sges"},
                                    {&QueuePairOptions::max_receive_sges, "max_receive_sges"},
                                    {&QueuePairOptions::max_inline_bytes, "max_inline_bytes"},
                                    {&QueuePairOptions::max_reads_in, "max_reads_in"}}) {
    QueuePairOptions options = largest;
    ++(options.*field);
    EXPECT_TRUE(FailsWith(QueuePair::Create(domain_, cq_, options), kInvalidArgument, name));
  }
}

TEST_F(QueuePairTest, IdsDifferAcrossDevicesWhoseQueuesDoNotMix) {
  MockBus bus;
  Device device = Device::Open(bus, kNic).value();
  ProtectionDomain domain = ProtectionDomain::Create(device).value();
  CompletionQueue cq = CompletionQueue::Create(device).value();
  const QueuePair here = NewQp();
  const QueuePair there = QueuePair::Create(domain, cq).value();
  EXPECT_EQ(here.number(), there.number());
  EXPECT_NE(here.id(), there.id());
  EXPECT_TRUE(FailsWith(QueuePair::Create(domain, cq_), kInvalidArgument, "different devices"));
}

TEST(FirstPsnTest, FollowsTheSeedAndChangesWithEachLife) {
  const auto draw = [](std::uint64_t seed) {
    MockBus bus;
    Device device = Device::Open(bus, {.mac = kNic.mac, .ip = kNic.ip, .seed = seed}).value();
    ProtectionDomain domain = ProtectionDomain::Create(device).value();
    CompletionQueue cq = CompletionQueue::Create(device).value();
    QueuePair qp = QueuePair::Create(domain, cq).value();
    std::set<Psn> psns;
    for (int life = 0; life < 100; ++life) {
      psns.insert(qp.endpoint().psn);
      qp.Modify(QpState::kReset).value();
    }
    return psns;
  };
  EXPECT_EQ(draw(1).size(), 100U);
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(2));
}

}  // namespace
}  // namespace skerry
