#include "driver/network/ip_stack.h"

#include <gtest/gtest.h>

#include <chrono>
#include <random>
#include <string>
#include <vector>

#include "driver/network/address_kinds.h"

namespace skerry::internal {
namespace {

using namespace std::chrono_literals;
using Frames = std::vector<FrameBytes>;

constexpr MacAddress kOurs({2, 0, 0, 0, 0, 0x0A});
constexpr MacAddress kTheirs({2, 0, 0, 0, 0, 0x0B});
constexpr MacAddress kReplaced({2, 0, 0, 0, 0, 0x0C});

IpAddress Ip(const char* text) { return IpAddress::Parse(text).value(); }

class IpStackTest : public testing::Test {
 protected:
  enum Local : std::size_t { kIpv4, kIpv6, kLinkLocal, kOnVlan };

  // The MAC address, "pending", or the error's message.
  std::string Lookup(std::size_t local, const IpAddress& peer) {
    const auto found = stack_.Lookup(local, peer, now_);
    if (!found.ok()) {
      return found.error().message();
    }
    return *found ? (*found)->ToString() : "pending";
  }
  std::string Lookup(std::size_t local, const char* peer) { return Lookup(local, Ip(peer)); }

  Frames Sent() {
    stack_.Advance(now_);
    Frames frames;
    while (const std::optional<FrameBytes> frame = stack_.TakeFrame()) {
      frames.push_back(*frame);
    }
    return frames;
  }

  void Hear(const Message& message, const EthernetHeader& ethernet = {kOurs, kTheirs}) {
    stack_.Receive(BuildFrame(ethernet, message), now_);
  }
  static Arp Asks(const IpAddress& sender, const char* target, const MacAddress& mac = kTheirs) {
    return {.sender_mac = mac, .sender_ip = sender, .target_ip = Ip(target)};
  }
  static Advertisement Advertises(const MacAddress& mac, bool solicited, bool overrides) {
    return {Ip("fd00::2"), solicited ? Ip("fd00::1") : AllNodes(), Ip("fd00::2"), mac, solicited,
            overrides};
  }
  static Frames ArpFor(const char* from, const char* target, std::uint32_t vlan = 0) {
    return {BuildFrame({kBroadcastMac, kOurs, vlan}, Asks(Ip(from), target, kOurs))};
  }
  static IpAddress Stranger(std::size_t n) {
    return IpAddress({11, 0, static_cast<std::uint8_t>(n >> 8), static_cast<std::uint8_t>(n)});
  }

