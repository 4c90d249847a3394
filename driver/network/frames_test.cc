#include "driver/network/frames.h"

#include <gtest/gtest.h>

#include <string>

#include "driver/network/wire_format.h"

namespace skerry::internal {
namespace {

constexpr MacAddress kMacA({2, 0, 0, 0, 0, 0x0A});
constexpr MacAddress kMacB({2, 0, 0, 0, 0, 0x0B});

IpAddress Ip(const char* text) { return IpAddress::Parse(text).value(); }

FrameBytes FromHex(const std::string& hex) {
  FrameBytes bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoi(hex.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

// As Scapy 2.5 builds them.
const FrameBytes kTaggedArp = FromHex(
    "ffffffffffff02000000000b8100a1230806000108000604000102000000000b0a0000020000000000000a000001");
const FrameBytes kPing4 = FromHex(
    "02000000000a02000000000b08004568001f00004000400126740a0000020a00000108001266123400016f6464");
const FrameBytes kPing6 = FromHex(
    "02000000000a02000000000b86dd66800000000b3a40fd000000000000000000000000000002"
    "fd0000000000000000000000000000018000a01b123400016f6464");
const FrameBytes kSolicitation = FromHex(
    "3333ff00000102000000000b86dd6000000000203afffd000000000000000000000000000002"
    "ff0200000000000000000001ff00000187007d8e00000000fd000000000000000000000000000001"
    "010102000000000b");
const FrameBytes kAdvertisement = FromHex(
    "02000000000a02000000000b86dd6000000000203afffd000000000000000000000000000002"
    "fd00000000000000000000000000000188001c9160000000fd000000000000000000000000000002"
    "020102000000000b");
const auto kAll = {kTaggedArp, kPing4, kPing6, kSolicitation, kAdvertisement};

// Offsets in the untagged ones.
constexpr std::size_t kIp = 14;
constexpr std::size_t kIcmp4 = 34;
constexpr std::size_t kIcmp6 = 54;

FrameBytes Padded(FrameBytes frame) {
  frame.resize(std::max<std::size_t>(frame.size(), 60));
  return frame;
}

void SetWord(FrameBytes& frame, std::size_t offset, std::size_t value) {
  frame[offset] = static_cast<std::uint8_t>(value >> 8);
  frame[offset + 1] = static_cast<std::uint8_t>(value);
}

// Overwrites or appends bytes and mends the checksums, so that only the change can offend.
FrameBytes Changed(FrameBytes frame, std::size_t offset, const std::string& hex) {
  const FrameBytes patch = FromHex(hex);
  frame.resize(std::max(frame.size(), offset + patch.size()));
  std::ranges::copy(patch, &frame[offset]);
  const FrameView view(frame);
  if (frame[12] == 0x08) {
    SetWord(frame, kIp + 10, 0);
    SetWord(frame, kIp + 10, wire::Checksum(view.subspan(kIp, 20)));
    SetWord(frame, kIcmp4 + 2, 0);
    SetWord(frame, kIcmp4 + 2, wire::Checksum(view.subspan(kIcmp4)));
  } else if (frame[12] == 0x86) {
    SetWord(frame, kIp + 4, frame.size() - kIcmp6);
    SetWord(frame, kIcmp6 + 2, 0);
    const auto pseudo = wire::SumOfWords(view.subspan(kIp + 8, 32)) + frame.size() - kIcmp6 + 58;
    SetWord(frame, kIcmp6 + 2, wire::Checksum(view.subspan(kIcmp6), pseudo));
  }
  return frame;
}

TEST(FramesTest, BuildsWhatScapyBuilds) {
  const FrameBytes body = FromHex("123400016f6464");
  EXPECT_EQ(BuildFrame({kBroadcastMac, kMacB, 0x123, 5},
                       Arp{false, kMacB, Ip("10.0.0.2"), {}, Ip("10.0.0.1")}),
            Padded(kTaggedArp));
  EXPECT_EQ(BuildFrame({kMacA, kMacB}, Echo{false, Ip("10.0.0.2"), Ip("10.0.0.1"), 0x68, body}),
            Padded(kPing4));
  EXPECT_EQ(BuildFrame({kMacA, kMacB}, Echo{false, Ip("fd00::2"), Ip("fd00::1"), 0x68, body}),
            kPing6);
  EXPECT_EQ(BuildFrame({MacAddress({0x33, 0x33, 0xFF, 0, 0, 1}), kMacB},
                       Solicitation{Ip("fd00::2"), Ip("ff02::1:ff00:1"), Ip("fd00::1"), kMacB}),
            kSolicitation);
  EXPECT_EQ(BuildFrame({kMacA, kMacB}, Advertisement{Ip("fd00::2"), Ip("fd00::1"), Ip("fd00::2"),
                                                     kMacB, true, true}),
            kAdvertisement);
}

TEST(FramesTest, ParsesEveryFieldAndNoPadding) {
  for (const FrameBytes& frame : kAll) {
    FrameBytes with_trailer = frame;
    with_trailer.resize(frame.size() + 20, 0xEE);
    const std::optional<ParsedFrame> parsed = ParseFrame(with_trailer);
    ASSERT_TRUE(parsed);
    EXPECT_EQ(BuildFrame(parsed->ethernet, parsed->message), Padded(frame));
  }
}

TEST(FramesTest, RefusesAFrameCutAnywhere) {
  for (const FrameBytes& frame : kAll) {
    for (std::size_t size = 0; size < frame.size(); ++size) {
      EXPECT_FALSE(ParseFrame(FrameView(frame).first(size))) << size << " of " << frame.size();
    }
  }
}

TEST(FramesTest, RefusesAFlippedBitUnderAChecksum) {
  const auto expect_refusals = [](const FrameBytes& frame, std::size_t from) {
    for (std::size_t bit = 8 * from; bit < 8 * frame.size(); ++bit) {
      FrameBytes flipped = frame;
      flipped[bit / 8] ^= 1 << bit % 8;
      EXPECT_FALSE(ParseFrame(flipped)) << "bit " << bit << " of " << frame.size() << " bytes";
    }
  };
  expect_refusals(kPing4, kIp);
  for (const FrameBytes& frame : {kPing6, kSolicitation, kAdvertisement}) {
    expect_refusals(frame, kIp + 8);
  }
}

TEST(FramesTest, RefusesWhatBreaksARule) {
  const std::string unspecified(32, '0');
  const std::string all_nodes = "ff020000000000000000000000000001";
  const FrameBytes without_option(kSolicitation.begin(), kSolicitation.end() - 8);
  const FrameBytes anonymous = Changed(without_option, kIp + 8, unspecified);
  ASSERT_TRUE(ParseFrame(anonymous));
  ASSERT_TRUE(ParseFrame(Changed(kPing4, kIp + 8, "01")));

  const struct {
    const char* fault;
    const FrameBytes& frame;
    std::size_t offset;
    std::string hex;
  } cases[] = {
      {"a group as the sender", kTaggedArp, 6, "03"},
      {"a second tag", kTaggedArp, 16, "8100"},
      {"not Ethernet", kTaggedArp, 18, "0006"},
      {"not IPv4", kTaggedArp, 20, "86dd"},
      {"a longer MAC address", kTaggedArp, 22, "08"},
      {"a longer IP address", kTaggedArp, 23, "10"},
      {"reverse ARP", kTaggedArp, 24, "0003"},
      {"claims a group MAC address", kTaggedArp, 26, "ff"},
      {"claims a group IP address", kTaggedArp, 32, "e0"},
      {"IP version", kPing4, kIp, "55"},
      {"short header", kPing4, kIp, "44"},
      {"header beyond the packet", kPing4, kIp, "4f"},
      {"length within the header", kPing4, kIp + 2, "0013"},
      {"first fragment", kPing4, kIp + 6, "2000"},
      {"later fragment", kPing4, kIp + 6, "0001"},
      {"UDP", kPing4, kIp + 9, "11"},
      {"from nobody", kPing4, kIp + 12, "00000000"},
      {"from everybody", kPing4, kIp + 12, "ffffffff"},
      {"an ICMPv6 type", kPing4, kIcmp4, "80"},
      {"IP version", kPing6, kIp, "46"},
      {"an extension header", kPing6, kIp + 6, "00"},
      {"from a group", kPing6, kIp + 8, all_nodes},
      {"to an IPv4 address", kPing6, kIp + 24, "00000000000000000000ffff0a000001"},
      {"an ICMP type", kPing6, kIcmp6, "08"},
      {"routed", kSolicitation, kIp + 7, "fe"},
      {"code", kSolicitation, kIcmp6 + 1, "01"},
      {"seeks a group", kSolicitation, kIcmp6 + 8, all_nodes},
      {"seeks an IPv4 address", kSolicitation, kIcmp6 + 8, "00000000000000000000ffff0a000001"},
      {"an empty option", kSolicitation, kIcmp6 + 32, "0e00000000000000"},
      {"an option beyond the end", kSolicitation, kIcmp6 + 32, "0e02000000000000"},
      {"a long MAC option", kSolicitation, kIcmp6 + 25, "0202000000000b0000000000000000"},
      {"claims a group MAC address", kSolicitation, kIcmp6 + 26, "33"},
      {"anonymous, with a MAC address", kSolicitation, kIp + 8, unspecified},
      {"anonymous, to another group", anonymous, kIp + 24, all_nodes},
      {"routed", kAdvertisement, kIp + 7, "40"},
      {"solicited, to a group", kAdvertisement, kIp + 24, all_nodes},
      {"of a group", kAdvertisement, kIcmp6 + 8, all_nodes},
      {"an empty option", kAdvertisement, kIcmp6 + 25, "00"},
  };
  for (const auto& bad : cases) {
    EXPECT_FALSE(ParseFrame(Changed(bad.frame, bad.offset, bad.hex))) << bad.fault;
  }
}

TEST(FramesTest, SkipsAnUnknownOption) {
  const FrameBytes frame = Changed(kSolicitation, kIcmp6 + 32, "0e01010203040506");
  const std::optional<ParsedFrame> parsed = ParseFrame(frame);
  ASSERT_TRUE(parsed);
  EXPECT_EQ(std::get<Solicitation>(parsed->message).source_mac, kMacB);
}

TEST(FramesTest, FoldsACarryThatCarriesAgain) {
  EXPECT_EQ(wire::Checksum(FromHex("ffffffff0001")), 0xFFFE);
}

}  // namespace
}  // namespace skerry::internal
