#include "driver/endpoint.h"

#include <gtest/gtest.h>

#include <string>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

Endpoint Sample() {
  Endpoint endpoint = kPeer;
  endpoint.buffer = {0x0102'0304'0506'0708, 0x1'0000'0001, RemoteKey{0xA1B2'C3D4}};
  endpoint.congestion = {.slot = 3, .probes = true};
  return endpoint;
}

std::string HexOf(std::span<const std::byte> bytes) {
  std::string text;
  for (const std::byte byte : bytes) {
    text += "0123456789abcdef"[std::to_integer<int>(byte) >> 4];
    text += "0123456789abcdef"[std::to_integer<int>(byte) & 15];
  }
  return text;
}

TEST(EndpointTest, EncodesAsDocumented) {
  EXPECT_EQ(HexOf(Sample().Encode()),
            "534b4550"
            "0002"
            "02534b000002"
            "00000000000000000000ffff7f4d0002"
            "03abcdef"
            "01123456"
            "a1b2c3d4"
            "0102030405060708"
            "0000000100000001");
}

TEST(EndpointTest, SurvivesEncoding) {
  Endpoint ipv6 = Sample();
  ipv6.ip = IpAddress::Parse("fe80::1").value();
  for (const Endpoint& endpoint : {Sample(), ipv6, Endpoint{}}) {
    EXPECT_EQ(Endpoint::Decode(endpoint.Encode()).value(), endpoint);
  }
}

TEST(EndpointTest, Version1ProposesTheBuiltInAlgorithmWithoutProbes) {
  std::vector<std::byte> bytes = Sample().Encode();
  bytes[5] = std::byte{1};
  EXPECT_TRUE(FailsWith(Endpoint::Decode(bytes), ErrorCode::kInvalidArgument, "qpn"));
  bytes[28] = std::byte{0};
  EXPECT_TRUE(FailsWith(Endpoint::Decode(bytes), ErrorCode::kInvalidArgument, "psn"));
  bytes[32] = std::byte{0};
  Endpoint expected = Sample();
  expected.congestion = {.slot = kBuiltInSlot, .probes = false};
  EXPECT_EQ(Endpoint::Decode(bytes).value(), expected);
}

TEST(EndpointTest, RefusesEveryOtherLength) {
  std::vector<std::byte> bytes = Sample().Encode();
  bytes.emplace_back();
  for (std::size_t size = 0; size <= bytes.size(); ++size) {
    EXPECT_EQ(Endpoint::Decode(std::span(bytes).first(size)).ok(), size == 56) << size;
  }
}

TEST(EndpointTest, NamesTheFieldThatIsWrong) {
  const auto decode_spoilt = [](std::size_t offset) {
    std::vector<std::byte> bytes = Sample().Encode();
    bytes[offset] = offset == 28 ? std::byte{kUserSlots} : std::byte{0xFF};
    return Endpoint::Decode(bytes);
  };
  EXPECT_TRUE(FailsWith(decode_spoilt(0), ErrorCode::kInvalidArgument, "SKEP"));
  EXPECT_TRUE(FailsWith(decode_spoilt(5), ErrorCode::kInvalidArgument, "version 255"));
  EXPECT_TRUE(FailsWith(decode_spoilt(28), ErrorCode::kInvalidArgument, "slot"));
  EXPECT_TRUE(FailsWith(decode_spoilt(32), ErrorCode::kInvalidArgument, "probes"));
  EXPECT_TRUE(FailsWith(decode_spoilt(48), ErrorCode::kInvalidArgument, "buffer"));
}

TEST(EndpointTest, PrintsOnOneLine) {
  EXPECT_EQ(Sample().ToString(),
            "mac 02:53:4b:00:00:02 ip 127.77.0.2 gid ::ffff:127.77.0.2 qpn 0xabcdef psn 0x123456 "
            "key 0xa1b2c3d4 buffer 0x102030405060708 length 4294967297");
}

TEST(AddressTest, ParsesWhatItPrints) {
  EXPECT_EQ(MacAddress::Parse("02:53:4B:00:00:02").value(), kPeer.mac);
  EXPECT_EQ(IpAddress::Parse("127.77.0.2").value(), kPeer.ip);
  EXPECT_EQ(IpAddress::Parse("::ffff:127.77.0.2").value(), kPeer.ip);
  EXPECT_EQ(IpAddress::Parse("fe80::1")->ToString(), "fe80::1");
  EXPECT_FALSE(IpAddress::Parse("fe80::1")->is_ipv4());
}

TEST(AddressTest, RefusesOtherText) {
  for (const char* text : {"", "02:53:4b:00:00", "02:53:4b:00:00:0g", "02-53-4b-00-00-02",
                           "2:53:4b:00:00:002", "02:53:4b:00:00:02 "}) {
    EXPECT_TRUE(FailsWith(MacAddress::Parse(text), ErrorCode::kInvalidArgument, text));
  }
  for (const char* text : {"", "127.77.0", "127.77.0.256", "fe80:::1", "localhost"}) {
    EXPECT_TRUE(FailsWith(IpAddress::Parse(text), ErrorCode::kInvalidArgument, text));
  }
  EXPECT_FALSE(IpAddress::Parse(std::string_view("127.0.0.1\0x", 11)).ok());
}

}  // namespace
}  // namespace skerry
