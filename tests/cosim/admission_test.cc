// Frames that must be dropped in silence, each under the counter that names the cause.

#include <functional>

#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class AdmissionTest : public ScriptedPeerTest {};

// Spoils a packet before it is encoded, or its frame afterwards.
struct Flaw {
  const char* counter;
  std::function<void(Packet&)> of_packet{};
  std::function<void(Bytes&)> of_frame{};
};

std::function<void(Bytes&)> FlipAndSeal(std::size_t offset, std::uint8_t bits) {
  return [=](Bytes& frame) {
    frame[offset] ^= std::byte{bits};
    SealIpChecksum(frame);
    SealIcrc(frame);
  };
}

std::vector<Flaw> Flaws() {
  return {
      {"rx_other_address", [](Packet& packet) { packet.route.destination_mac[5] ^= 0x80; }},
      {"rx_other_address", nullptr, FlipAndSeal(kIpOffset + 16, 0x01)},
      {"rx_other_address", [](Packet& packet) { packet.route.vlan = 7; }},
      {"rx_unknown_qp", [](Packet& packet) { packet.route.qpn ^= 0x200; }},
      {"rx_unknown_qp", [](Packet& packet) { packet.route.qpn ^= 0x2000; }},
      {"rx_unknown_qp", [](Packet& packet) { packet.route.qpn ^= 0x80'0000; }},
      {"rx_wrong_peer", nullptr, FlipAndSeal(kIpOffset + 12, 0x01)},
      {"rx_wrong_peer", nullptr, FlipAndSeal(kIpOffset + 15, 0x01)},
      {"rx_wrong_pkey", [](Packet& packet) { packet.pkey = 0xFFFE; }},
      {"rx_wrong_pkey", [](Packet& packet) { packet.pkey = 0x8000; }},
      {"rx_other_service", [](Packet& packet) { packet.service = kUc; }},
      {"rx_other_service", [](Packet& packet) { packet.service = kUd; }},
      {"rx_other_service", [](Packet& packet) { packet.service = WireService{0xA0}; }},
      {"rx_icrc_bad", nullptr, [](Bytes& frame) { frame.back() ^= std::byte{1}; }},
      {"rx_icrc_bad", nullptr, [](Bytes& frame) { frame[frame.size() - 5] ^= std::byte{1}; }},
      {"rx_bad_header", nullptr, [](Bytes& frame) { frame[kIpOffset + 10] ^= std::byte{1}; }},
      {"rx_bad_header", nullptr, FlipAndSeal(kBthOffset + 1, 0x01)},  // Transport version.
      {"rx_bad_header", [](Packet& packet) { packet.payload.resize(4100); }},
      {"rx_bad_length", nullptr, [](Bytes& frame) { frame.resize(frame.size() - 4); }},
      {"rx_bad_length", nullptr, FlipAndSeal(kUdpOffset + 4, 0x01)},
      {"rx_not_rocev2", nullptr, FlipAndSeal(kUdpOffset + 3, 0x01)},  // Port.
      {"rx_not_rocev2", nullptr, FlipAndSeal(kIpOffset + 6, 0x20)},   // More fragments.
      {"rx_not_rocev2", nullptr, FlipAndSeal(kIpOffset + 9, 0x17)},   // TCP.
      {"rx_not_rocev2", nullptr, FlipAndSeal(kIpOffset - 1, 0x06)},   // ARP.
  };
}

TEST_F(AdmissionTest, AFlawedRequestOrAckHasNoEffectAndIsCounted) {
  auto [alice, peer] = Connect({.timeout = 0});
  const auto message = RandomBytes(100);
  alice.PostSend(message);
  ASSERT_THAT(peer.Await(1), SizeIs(1));
  const Packets sound = {
      Requests({Opcode::kWrite, message, peer.psn(), Mtu::k1024, alice.remote_buffer()})[0],
      {.opcode = kAcknowledge, .psn = alice.psn()}};

  const std::vector<Flaw> flaws = Flaws();
  for (const Flaw& flaw : flaws) {
    SCOPED_TRACE(testing::Message() << "flaw " << &flaw - flaws.data());
    const auto before = nic().Count(flaw.counter);
    for (Packet packet : sound) {
      packet.route = peer.route();
      if (flaw.of_packet) {
        flaw.of_packet(packet);
      }
      Bytes frame = Encode(packet);
      if (flaw.of_frame) {
        flaw.of_frame(frame);
      }
      peer.SendFrame(frame);
    }
    ASSERT_THAT(peer.Take(), IsEmpty());
    ASSERT_THAT(alice.TakeCompletions(), IsEmpty());
    ASSERT_THAT(alice.memory(), Untouched());
    EXPECT_EQ(nic().Count(flaw.counter), before + sound.size()) << flaw.counter;
  }

  peer.SendAll(sound);
  EXPECT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedOk()));
  EXPECT_THAT(alice.memory(), HoldsOnly(message));
  EXPECT_EQ(nic().Count("rx_frames"), sound.size() * (flaws.size() + 1));
}

