#include "driver/congestion.h"

#include <gtest/gtest.h>

#include <chrono>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

using namespace std::chrono_literals;

// The mock has no cores.
class CongestionTest : public DriverTest {
 protected:
  abi::PortConfig port_config() {
    return {{std::uint64_t{bus_.registers[abi::kRegPortConfig + 4]} << 32 |
             bus_.registers[abi::kRegPortConfig]}};
  }

  CongestionControl control_{device_};
};

TEST_F(CongestionTest, ThePortStartsWithItsDefaultsAndMayChange) {
  const auto fields = [](const abi::PortConfig& c) {
    return std::vector<std::uint32_t>{c.byte_time(), c.ecn(),          c.cnps(),
                                      c.cnp_dscp(),  c.cnp_interval(), c.pause_obeyed(),
                                      c.pause_sent()};
  };
  EXPECT_EQ(fields(port_config()), (std::vector<std::uint32_t>{1311, 1, 1, 48, 782, 0xFF, 0}));
  const PortOptions port{false, true, 4ms, 63, 0x08, 0x81};
  ASSERT_TRUE(control_.SetPort(port));
  EXPECT_TRUE(FailsWith(control_.SetPort({.cnp_interval = 5ms}), ErrorCode::kInvalidArgument,
                        "cnp_interval"));
  EXPECT_TRUE(
      FailsWith(control_.SetPort({.cnp_dscp = 64}), ErrorCode::kInvalidArgument, "cnp_dscp"));
  EXPECT_EQ(fields(port_config()), (std::vector<std::uint32_t>{1311, 0, 1, 63, 62500, 8, 0x81}));
  EXPECT_EQ(control_.Query()->port, port);
}

TEST_F(CongestionTest, WithoutACoreAQueuePairKeepsItsConfiguredRate) {
  EXPECT_FALSE(control_.Query()->has_core);
  EXPECT_TRUE(FailsWith(control_.Use("timely"), ErrorCode::kUnsupported, "configured rate"));
  EXPECT_TRUE(
      FailsWith(control_.Describe(kBuiltInSlot), ErrorCode::kUnsupported, "no congestion core"));

  QueuePair qp = NewQp();
  EXPECT_TRUE(
      FailsWith(qp.Connect(kPeer, {.rate = kFullRate + 1}), ErrorCode::kInvalidArgument, "rate"));
  ASSERT_TRUE(qp.Connect(kPeer, {.rate = 1000}));
  EXPECT_EQ(bus_.qps.at(IndexOf(qp)).rate(), 1000U);
  EXPECT_FALSE(bus_.qps.at(IndexOf(qp)).governed());
  EXPECT_FALSE(bus_.qps.at(IndexOf(qp)).probes());
}

TEST_F(CongestionTest, TheSlotAndProbesAreFixedOnceConnected) {
  QueuePair qp = NewQp();
  EXPECT_TRUE(FailsWith(qp.Connect(kPeer, {.congestion_slot = 8}), ErrorCode::kInvalidArgument,
                        "congestion_slot"));
  ASSERT_TRUE(qp.Connect(kPeer, {.congestion_slot = 7, .probes = true}));
  const abi::QpConfig config = bus_.qps.at(IndexOf(qp));
  EXPECT_TRUE(config.governed() && config.probes());
  EXPECT_EQ(config.congestion_slot(), 7U);

  QueuePairAttributes attributes = qp.attributes();
  attributes.connection.probes = false;
  EXPECT_TRUE(FailsWith(qp.Modify(QpState::kReadyToSend, attributes), ErrorCode::kInvalidArgument,
                        "probes"));
  attributes.connection.congestion_slot = kNoSlot;
  EXPECT_TRUE(FailsWith(qp.Modify(QpState::kReadyToSend, attributes), ErrorCode::kInvalidArgument,
                        "congestion_slot"));
}

}  // namespace
}  // namespace skerry
