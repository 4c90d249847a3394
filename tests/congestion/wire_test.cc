// Marks, notifications, probes and pause frames, as the NIC's peer sees them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "driver/congestion.h"
#include "tests/support/big_endian.h"
#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using big_endian::Append;
using big_endian::Load;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr std::uint8_t kCnp = 0x81;
constexpr std::uint8_t kProbe = 0xC0;
constexpr std::uint8_t kProbeReply = 0xC1;
constexpr std::uint8_t kEct = 0b10;
constexpr std::uint8_t kCongestionExperienced = 0b11;
constexpr std::uint16_t kLongestPause = 0xFFFF;

constexpr std::uint32_t ClassOf(std::uint32_t priority) { return priority << 5; }

// A Packet takes all that follows a signal's BTH for payload.
Packet Signal(std::uint8_t opcode, Psn psn, const Bytes& header) {
  return {.opcode = static_cast<WireOpcode>(opcode & 0x1F),
          .psn = psn,
          .service = static_cast<WireService>(opcode & 0xE0),
          .payload = header};
}

Packet Cnp() { return Signal(kCnp, Psn{0}, Bytes(16)); }

Packets Only(std::uint8_t opcode, Packets packets) {
  std::erase_if(packets, [&](const Packet& packet) {
    return (unsigned{packet.service} | unsigned{packet.opcode}) != opcode;
  });
  return packets;
}

