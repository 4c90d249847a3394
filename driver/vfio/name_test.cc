#include "driver/vfio/name.h"

#include <gtest/gtest.h>

#include <chrono>
#include <string>
#include <utility>

namespace skerry::vfio {
namespace {

using namespace std::chrono_literals;

IpAddress Ip(const char* text) { return IpAddress::Parse(text).value(); }

TEST(CardNameTest, AnAddressAloneMeansTheOpenNicShellAndALinkLocalPort) {
  const CardName card = ParseName("vfio:A3:1f.7").value();
  EXPECT_EQ(card.device.name, "vfio:0000:a3:1f.7");
  EXPECT_EQ(card.bus.bar, 2U);
  EXPECT_EQ(card.bus.offset, 0x100000U);
  EXPECT_EQ(card.bus.shell, Shell::kOpenNic);
  EXPECT_EQ(card.device.mtu, Mtu::k1024);
  EXPECT_TRUE(card.device.addresses.at(0).ip.is_link_local());
  EXPECT_EQ(card.device.mac, ParseName("vfio:0000:a3:1f.7").value().device.mac);
  EXPECT_NE(card.device.mac, ParseName("vfio:0000:a3:1f.6").value().device.mac);
}

TEST(CardNameTest, EverySettingArrivesAndTheLastOfTwoCounts) {
  const auto [bus, device] =
      ParseName(
          "vfio:10000:03:00.0,bar=4,bar=0,offset=0x2000,shell=none,vendor=0x1234,port=1,fec=off,"
          "interrupt=intx,poll_us=7,timeout_ms=9,ip=10.1.2.3/20,gateway=10.1.0.1,vlan=5,mtu=4096")
          .value();
  EXPECT_EQ(bus.address, "10000:03:00.0");
  EXPECT_EQ(bus.bar, 0U);
  EXPECT_EQ(bus.offset, 0x2000U);
  EXPECT_EQ(bus.shell, Shell::kNone);
  EXPECT_EQ(bus.vendor, 0x1234);
  EXPECT_EQ(bus.port, 1U);
  EXPECT_FALSE(bus.fec);
  EXPECT_EQ(bus.interrupt, InterruptKind::kIntx);
  EXPECT_EQ(bus.poll, 7us);
  EXPECT_EQ(device.command_timeout, 9ms);
  EXPECT_EQ(device.addresses, (std::vector<LocalAddress>{{Ip("10.1.2.3"), 20, 5, Ip("10.1.0.1")}}));
  EXPECT_EQ(device.mtu, Mtu::k4096);
  EXPECT_EQ(device.mac.ToString(), "02:52:0a:01:02:03");
  EXPECT_EQ(ParseName("vfio:3:0.0,mac=02:00:00:00:00:09,ip=fd00::1").value().device.mac.ToString(),
            "02:00:00:00:00:09");
}

TEST(CardNameTest, AWrongNameIsRefusedWithItsFault) {
  for (const auto& [rest, fault] : std::initializer_list<std::pair<std::string, const char*>>{
           {"", "not a PCI address"},
           {"03:00", "not a PCI address"},
           {"03:20.0", "not a PCI address"},
           {"03:00.8", "not a PCI address"},
           {"../03:00.0", "not a PCI address"},
           {"03:00.0,bar=6", "bar is 6"},
           {"03:00.0,bar", "not a number"},
           {"03:00.0,offset=-1", "not a number"},
           {"03:00.0,offset=0x100", "multiple of 4096"},
           {"03:00.0,shell=coyote", "one of opennic, none"},
           {"03:00.0,speed=100", "no setting \"speed\""},
           {"03:00.0,ip=10.0.0", "ip: "},
           {"03:00.0,ip=10.0.0.1/33", "prefix"},
           {"03:00.0,ip=10.0.0.1/", "prefix"},
           {"03:00.0,ip=224.0.0.1", "no port can have"},
           {"03:00.0,ip=10.0.0.1,gateway=fd00::1", "no IPv4 host"},
           {"03:00.0,mac=01:00:00:00:00:01", "no port can have"},
           {"03:00.0,mtu=1500", "mtu"},
           {"03:00.0,timeout_ms=0", "timeout_ms is 0"}}) {
    const Result<CardName> card = ParseName("vfio:" + rest);
    ASSERT_FALSE(card.ok()) << rest;
    EXPECT_EQ(card.error().code(), ErrorCode::kInvalidArgument) << rest;
    EXPECT_NE(card.error().message().find(fault), std::string::npos) << card.error();
  }
}

}  // namespace
}  // namespace skerry::vfio