TEST_F(AdmissionTest, WhatOtherNicsAndRoutersMayVaryIsAccepted) {
  auto [alice, peer] = Connect();
  const std::vector<std::function<void(Packet&)>> variations = {
      [](Packet& packet) { packet.migration_request = true; },
      [](Packet& packet) { packet.pkey = 0x7FFF; },  // A limited member of the same partition.
      [](Packet& packet) { packet.route.source_port = 0; },
      [](Packet& packet) { packet.route.source_mac[5] ^= 1; },
      [](Packet& packet) { packet.route.vlan = 0; },  // A tag that gives only a priority.
      [](Packet& packet) { packet.route.hop_limit = 1; },
      [](Packet& packet) { packet.route.traffic_class = 0xFE; }};  // 0xFF would draw a CNP.

  for (std::size_t i = 0; i < variations.size(); ++i) {
    Packet packet{
        .opcode = kWriteOnly, .psn = peer.psn(i), .ack_request = true, .route = peer.route()};
    variations[i](packet);
    peer.SendFrame(Encode(packet));

    ASSERT_THAT(peer.Take(), ElementsAre(AckOf(peer.psn(i)))) << "variation " << i;
  }
}

TEST_F(AdmissionTest, EveryIpIdFromAHighAddressIsAccepted) {
  Endpoint remote = NewPeer();
  remote.ip = std::array<std::uint8_t, 4>{223, 255, 255, 254};
  auto [alice, peer] = Connect({}, remote);
  wire().KeepOnlyRecent();

  // In bursts that fit the receive buffer.
  for (std::uint32_t id = 0; id <= 0xFFFF; ++id) {
    peer.route().ip_id = id;
    peer.Send({.opcode = kWriteOnly, .psn = peer.psn(id)});
    if (id % 512 == 511) {
      Settle();
    }
  }

  EXPECT_EQ(nic().Count("rx_requests"), 0x10000U);
}

TEST_F(AdmissionTest, AFloodFasterThanTheHostDropsWholeFramesAndCountsThem) {
  platform().pcie = sim::PcieOptions::Slow();
  auto [alice, peer] = Connect({.mtu = Mtu::k4096});
  const auto message = RandomBytes(200 << 10);
  const Packets write =
      Requests({Opcode::kWrite, message, peer.psn(), Mtu::k4096, alice.remote_buffer()});

  peer.SendAll(write);
  Settle();

  EXPECT_GT(nic().Count("rx_overflow"), 0U);
  EXPECT_GT(nic().Count("stall_write_cycles"), 0U);
  const std::size_t taken = nic().Count("rx_requests");
  ASSERT_THAT(alice.memory(), HoldsOnly(std::span(message).first(taken * 4096)));
  for (const Packet& packet : std::span(write).subspan(taken)) {
    peer.Send(packet);
    Settle();
  }
  EXPECT_THAT(alice.memory(), HoldsOnly(message));
}

}  // namespace
}  // namespace skerry::cosim
