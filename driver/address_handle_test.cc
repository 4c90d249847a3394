#include "driver/address_handle.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

using enum ErrorCode;

DeviceOptions NicWith(std::vector<LocalAddress> addresses) {
  DeviceOptions options = kNic;
  options.addresses = std::move(addresses);
  return options;
}

class LocalAddressTest : public testing::Test {
 protected:
  MockBus bus_;
  Device device_ = Device::Open(bus_, NicWith({{.ip = Ip("fd00::1"), .vlan = 7},
                                               {Ip("10.1.0.1"), 16, 9, Ip("10.1.0.254")},
                                               {Ip("10.1.2.1"), 23}}))
                       .value();
  ProtectionDomain domain_ = ProtectionDomain::Create(device_).value();
  CompletionQueue cq_ = CompletionQueue::Create(device_).value();
};

TEST_F(LocalAddressTest, TheTableIsLinkLocalThenIpv4ThenTheRest) {
  EXPECT_EQ(device_.addresses(),
            (std::vector<LocalAddress>{{Ip("fe80::53:4bff:fe00:1"), 64},
                                       {kNic.ip, 24},
                                       {Ip("10.1.0.1"), 16, 9, Ip("10.1.0.254")},
                                       {Ip("10.1.2.1"), 23},
                                       {Ip("fd00::1"), 64, 7}}));
  ASSERT_EQ(bus_.addresses.size(), 5U);
  EXPECT_EQ(bus_.addresses.at(0).ip_low(), 0x0053'4BFF'FE00'0001U);
  EXPECT_EQ(bus_.addresses.at(4).ip_high(), 0xFD00'0000'0000'0000U);
  EXPECT_EQ(bus_.addresses.at(4).vlan(), 7U);
}

TEST_F(LocalAddressTest, APeerGetsTheLongestPrefixOrElseAGateway) {
  for (const auto& [peer, index] : {std::pair{"fe80::9", 0U},
                                    {"127.77.0.9", 1},
                                    {"10.1.4.9", 2},
                                    {"10.1.3.9", 3},
                                    {"192.0.2.9", 2},
                                    {"fd00::9", 4},
                                    {"2001:db8::9", 4}}) {
    EXPECT_EQ(device_.LocalAddressFor(Ip(peer)).value(), index) << peer;
  }
}

TEST_F(LocalAddressTest, AConnectionSendsFromTheAddressThatFitsUnlessToldOtherwise) {
  const Endpoint peer{kPeer.mac, Ip("10.1.3.9"), kPeer.qpn};
  QueuePair fitting = QueuePair::Create(domain_, cq_).value();
  fitting.Connect(peer).value();
  EXPECT_EQ(bus_.paths.at(0).local_address(), 3U);
  EXPECT_EQ(fitting.endpoint().ip, Ip("10.1.2.1"));

  QueuePair told = QueuePair::Create(domain_, cq_).value();
  told.Connect(told.EndpointAt(2).value(), peer, {.vlan_priority = 3}).value();
  EXPECT_EQ(bus_.paths.at(1).local_address(), 2U);
  EXPECT_EQ(bus_.paths.at(1).vlan_priority(), 3U);
  EXPECT_TRUE(FailsWith(told.EndpointAt(5), kInvalidArgument, "local_address"));
}

TEST_F(LocalAddressTest, ADatagramsCompletionSaysWhereItCameFromAndTo) {
  QueuePair qp = QueuePair::Create(domain_, cq_, {.service = Service::kDatagram}).value();
  qp.Activate().value();
  qp.PostReceive({.id = 1}).value();
  bus_.Complete(0, abi::Completion()
                       .set_qpn(Raw(qp.number()))
                       .set_kind(abi::CompletionKind::kReceive)
                       .set_source_qpn(0x42)
                       .set_local_address(2));
  const DatagramSource source = cq_.Poll().value_or(Completion{}).source.value_or(DatagramSource{});
  EXPECT_EQ(source.qpn, QpNumber{0x42});
  EXPECT_EQ(source.local_address, 2U);
  EXPECT_EQ(source.vlan, 9U);
  EXPECT_TRUE(source.ipv4);
}

TEST_F(LocalAddressTest, ItsOwnAddressResolvesWithoutAsking) {
  EXPECT_EQ(device_.Resolve(Ip("fd00::1")).value(), kNic.mac);
  EXPECT_TRUE(FailsWith(device_.Resolve(kPeer.ip), kUnsupported, "address_resolution"));
}

TEST(GidTableTest, NamesABadAddress) {
  MockBus bus;
  for (const auto& [address, words] : {std::pair{LocalAddress{kNic.ip}, "twice"},
                                       {{Ip("224.0.0.1")}, "224.0.0.1"},
                                       {{Ip("::")}, "no port"},
                                       {{Ip("10.0.0.1"), 33}, "prefix_length"},
                                       {{Ip("10.0.0.1"), 8, 4095}, "vlan"},
                                       {{Ip("10.0.0.1"), 8, 0, Ip("fd00::1")}, "gateway"}}) {
    EXPECT_TRUE(FailsWith(Device::Open(bus, NicWith({address})), kInvalidArgument, words));
  }
  EXPECT_TRUE(FailsWith(Device::Open(bus, NicWith(std::vector<LocalAddress>(7))), kInvalidArgument,
                        "number of addresses"));
  EXPECT_EQ(bus.writes, 0);
}

TEST(ResolveTest, AQuestionStaysOpenUntilItIsGivenUp) {
  MockBus bus;
  Device device = Device::Open(bus, {.mac = kNic.mac, .ip = kNic.ip}).value();
  EXPECT_EQ(device.limits().queue_pairs, 7U);
  EXPECT_EQ(bus.registers[abi::kRegRawQp], 1U << 31 | bus.qps.at(0).qpn());

  EXPECT_TRUE(FailsWith(device.Resolve(kPeer.ip, {}, {}), kTimeout));
  EXPECT_TRUE(FailsWith(device.Resolve(kPeer.ip), kNotFound));
  EXPECT_LT(bus.Now(), std::chrono::seconds{2});

  bus.events = {EventOf(abi::EventKind::kCompletion, 0)};
  EXPECT_EQ(device.PollEvent().value(), std::nullopt);
}

TEST(PathTest, LeadsBackToTheSenderOfEitherVersion) {
  std::array<std::uint8_t, kGrhBytes> grh{0x6B, 0x8A, 0xBC, 0xDE, 0, 0, 17, 64, 0xFD};
  const auto bytes = std::as_bytes(std::span(grh));
  EXPECT_EQ(
      Path::BackTo({.local_address = 4}, bytes).value(),
      (Path{.ip = Ip("fd00::"), .local_address = 4, .traffic_class = 0xB8, .flow_label = 0xABCDE}));
  EXPECT_TRUE(FailsWith(Path::BackTo({.ipv4 = true}, bytes), kInvalidArgument));
  EXPECT_TRUE(FailsWith(Path::BackTo({}, bytes.first(39)), kInvalidArgument));

  grh[20] = 0x45;
  grh[21] = 0x28;
  grh[32] = 10;
  grh[35] = 9;
  EXPECT_EQ(Path::BackTo({.local_address = 1, .ipv4 = true}, bytes).value(),
            (Path{.ip = Ip("10.0.0.9"), .local_address = 1, .traffic_class = 0x28}));
}

}  // namespace
}  // namespace skerry