Bytes PauseFrame(const MacAddress& source, std::uint8_t priorities, std::uint16_t quanta) {
  Bytes frame;
  Append(frame, 6, 0x0180'C200'0001);
  Append(frame, source.bytes());
  Append(frame, 4, 0x8808'0101);
  Append(frame, 2, priorities);
  for (int priority = 0; priority < 8; ++priority) {
    Append(frame, 2, (priorities >> priority & 1) != 0 ? quanta : 0);
  }
  frame.resize(60);
  return frame;
}

void SetPort(Nic& nic, const PortOptions& port) {
  Must(CongestionControl(nic.device()).SetPort(port));
}

// No algorithm runs, so every signal is the hardware's own.
class WireTest : public ScriptedPeerTest {
 protected:
  WireTest() { platform().congestion_control = "none"; }

  ScriptedPair ConnectWithProbes(const SideOptions& options) {
    Endpoint peer = NewPeer();
    peer.congestion.probes = true;
    return Connect(options, peer);
  }

  static void SendMarked(ScriptedPeer& peer, const Packet& packet) {
    peer.route().traffic_class = kCongestionExperienced;
    peer.Send(packet);
    peer.route().traffic_class = 0;
  }

  static void Mark(ScriptedPeer& peer, std::int64_t step) {
    SendMarked(peer, {.opcode = kWriteOnly, .psn = peer.psn(step)});
  }

  void Pause(int priority, std::uint16_t quanta) {
    Must(fabric().Inject(0, PauseFrame(NewPeer().mac, 1 << priority, quanta)));
    Settle();
  }

  Bytes latest_;  // An observer outlives a test's body.
};

TEST_F(WireTest, AMarkBringsAStandardNotificationAtEveryKindOfAddress) {
  GiveEveryKindOfAddress();
  fabric().ObserveFrames([this](const sim::Frame& frame, const sim::Fate&) {
    latest_.assign(frame.bytes.begin(), frame.bytes.end());
  });
  for (const AddressKind kind : kAddressKinds) {
    for (const Service service : {Service::kReliable, Service::kUnreliable}) {
      SCOPED_TRACE(testing::Message() << "address " << kind << ", " << service);
      Endpoint far = NewPeer();
      if (!nic().device().addresses().at(kind).ip.is_ipv4()) {
        far.ip = Must(IpAddress::Parse(kind == kLinkLocal ? "fe80::200" : "2001:db8::200"));
      }
      auto [alice, peer] = Connect({.service = service, .local_address = kind}, far);

      Mark(peer, 0);

      const Packets packets = peer.Take();
      ASSERT_THAT(packets, SamePackets({Cnp()}));
      const Route& route = packets[0].route;
      EXPECT_EQ(route.traffic_class, 48 << 2);
      EXPECT_EQ(route.destination_ip, far.ip);
      EXPECT_EQ(route.vlan_priority, route.vlan ? 6 : 0);
      // The opcode, no flags, the P_Key, and BECN.
      EXPECT_EQ(Load(std::span(latest_).subspan(FrameLayout(latest_).bth, 5)), 0x81'00'FFFF'40U);
    }
  }
  for (const auto* counter : {"rx_marked", "tx_cnps", "rx_requests"}) {
    EXPECT_EQ(nic().Count(counter), 2 * kAddressKinds.size()) << counter;
  }
}

TEST_F(WireTest, EachQpIsNotifiedOnceAnInterval) {
  for (const Time interval : {Time{50us}, Time{8us}}) {
    if (interval != PortOptions{}.cnp_interval) {
      SetPort(nic(), {.cnp_interval = interval});
    }
    std::array pairs = {Connect(), Connect()};

    for (int step = 0; step < 25; ++step) {
      for (ScriptedPair& pair : pairs) {
        Mark(pair.peer, step);
      }
      RunFor(interval / 10 + 8ns);
    }

    for (ScriptedPair& pair : pairs) {
      const Packets cnps = pair.peer.Take();
      ASSERT_THAT(cnps, SamePackets({Cnp(), Cnp(), Cnp()}));
      for (std::size_t i = 1; i < cnps.size(); ++i) {
        EXPECT_GE(cnps[i].time - cnps[i - 1].time, interval);
        EXPECT_LT(cnps[i].time - cnps[i - 1].time, interval + interval / 10);
      }
    }
  }
  EXPECT_EQ(nic().Count("rx_marked"), 100U);
}

TEST_F(WireTest, OnlyMarkedDataFromAConnectionsPeerIsNotified) {
  SetPort(nic(), {.cnp_interval = 0ns});
  auto [alice, peer] = Connect();
  auto [datagrams, sender] = Connect({.service = Service::kDatagram});
  for (const std::uint8_t ecn : {0, 1, 2}) {
    peer.route().traffic_class = 0xFC | ecn;
    peer.Send({.opcode = kWriteOnly, .psn = peer.psn(ecn)});
  }
  SendMarked(peer, {.opcode = kAcknowledge, .psn = alice.psn(-1)});
  SendMarked(peer, Cnp());
  SendMarked(peer, {.opcode = kWriteOnly, .psn = peer.psn(3), .pkey = 0x8001});
  SendMarked(sender, {.opcode = kSendOnly, .qkey = kQkey});
  EXPECT_THAT(peer.Take(), IsEmpty());
  EXPECT_EQ(nic().Count("rx_marked"), 0U);

  const Bytes data = RandomBytes(2000);
  alice.PostRead(data.size(), ScriptedPeer::kBuffer);
  ASSERT_THAT(peer.Await(1), SizeIs(1));
  for (const Packet& response : ReadResponses(data, alice.psn(), Mtu::k1024)) {
    SendMarked(peer, response);
  }
  EXPECT_THAT(alice.AwaitCompletion(), CompletedOk());
  EXPECT_THAT(peer.Take(), SamePackets({Cnp(), Cnp()}));

  SetPort(nic(), {.cnps = false, .cnp_interval = 0ns});
  Mark(peer, 3);
  EXPECT_THAT(peer.Take(), IsEmpty());
  EXPECT_EQ(nic().Count("rx_marked"), 3U);
}

TEST_F(WireTest, OnlyTheDataOfConnectionsMayBeMarked) {
  constexpr std::uint32_t kClass = 26 << 2;
  const auto classes = [](const Packets& packets) {
    std::vector<std::uint32_t> all;
    for (const Packet& packet : packets) {
      all.push_back(packet.route.traffic_class);
    }
    return all;
  };
  const Bytes data = RandomBytes(8);
  auto [alice, peer] = Connect({.timeout = 0, .traffic_class = kClass});
  auto [datagrams, receiver] = Connect({.service = Service::kDatagram, .traffic_class = kClass});

  alice.PostSend(data);
  peer.SendAll(Requests({Opcode::kRead, data, peer.psn(), Mtu::k1024, alice.Offer(data)}));
  EXPECT_THAT(classes(peer.Take()), ElementsAre(kClass | kEct, kClass | kEct));
  peer.Send({.opcode = kWriteOnly, .psn = peer.psn(1), .ack_request = true});
  EXPECT_THAT(classes(peer.Take()), ElementsAre(kClass));
  datagrams.PostSend(data);
  EXPECT_THAT(classes(receiver.Take()), ElementsAre(kClass));

  SetPort(nic(), {.ecn = false});
  alice.PostSend(data);
  EXPECT_THAT(classes(peer.Take()), ElementsAre(kClass));
}

TEST_F(WireTest, ANotificationIsTakenOnlyFromThePeerAndLeavesTheMessageWhole) {
  auto [alice, peer] = Connect();
  auto [datagrams, sender] = Connect({.service = Service::kDatagram});
  const Bytes message = RandomBytes(2000);
  const Packets write =
      Requests({Opcode::kWrite, message, peer.psn(), Mtu::k1024, alice.remote_buffer()});

  peer.Send(write[0]);
  // What trails the reserved bytes would fill the buffer if it were not given back.
  for (int i = 0; i < 40; ++i) {
    peer.Send(Signal(kCnp, Psn{0}, RandomBytes(i % 2 == 0 ? 16 : 4000)));
  }
  peer.Send(write[1]);
  peer.Send(Signal(kCnp, Psn{0}, Bytes(12)));
  sender.Send(Cnp());
  peer.route().source_ip = std::array<std::uint8_t, 4>{192, 0, 2, 201};
  peer.Send(Cnp());

  EXPECT_THAT(peer.Await(1), ElementsAre(AckOf(peer.psn(1))));
  EXPECT_THAT(peer.Take(), IsEmpty());
  EXPECT_THAT(alice.memory(), HoldsOnly(message));
  EXPECT_EQ(nic().Count("rx_cnps"), 40U);
  for (const auto* counter : {"rx_bad_header", "rx_other_service", "rx_wrong_peer"}) {
    EXPECT_EQ(nic().Count(counter), 1U) << counter;
  }
}

TEST_F(WireTest, AProbeIsAnsweredWithItsWordsAndBothTimes) {
  auto [alice, peer] = ConnectWithProbes({.traffic_class = ClassOf(3)});
  std::vector<std::uint32_t> received;
  std::vector<Time> times;
  for (const std::uint32_t format : {0, 1}) {
    const Packet probe = Signal(kProbe, Psn{format << 16 | 0xBEEF}, RandomBytes(28));

    peer.Send(probe);

    const Packets replies = peer.Take();
    ASSERT_THAT(Only(kProbeReply, replies), SizeIs(1));
    const std::span header(replies[0].payload);
    ASSERT_THAT(header, SizeIs(28));
    EXPECT_EQ(replies[0].psn, probe.psn);
    EXPECT_EQ(replies[0].route.traffic_class, format == 0 ? 48 << 2 : ClassOf(3));
    EXPECT_THAT(header.first(4), SameBytes(std::span(probe.payload).first(4)));
    EXPECT_THAT(header.last(16), SameBytes(std::span(probe.payload).last(16)));
    received.push_back(Load(header.subspan(4, 4)));
    const std::uint32_t held = Load(header.subspan(8, 4)) - received.back();
    const Time sent = wire().log().rbegin()[1].packet.time;
    EXPECT_GT(held, 0U);
    EXPECT_LT(Time{held}, replies[0].time - sent);
    times.push_back(sent);
    RunFor(1ms);
  }
  EXPECT_NEAR(received[1] - received[0], (times[1] - times[0]).count(), 100);
  EXPECT_EQ(nic().Count("tx_probe_replies"), 2U);
  EXPECT_EQ(nic().Count("rx_requests"), 0U);
}

TEST_F(WireTest, ProbesAndRepliesOfAPeerThatHasNotAgreedAreRefused) {
  auto [alice, stranger] = Connect();
  auto [bob, agreed] = ConnectWithProbes({});

  stranger.Send(Signal(kProbe, Psn{1}, Bytes(28)));
  for (ScriptedPeer* peer : {&stranger, &agreed}) {
    peer->Send(Signal(kProbeReply, Psn{1}, Bytes(28)));
  }

  EXPECT_THAT(stranger.Take(), IsEmpty());
  EXPECT_THAT(agreed.Take(), IsEmpty());
  EXPECT_EQ(nic().Count("probes_refused"), 2U);
  EXPECT_EQ(nic().Count("rx_probe_replies"), 1U);
  EXPECT_EQ(alice.QueryState(), QpState::kReadyToSend);
}

TEST_F(WireTest, APauseStopsOnePriorityForItsTimeWhileOthersAndNotificationsMove) {
  auto [stopped, stopped_peer] = ConnectWithProbes({.timeout = 0, .traffic_class = ClassOf(3)});
  auto [moving, moving_peer] = Connect({.timeout = 0, .traffic_class = ClassOf(4)});
  const Bytes data = RandomBytes(100);
  const Time end = Now() + 20'000 * 512ns / 100;
  Pause(3, 20'000);

  stopped.PostSend(data);
  stopped_peer.Send(Signal(kProbe, Psn{1 << 16}, Bytes(28)));
  Mark(stopped_peer, 0);
  moving.PostSend(data);

  EXPECT_THAT(moving_peer.Take(), ElementsAre(PacketAt(kSendOnly, moving.psn())));
  EXPECT_THAT(stopped_peer.Take(), SamePackets({Cnp()}));
  const Packets late = stopped_peer.Await(2);
  ASSERT_THAT(Only(kProbeReply, late), SizeIs(1));
  ASSERT_THAT(Only(kSendOnly, late), SizeIs(1));
  EXPECT_GT(late[0].time, end);
  EXPECT_LT(late[0].time, end + 500ns);
  EXPECT_LT(late[1].time, end + 5us);
  EXPECT_EQ(nic().Count("rx_pause_frames"), 1U);
}

TEST_F(WireTest, PausedNotificationsWaitUntilTheyAreLetGoAndDataPassesThem) {
  auto [alice, peer] = Connect({.timeout = 0});
  Pause(6, kLongestPause);

  SendMarked(peer, {.opcode = kWriteOnly, .psn = peer.psn(), .ack_request = true});
  alice.PostSend(RandomBytes(8));

  EXPECT_THAT(peer.Take(), ElementsAre(AckOf(peer.psn()), PacketAt(kSendOnly, alice.psn())));
  Pause(6, 0);
  EXPECT_THAT(peer.Take(), SamePackets({Cnp()}));
}

TEST_F(WireTest, APriorityThatObeysNoPausesGoesOn) {
  SetPort(nic(), {.pause_obeyed = 0xFE});
  auto [alice, peer] = Connect({.timeout = 0});
  Pause(0, kLongestPause);

  alice.PostSend(RandomBytes(8));

  EXPECT_THAT(peer.Take(), SizeIs(1));
  EXPECT_EQ(nic().Count("rx_pause_frames"), 1U);
}

// The hosts read at full speed, and write one packet at a time, at 4 Gb/s or less.
class SlowReceiverTest : public TwoNicsTest {
 protected:
  void StartFor(Mtu mtu) {
    PowerDown();
    platform().congestion_control = "none";
    platform().pcie.write_latency = 2ns * static_cast<int>(mtu);
    platform().pcie.max_writes = 1;
  }
};

TEST_F(SlowReceiverTest, OverflowsAndSendsNoPauseByDefault) {
  StartFor(Mtu::k4096);
  auto [alice, bob] = Connect({.service = Service::kUnreliable, .mtu = Mtu::k4096});

  alice.PostWrite(RandomBytes(90 << 10), bob.remote_buffer());
  Settle();

  EXPECT_GT(nic(1).Count("rx_overflow"), 0U);
  EXPECT_EQ(nic(1).Count("tx_pause_frames"), 0U);
}

TEST_F(SlowReceiverTest, PausesItsPeerInTimeToLoseNothing) {
  struct Burst {
    Mtu mtu;
    std::size_t length;
    int messages;
  };
  for (const auto& [mtu, length, messages] :
       {Burst{Mtu::k4096, 90 << 10, 1}, Burst{Mtu::k1024, 80 << 10, 1},
        Burst{Mtu::k256, 70 << 10, 1}, Burst{Mtu::k256, 4, 600}}) {
    SCOPED_TRACE(testing::Message() << messages << " of " << length << " bytes");
    StartFor(mtu);
    wire().AllowOtherFrames();
    SetPort(nic(1), {.pause_sent = 0b1001});
    auto [alice, bob] =
        Connect({.mtu = mtu, .timeout = 0, .traffic_class = ClassOf(3), .depth = 1024});
    Batch batch(alice, bob);
    for (int i = 0; i < messages; ++i) {
      batch.Add({.opcode = Opcode::kWrite, .length = length, .signalled = i + 1 == messages});
    }

    batch.Post();

    const testing::AssertionResult finished = batch.Finish(1ms);
    ASSERT_EQ(nic(1).Count("rx_overflow"), 0U);
    EXPECT_TRUE(finished);
    const std::vector<Bytes>& pauses = wire().other_frames();
    ASSERT_GE(pauses.size(), 2U);
    const Bytes stop = PauseFrame(nic(1).device().mac(), 0b1001, kLongestPause);
    const Bytes go = PauseFrame(nic(1).device().mac(), 0b1001, 0);
    EXPECT_EQ(pauses.front(), stop);
    EXPECT_EQ(pauses.back(), go);
    EXPECT_THAT(pauses, Each(testing::AnyOf(stop, go)));
    EXPECT_EQ(nic(1).Count("tx_pause_frames"), pauses.size());
    EXPECT_EQ(nic(0).Count("rx_pause_frames"), pauses.size());
  }
}

}  // namespace
}  // namespace skerry::cosim
