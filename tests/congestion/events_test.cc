// What an algorithm hears of real traffic, and what its results do to it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "driver/congestion.h"
#include "sw/firmware/congestion/testing/witness.elf.h"
#include "sw/firmware/congestion/testing/witness.h"
#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::SizeIs;

constexpr std::uint32_t kSlot = 5;

// The algorithm of witness.c, as the default of one NIC.
class Witness {
 public:
  explicit Witness(Nic& nic, const std::vector<ParameterSetting>& settings = {})
      : nic_(nic), control_(nic.device()) {
    Must(control_.LoadElf(firmware::Witness(), kSlot));
    Must(control_.SetDefault(kSlot));
    if (!settings.empty()) Set(settings);
  }

  void Set(const std::vector<ParameterSetting>& settings) {
    nic_.Settle();
    Must(control_.SetParameters(kSlot, settings));
  }
  std::uint32_t operator[](std::string_view counter) {
    nic_.Settle();
    return Must(control_.ReadCounter(kSlot, counter));
  }
  std::string fault() const { return Must(control_.Describe(kSlot)).fault.value_or(""); }

 private:
  Nic& nic_;
  CongestionControl control_;
};

class EventsTest : public TwoNicsTest {
 protected:
  // Both ends must propose the slot. The flow has had its start on return.
  Pair ConnectInSlot(const SideOptions& options = {}) {
    Must(CongestionControl(nic(1).device()).LoadElf(firmware::Witness(), kSlot));
    Must(CongestionControl(nic(1).device()).SetDefault(kSlot));
    Pair pair = Connect(options);
    Settle();
    return pair;
  }

  // The share of the link that a WRITE of so many full packets gets. A paced flow sends in bursts,
  // so it counts from the start of one to the start of another, where there are any.
  double ShareOf(Pair& pair, std::size_t packets) {
    constexpr double kFullPacketNs = (1024 + 82) * 8 / 100.0;
    const std::size_t before = wire().RequestsFrom(pair.alice).size();
    EXPECT_TRUE(Moves(pair.alice, pair.bob, {.length = packets * 1024}));
    const Packets sent = wire().RequestsFrom(pair.alice);
    std::vector<std::size_t> marks;
    for (std::size_t i = before + packets / 4; i < sent.size(); ++i) {
      if (sent[i].time - sent[i - 1].time > 1us) marks.push_back(i);
    }
    if (marks.size() < 2) marks = {before, sent.size() - 1};
    const Time took = sent[marks.back()].time - sent[marks.front()].time;
    return static_cast<double>(marks.back() - marks.front()) * kFullPacketNs /
           static_cast<double>(took.count());
  }
};