  const std::string theirs_ = kTheirs.ToString();
  const std::string replaced_ = kReplaced.ToString();
  BusTime now_ = 5s;
  IpStack stack_{kOurs,
                 {{.ip = Ip("10.0.0.1"), .prefix_length = 23, .gateway = Ip("10.0.0.254")},
                  {.ip = Ip("fd00::1"), .prefix_length = 64, .gateway = Ip("fe80::fe")},
                  {.ip = Ip("fe80::a"), .prefix_length = 64},
                  {.ip = Ip("10.7.0.1"), .prefix_length = 24, .vlan = 7}}};
};

TEST_F(IpStackTest, StartsSilentAndKnowsItsOwnAddresses) {
  EXPECT_EQ(Lookup(kIpv4, "10.0.0.1"), kOurs.ToString());
  EXPECT_EQ(Lookup(kIpv6, "fe80::a"), kOurs.ToString());
  EXPECT_EQ(Sent(), Frames{});
  EXPECT_EQ(stack_.NextDeadline(), BusTime::max());
}

TEST_F(IpStackTest, RefusesAtOnceWhatNobodyCouldAnswer) {
  EXPECT_EQ(Lookup(4, "10.0.0.2"), "the port has no local address with index 4");
  EXPECT_EQ(Lookup(kIpv4, "fd00::2"),
            "fd00::2 cannot be reached from 10.0.0.1, which is of another IP version");
  for (const char* peer : {"0.0.0.0", "239.1.2.3", "255.255.255.255", "::", "ff02::1"}) {
    EXPECT_EQ(Lookup(Ip(peer).is_ipv4() ? kIpv4 : kIpv6, peer),
              std::string(peer) + " is not the address of one host");
  }
  EXPECT_EQ(Sent(), Frames{});
}

TEST_F(IpStackTest, AnswersArpOnTheAddressesOwnVlanOnly) {
  Hear(Asks(Ip("10.7.0.2"), "10.7.0.1"), {kBroadcastMac, kTheirs});
  Hear(Asks(Ip("10.0.0.2"), "10.0.0.1"), {kBroadcastMac, kTheirs, 7});
  Hear(Asks(Ip("10.0.0.2"), "10.0.0.3"), {kBroadcastMac, kTheirs});
  Hear(Asks(Ip("10.0.0.2"), "10.0.0.1"), {kReplaced, kTheirs});
  Hear(Asks(Ip("10.0.0.1"), "10.0.0.1", kOurs), {kBroadcastMac, kOurs});
  EXPECT_EQ(Sent(), Frames{});

  Hear(Asks(Ip("10.7.0.2"), "10.7.0.1"), {kBroadcastMac, kTheirs, 7, 3});
  EXPECT_EQ(Sent(), Frames{BuildFrame({kTheirs, kOurs, 7, 3},
                                      Arp{true, kOurs, Ip("10.7.0.1"), kTheirs, Ip("10.7.0.2")})});
}

TEST_F(IpStackTest, LearnsFromQuestionsForItselfAlone) {
  Hear(Asks(Ip("10.0.0.2"), "10.0.0.1"));
  Hear(Asks(Ip("10.0.0.3"), "10.0.0.9"));
  Hear(Solicitation{Ip("fd00::4"), Ip("ff02::1:ff00:1"), Ip("fd00::1"), kTheirs});
  Hear(Solicitation{Ip("fd00::3"), Ip("ff02::1:ff00:9"), Ip("fd00::9"), kTheirs});
  Hear(Advertises(kTheirs, false, true));

  EXPECT_EQ(Lookup(kIpv4, "10.0.0.2"), theirs_);
  EXPECT_EQ(Lookup(kOnVlan, "10.0.0.2"), "pending");
  EXPECT_EQ(Lookup(kIpv4, "10.0.0.3"), "pending");
  EXPECT_EQ(Lookup(kIpv6, "fd00::4"), theirs_);
  EXPECT_EQ(Lookup(kIpv6, "fd00::3"), "pending");
  EXPECT_EQ(Lookup(kIpv6, "fd00::2"), "pending");
}

TEST_F(IpStackTest, DefendsItsAddressToAllNodes) {
  Hear(Solicitation{Ip("::"), Ip("ff02::1:ff00:1"), Ip("fd00::1")});
  EXPECT_EQ(Sent(), Frames{BuildFrame({MacAddress({0x33, 0x33, 0, 0, 0, 1}), kOurs},
                                      Advertisement{Ip("fd00::1"), Ip("ff02::1"), Ip("fd00::1"),
                                                    kOurs, false, true})});
}

TEST_F(IpStackTest, AnswersNoAnswer) {
  const FrameBytes body(4);
  Hear(Arp{true, kTheirs, Ip("10.0.0.2"), kOurs, Ip("10.0.0.1")});
  Hear(Echo{true, Ip("10.0.0.2"), Ip("10.0.0.1"), 0, body});
  Hear(Advertises(kTheirs, true, true));
  EXPECT_EQ(Sent(), Frames{});
}

TEST_F(IpStackTest, AnswersAPingOfAllNodesInTheSendersScope) {
  const FrameBytes body(4);
  for (const auto& [peer, own] : {std::pair("fe80::b", "fe80::a"), {"fd00::2", "fd00::1"}}) {
    Hear(Echo{false, Ip(peer), AllNodes(), 0x6B, body}, {GroupMac(AllNodes()), kTheirs});
    EXPECT_EQ(Sent(),
              Frames{BuildFrame({kTheirs, kOurs}, Echo{true, Ip(own), Ip(peer), 0x68, body})});
  }
  Hear(Echo{false, Ip("fe80::b"), AllNodes(), 0, body}, {GroupMac(AllNodes()), kTheirs, 7});
  Hear(Echo{false, Ip("10.0.0.2"), Ip("10.0.0.1"), 0, body}, {kBroadcastMac, kTheirs});
  EXPECT_EQ(Sent(), Frames{});
}

TEST_F(IpStackTest, AsksForTheGatewayOfAPeerOffTheLink) {
  Lookup(kIpv4, "10.0.1.255");
  EXPECT_EQ(Sent(), ArpFor("10.0.0.1", "10.0.1.255"));
  Lookup(kIpv4, "10.0.2.0");
  Lookup(kIpv4, "10.7.0.1");  // Our own, but on another VLAN.
  EXPECT_EQ(Sent(), ArpFor("10.0.0.1", "10.0.0.254"));
  Lookup(kOnVlan, "192.0.2.1");
  EXPECT_EQ(Sent(), ArpFor("10.7.0.1", "192.0.2.1", 7));

  Hear(Arp{true, kTheirs, Ip("10.0.0.254"), kOurs, Ip("10.0.0.1")});
  Hear(Solicitation{Ip("fe80::fe"), Ip("fe80::a"), Ip("fe80::a"), kTheirs});
  EXPECT_EQ(Lookup(kIpv4, "192.0.2.1"), theirs_);
  EXPECT_EQ(Lookup(kIpv6, "2001:db8::1"), theirs_);
  EXPECT_EQ(Lookup(kIpv6, "fe80::b"), "pending");
}

TEST_F(IpStackTest, BacksOffAndGivesUpAfterASecond) {
  const BusTime start = now_;
  std::vector<BusTime> times;
  while (Lookup(kOnVlan, "10.7.0.2") == "pending" && times.size() < 100) {
    ASSERT_EQ(Sent(), ArpFor("10.7.0.1", "10.7.0.2", 7));
    times.push_back(now_ - start);
    now_ = stack_.NextDeadline();
  }
  ASSERT_EQ(times.size(), 28U);
  EXPECT_EQ(times[1], 100us);
  EXPECT_EQ(times[2], 300us);
  EXPECT_EQ(times[27] - times[26], 50ms);
  EXPECT_EQ(now_ - start, 1s);
  EXPECT_EQ(stack_.NextDeadline(), BusTime::max());

  now_ += 99ms;
  EXPECT_EQ(Lookup(kOnVlan, "10.7.0.2"), "nobody answers ARP for 10.7.0.2 on VLAN 7");
  EXPECT_EQ(Sent(), Frames{});
  now_ += 1ms;
  EXPECT_EQ(Lookup(kOnVlan, "10.7.0.2"), "pending");
}

TEST_F(IpStackTest, TellsASlowCallerOfTheFailure) {
  Lookup(kIpv6, "fd00::2");
  now_ += 1h;
  EXPECT_EQ(Sent(), Frames{});
  EXPECT_EQ(Lookup(kIpv6, "fd00::2"), "nobody answers neighbour discovery for fd00::2");
}

TEST_F(IpStackTest, AsksAgainOnceAnEntryIsOld) {
  Hear(Arp{true, kTheirs, Ip("10.0.0.2"), kOurs, Ip("10.0.0.1")});
  now_ += 29s;
  EXPECT_EQ(Lookup(kIpv4, "10.0.0.2"), theirs_);
  now_ += 1s;
  EXPECT_EQ(Lookup(kIpv4, "10.0.0.2"), "pending");
  EXPECT_EQ(Sent(), ArpFor("10.0.0.1", "10.0.0.2"));
  Hear(Arp{true, kReplaced, Ip("10.0.0.2"), kOurs, Ip("10.0.0.1")});
  EXPECT_EQ(Lookup(kIpv4, "10.0.0.2"), replaced_);
}

TEST_F(IpStackTest, FollowsAGratuitousArp) {
  Hear(Asks(Ip("10.0.0.2"), "10.0.0.1"));
  Hear(Asks(Ip("10.0.0.2"), "10.0.0.2", kReplaced), {kBroadcastMac, kReplaced});
  EXPECT_EQ(Lookup(kIpv4, "10.0.0.2"), replaced_);
}

TEST_F(IpStackTest, ChangesAnEntryOnlyForAnAdvertisementThatOverrides) {
  Lookup(kIpv6, "fd00::2");
  Hear(Advertises(kTheirs, true, false));
  EXPECT_EQ(Lookup(kIpv6, "fd00::2"), theirs_);
  Hear(Advertises(kReplaced, false, true));
  EXPECT_EQ(Lookup(kIpv6, "fd00::2"), replaced_);
  Hear(Advertises(kTheirs, false, false));
  EXPECT_EQ(Lookup(kIpv6, "fd00::2"), "pending");
}

TEST_F(IpStackTest, ProlongsAnEntryOnlyForASolicitedAdvertisement) {
  Lookup(kIpv6, "fd00::2");
  Hear(Advertises(kTheirs, true, true));
  now_ += 20s;
  Hear(Advertises(kTheirs, true, true));
  now_ += 20s;
  Hear(Advertises(kTheirs, false, true));
  EXPECT_EQ(Lookup(kIpv6, "fd00::2"), theirs_);
  now_ += 20s;
  EXPECT_EQ(Lookup(kIpv6, "fd00::2"), "pending");
}

TEST_F(IpStackTest, KeepsItsPeersAndItsSizeUnderAFloodOfStrangers) {
  Hear(Asks(Ip("10.7.0.2"), "10.7.0.1"), {kOurs, kTheirs, 7});
  Lookup(kOnVlan, "10.7.0.2");
  for (std::size_t n = 0; n < NeighbourCache::kCapacity + 10; ++n) {
    now_ += 1us;
    Hear(Asks(Stranger(n), "10.7.0.1"), {kOurs, kTheirs, 7});
  }
  EXPECT_EQ(Sent().size(), IpStack::kMaxWaitingAnswers);
  EXPECT_EQ(Lookup(kOnVlan, "10.7.0.2"), theirs_);
  EXPECT_EQ(Lookup(kOnVlan, Stranger(11)), theirs_);
  EXPECT_EQ(Lookup(kOnVlan, Stranger(10)), "pending");
}

TEST_F(IpStackTest, RefusesMoreSearchesThanItHasEntries) {
  for (std::size_t n = 0; n < NeighbourCache::kCapacity; ++n) {
    ASSERT_EQ(Lookup(kOnVlan, Stranger(n)), "pending");
  }
  EXPECT_EQ(Lookup(kIpv4, "10.0.0.2"), "1024 other addresses are being resolved");
  EXPECT_EQ(Sent().size(), NeighbourCache::kCapacity);
  now_ += 1s;
  EXPECT_EQ(Sent(), Frames{});
  EXPECT_EQ(Lookup(kIpv4, "10.0.0.2"), "pending");
}

TEST_F(IpStackTest, FindsAPeerThoughThreeFramesInTenAreLost) {
  IpStack peer(kTheirs, {{.ip = Ip("10.0.0.2")}, {.ip = Ip("fd00::2")}});
  std::mt19937 random(1);
  const auto arrives = [&random] { return random() % 10 >= 3; };
  for (int round = 0; round < 1000; ++round) {
    const Local local = round % 2 == 0 ? kIpv4 : kIpv6;
    const char* address = local == kIpv4 ? "10.0.0.2" : "fd00::2";
    now_ += NeighbourCache::kLifetime;
    ASSERT_EQ(Lookup(local, address), "pending");
    while (stack_.NextDeadline() != BusTime::max()) {
      now_ = stack_.NextDeadline();
      for (const FrameBytes& question : Sent()) {
        peer.Receive(arrives() ? question : FrameBytes(), now_);
      }
      if (const std::optional<FrameBytes> answer = peer.TakeFrame(); answer && arrives()) {
        stack_.Receive(*answer, now_);
      }
    }
    ASSERT_EQ(Lookup(local, address), theirs_) << "round " << round;
  }
}

}  // namespace
}  // namespace skerry::internal
