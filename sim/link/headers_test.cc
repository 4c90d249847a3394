// The frames in hexadecimal are Scapy's.

#include "sim/link/headers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace skerry::sim {
namespace {

using Bytes = std::vector<std::byte>;

Bytes FromHex(const std::string& hex) {
  Bytes bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(hex.substr(at, 2), nullptr, 16)));
  }
  return bytes;
}

// On a VLAN, with priority 1 in its tag.
Bytes Ipv4(const std::string& tos, const std::string& checksum) {
  return FromHex("02000000000b02000000000a81002005080045" + tos + "001c000140004011" + checksum +
                 "0a0000010a000002c00012b700080000");
}

Bytes Ipv6(const std::string& traffic_class) {
  return FromHex("02000000000b02000000000a86dd6" + traffic_class +
                 "abcde00081140fd000000000000000000000000000001fd000000000000000000000000000002"
                 "c00012b700080000");
}

Bytes Marked(Bytes frame) {
  MarkCongested(frame);
  return frame;
}

TEST(HeadersTest, AMarkChangesTheEcnBitsAndTheChecksumAlone) {
  EXPECT_EQ(Marked(Ipv4("6a", "2664")), Ipv4("6b", "2663"));
  EXPECT_EQ(Marked(Ipv6("c1")), Ipv6("c3"));
  EXPECT_EQ(Marked(Ipv4("68", "2666")), Ipv4("68", "2666"));
  EXPECT_EQ(Marked(Ipv6("c0")), Ipv6("c0"));
}

TEST(HeadersTest, AChecksumWrapsInOnesComplement) {
  EXPECT_EQ(Marked(Ipv4("6a", "0001")), Ipv4("6b", "0000"));
  EXPECT_EQ(Marked(Ipv4("6a", "0000")), Ipv4("6b", "fffe"));
  EXPECT_EQ(Marked(Ipv4("69", "0001")), Ipv4("6b", "fffe"));
}

TEST(HeadersTest, ThePriorityIsTheDscpsOrElseTheTags) {
  EXPECT_EQ(PriorityOf(Ipv4("6a", "2664")), 3);
  EXPECT_EQ(PriorityOf(Ipv6("c1")), 6);
  EXPECT_EQ(PriorityOf(FromHex("ffffffffffff02000000000a8100a0050806ffff")), 5);
  EXPECT_EQ(PriorityOf(FromHex("ffffffffffff02000000000a0806ffff")), 0);
}

TEST(HeadersTest, AFrameThatEndsInsideItsIpHeaderIsLeftAlone) {
  for (const auto& [whole, header_end] : {std::pair{Ipv4("6a", "2664"), 38}, {Ipv6("c1"), 54}}) {
    for (int size = 0; size < header_end; ++size) {
      const Bytes cut(whole.begin(), whole.begin() + size);
      EXPECT_EQ(Marked(cut), cut);
    }
  }
}

TEST(HeadersTest, TheFlowHashFollowsAddressesProtocolAndPortsAndNothingElse) {
  const auto hashed_bytes = [](const Bytes& frame, std::size_t first) {
    std::size_t count = 0;
    for (std::size_t at = first; at < frame.size(); ++at) {
      Bytes other = frame;
      other[at] ^= std::byte{0x40};
      count += FlowHash(other, 1) != FlowHash(frame, 1) ? 1 : 0;
    }
    return count;
  };
  // And the low byte of the fragment's offset.
  EXPECT_EQ(hashed_bytes(Ipv4("6a", "2664"), 18), 8 + 1 + 4 + 1U);
  EXPECT_EQ(hashed_bytes(Ipv6("c1"), 14), 32 + 1 + 4U);
  EXPECT_EQ(hashed_bytes(FromHex("ffffffffffff02000000000a0806ffff"), 0), 12U);
}

TEST(HeadersTest, APauseFrameIsAsTheStandardHasIt) {
  Bytes frame = FromHex("0180c200000102000000000a8808010100090000000000001234");
  frame.resize(60);
  const PauseFrame pause{{0, std::nullopt, std::nullopt, 0x1234}};
  EXPECT_THAT(pause.Bytes(0x0200'0000'000A), testing::ElementsAreArray(frame));
  EXPECT_EQ(PauseFrame::Of(frame).value().quanta, pause.quanta);
  EXPECT_FALSE(PauseFrame::Of(std::span(frame).first(33)));
  frame[14] = std::byte{0};  // A pause of the whole link.
  EXPECT_FALSE(PauseFrame::Of(frame));
}

}  // namespace
}  // namespace skerry::sim