TEST_F(EventsTest, AWriteIsHeardLeavingAndAcknowledged) {
  Witness sender(nic(0));
  Witness receiver(nic(1));
  auto [alice, bob] = Connect();
  EXPECT_EQ(sender["starts"], 1);
  EXPECT_EQ(QpNumber{sender["last_qpn"]}, alice.endpoint().qpn);
  EXPECT_NEAR(sender["link_mbps"], 100'000, 100);

  ASSERT_TRUE(Moves(alice, bob, {.length = 2500}));
  EXPECT_EQ(sender["transmits"], 3);
  EXPECT_EQ(sender["bytes"], 2500);
  EXPECT_EQ(sender["flags"] & ~SKERRY_CC_OVERLOADED, SKERRY_CC_ACK_EXPECTED);
  EXPECT_EQ(sender["acks"], 1);
  EXPECT_EQ(sender["acks_sent"], 0);
  EXPECT_EQ(receiver["acks_sent"], 1);
  EXPECT_EQ(receiver["transmits"], 0);
}

TEST_F(EventsTest, ReadResponsesAreTransmitsOfTheResponder) {
  Witness requester(nic(0));
  Witness responder(nic(1));
  auto [alice, bob] = Connect();
  ASSERT_TRUE(Moves(alice, bob, {.opcode = Opcode::kRead, .length = 3000}));
  EXPECT_EQ(requester["transmits"], 1);
  EXPECT_EQ(requester["bytes"], 0);
  EXPECT_EQ(responder["transmits"], 3);
  EXPECT_EQ(responder["bytes"], 3000);
}

TEST_F(EventsTest, AReceiverThatIsNotReadyIsANack) {
  Witness sender(nic(0), {{"acts_on", SKERRY_CC_START}, {"masked", SKERRY_CC_TRANSMIT}});
  auto [alice, bob] = ConnectInSlot();
  Transfer transfer(alice, bob, {.opcode = Opcode::kSend, .length = 8});
  transfer.PostRequest();
  RunFor(5us);
  transfer.PostReceive();
  ASSERT_TRUE(transfer.Finish());
  EXPECT_EQ(sender["nacks"], 1);
  EXPECT_EQ(sender["flags"], SKERRY_CC_NOT_READY);
  EXPECT_EQ(sender["transmits"], 0) << "they are masked";
}

TEST_F(EventsTest, ALostPacketIsANack) {
  Witness sender(nic(0), {{"acts_on", SKERRY_CC_START}, {"masked", SKERRY_CC_TRANSMIT}});
  auto [alice, bob] = ConnectInSlot();
  wire().DropOnce(alice, alice.psn(1));
  ASSERT_TRUE(Moves(alice, bob, {.length = 4096}));
  EXPECT_EQ(sender["nacks"], 1);
  EXPECT_EQ(sender["flags"], SKERRY_CC_OUT_OF_SEQUENCE);
}

TEST_F(EventsTest, AReadThatComesAgainIsANackAtTheResponder) {
  Witness requester(nic(0));
  Witness responder(nic(1), {{"acts_on", SKERRY_CC_START}, {"masked", SKERRY_CC_TRANSMIT}});
  auto [alice, bob] = Connect();
  wire().DropOnce(bob, alice.psn(1));
  ASSERT_TRUE(Moves(alice, bob, {.opcode = Opcode::kRead, .length = 4096}));
  EXPECT_EQ(responder["nacks"], 1);
  EXPECT_EQ(responder["flags"], SKERRY_CC_DUPLICATE_READ);
}

TEST_F(EventsTest, AProbeComesBackWithItsFormatAndWords) {
  Witness sender(nic(0), {{"acts_on", SKERRY_CC_ACK}, {"probe", 1}});
  Pair pair = ConnectInSlot();
  for (const std::uint32_t format : {SKERRY_CC_PROBE_IN_BAND, SKERRY_CC_PROBE_EXPRESS}) {
    const std::uint32_t before = sender["round_trips"];
    sender.Set({{"probe_format", format}, {"probe_word", 0xCAFE'0000 + format}});
    ASSERT_TRUE(Moves(pair.alice, pair.bob, {.length = 8}));
    EXPECT_EQ(sender["round_trips"], before + 1);
    EXPECT_EQ(sender["reply_format"], format);
    EXPECT_EQ(sender["reply_first_word"], 0xCAFE'0000 + format);
    EXPECT_EQ(sender["reply_last_word"], 0xCAFE'0003 + format);
    // Twice the way from one NIC's transmitter to the other's.
    const Time there = wire().From(pair.bob).back().time - wire().From(pair.alice).back().time;
    EXPECT_NEAR(sender["round_trip_ns"], 2 * there.count(), 200);
  }
  EXPECT_NE(sender["flags"] & SKERRY_CC_PROBE_SENT, 0);
}

TEST_F(EventsTest, ATimerWakesAnIdleNic) {
  Witness sender(nic(0), {{"acts_on", SKERRY_CC_START | SKERRY_CC_TIMER}, {"timer_ns", 1'000'000}});
  const Pair pair = ConnectInSlot();
  RunFor(3500us);
  EXPECT_EQ(sender["timers"], 3);
}

TEST_F(EventsTest, FirmwareRaisesAnEvent) {
  Witness sender(nic(0), {{"acts_on", SKERRY_CC_ACK}, {"raise_code", 4242}});
  auto [alice, bob] = ConnectInSlot();
  ASSERT_TRUE(Moves(alice, bob, {.length = 8}));
  EXPECT_EQ(sender["raised"], 1);
  EXPECT_EQ(sender["last_code"], 4242);
}

TEST_F(EventsTest, ASlowAlgorithmGetsMergedEventsAndDoesNotSlowTheTraffic) {
  platform().hostile = false;  // A host that stalls would take from the share.
  Witness sender(nic(0));
  Pair pair = ConnectInSlot();
  sender.Set({{"dawdle", 10'000}});
  EXPECT_GT(ShareOf(pair, 128), 0.95);
  EXPECT_EQ(sender["transmits"], 128);
  EXPECT_EQ(sender["bytes"], 128 * 1024);
  EXPECT_LT(sender["heard"], 10);
  EXPECT_NE(sender["flags"] & SKERRY_CC_OVERLOADED, 0);
  EXPECT_GT(nic(0).Count("congestion_overloads"), 0);
  EXPECT_EQ(nic(0).Count("congestion_events"), sender["heard"]);
}

TEST_F(EventsTest, AnUncongestedFlowNeverRunsTheBuiltInAlgorithm) {
  auto [alice, bob] = Connect();
  ASSERT_TRUE(Moves(alice, bob, {.length = 64 << 10}));
  RunFor(1ms);
  EXPECT_EQ(nic(0).Count("congestion_events"), 1) << "its start";
}

TEST_F(EventsTest, TheRateGovernsTheWire) {
  platform().hostile = false;  // A host that stalls would take from the share.
  Witness sender(nic(0), {{"acts_on", SKERRY_CC_START}, {"rate", SKERRY_CC_FULL_RATE / 10}});
  Pair pair = ConnectInSlot();
  EXPECT_NEAR(ShareOf(pair, 200), 0.1, 0.002);
}

TEST_F(EventsTest, ARateOfZeroDoesNotWedgeTheQp) {
  Witness sender(nic(0), {{"acts_on", SKERRY_CC_START}, {"rate", 0}});
  auto [alice, bob] = ConnectInSlot({.timeout = 14});
  Transfer transfer(alice, bob, {.length = 8192});
  const Time posted = Now();
  transfer.Post();
  EXPECT_TRUE(transfer.Finish(30ms));
  EXPECT_GT(Now() - posted, 2ms);
}

struct Vice {
  const char* name;
  witness_vice vice;
  const char* report;
};

class FallBackTest : public EventsTest, public testing::WithParamInterface<Vice> {};

TEST_P(FallBackTest, TheFaultIsReportedAndTheBuiltInAlgorithmTakesOver) {
  platform().hostile = false;  // A host that stalls would take from the share.
  Witness sender(nic(0), {{"acts_on", SKERRY_CC_START}, {"rate", SKERRY_CC_FULL_RATE / 4}});
  Pair pair = ConnectInSlot();
  sender.Set({{"acts_on", SKERRY_CC_TRANSMIT}, {"vice", GetParam().vice}});
  ASSERT_TRUE(Moves(pair.alice, pair.bob, {.length = 8}));
  Settle();

  // The host has not looked yet.
  EXPECT_GT(ShareOf(pair, 64), 0.95);
  EXPECT_EQ(nic(0).Count("congestion_faults"), 1);
  EXPECT_EQ(nic(0).Count("congestion_events"), 3)
      << "a start, a transmit, and the built-in's start";
  EXPECT_THAT(sender.fault(), AllOf(HasSubstr(GetParam().report),
                                    HasSubstr("in skerry_cc_algorithm, at the transmit event")));
}

INSTANTIATE_TEST_SUITE_P(Vices, FallBackTest,
                         testing::Values(Vice{"Crash", WITNESS_STORES, "wild"},
                                         Vice{"Loop", WITNESS_LOOPS, "watchdog"}),
                         [](const auto& info) { return info.param.name; });

class ScriptedEventsTest : public ScriptedPeerTest {
 protected:
  ScriptedPair ConnectInSlot() {
    Endpoint far = NewPeer();
    far.congestion = Side(nic(), {}).endpoint().congestion;
    ScriptedPair pair = Connect({.timeout = 0}, far);
    Settle();
    return pair;
  }

  static void Notify(ScriptedPeer& peer) {
    peer.Send({.opcode = static_cast<WireOpcode>(0x01),
               .service = static_cast<WireService>(0x80),
               .payload = Bytes(16)});
  }
};

TEST_F(ScriptedEventsTest, ANotificationIsHeard) {
  Witness sender(nic());
  auto [alice, peer] = ConnectInSlot();
  Notify(peer);
  Notify(peer);
  EXPECT_EQ(sender["cnps"], 2);
}

TEST_F(ScriptedEventsTest, CreditsHoldAFlowBackUntilAcknowledgedOrReloaded) {
  Witness sender(nic(), {{"acts_on", SKERRY_CC_START | SKERRY_CC_CNP}, {"credits", 2048}});
  auto [alice, peer] = ConnectInSlot();
  for (int i = 0; i < 10; ++i) alice.PostWrite(RandomBytes(1024), ScriptedPeer::kBuffer);
  EXPECT_THAT(peer.Take(), SizeIs(2));
  peer.Acknowledge(alice.psn(1));
  EXPECT_THAT(peer.Take(), SizeIs(2));

  sender.Set({{"credits", 5120}});
  Notify(peer);
  EXPECT_THAT(peer.Take(), SizeIs(3));
  sender.Set({{"credits", 0}});
  Notify(peer);
  EXPECT_THAT(peer.Take(), SizeIs(3));
}

TEST_F(ScriptedEventsTest, UserCodeLeavesANotificationToTheBuiltInAlgorithm) {
  Witness sender(nic(), {{"acts_on", SKERRY_CC_START | SKERRY_CC_CNP}, {"borrows", 1}});
  auto [alice, peer] = ConnectInSlot();
  Notify(peer);
  EXPECT_EQ(sender["cnps"], 1);
  EXPECT_EQ(Must(CongestionControl(nic().device()).ReadCounter(kBuiltInSlot, "cnps")), 1);
  EXPECT_EQ(sender.fault(), "");
}

}  // namespace
}  // namespace skerry::cosim
