// Other ways than untagged IPv4 over the cable: IPv6, VLANs, and the loop inside a NIC.

#include <algorithm>

#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Batch EveryOperation(Side& requester, Side& responder, std::span<const std::size_t> lengths) {
  const SideOptions& options = requester.options();
  Batch batch(requester, responder);
  for (const Opcode opcode : OperationsOf(options.service)) {
    for (const std::size_t length : lengths) {
      if (options.service != Service::kDatagram || length <= Raw(options.mtu)) {
        batch.Add({opcode, length});
      }
    }
  }
  return batch;
}

constexpr std::array<std::size_t, 6> kLengths = {0, 1, 22, 43, 4096, 4099};

class PathTest : public TwoNicsTest {
 protected:
  PathTest() { GiveEveryKindOfAddress(); }
};

TEST_F(PathTest, EveryOperationCrossesEveryKindOfPathAndEveryFrameCarriesIt) {
  for (const AddressKind kind : kAddressKinds) {
    for (const Service service : kServices) {
      SCOPED_TRACE(testing::Message() << service << ", address " << kind);
      auto [alice, bob] = Connect({.service = service,
                                   .local_address = kind,
                                   .mtu = Mtu::k4096,
                                   .traffic_class = 0xB4,
                                   .hop_limit = 17,
                                   .flow_label = 0xF00D5,
                                   .vlan_priority = 5});
      Batch batch = EveryOperation(alice, bob, kLengths);

      ASSERT_TRUE(batch.PostAndFinish());

      ASSERT_THAT(wire().From(alice), SamePackets(batch.ExpectedRequests(alice.psn())));
      for (const Side* side : {&alice, &bob}) {
        const LocalAddress& own = side->local_address();
        for (const Packet& packet : wire().From(*side)) {
          const Route& route = packet.route;
          ASSERT_EQ(route.source_ip, own.ip);
          ASSERT_EQ(route.destination_ip, side->peer().ip);
          ASSERT_EQ(route.vlan,
                    own.vlan == 0 ? std::nullopt : std::optional<std::uint16_t>(own.vlan));
          ASSERT_EQ(route.vlan_priority, own.vlan == 0 ? 0 : 5);
          const bool may_be_marked = service != Service::kDatagram && packet.opcode != kAcknowledge;
          ASSERT_EQ(route.traffic_class, may_be_marked ? 0xB6 : 0xB4);
          ASSERT_EQ(route.hop_limit, 17);
          ASSERT_EQ(route.flow_label, own.ip.is_ipv4() ? 0U : 0xF00D5U);
        }
      }
    }
  }
}

TEST_F(PathTest, EveryOperationLoopsInsideTheNicAndNothingReachesTheLink) {
  for (const AddressKind kind : {kIpv4, kTaggedIpv6}) {
    for (const Service service : kServices) {
      SCOPED_TRACE(testing::Message() << service << ", address " << kind);
      auto [alice, bob] = Loop({.service = service, .local_address = kind, .mtu = Mtu::k4096});
      Batch there = EveryOperation(alice, bob, kLengths);
      Batch back = EveryOperation(bob, alice, kLengths);

      there.Post();
      back.Post();

      ASSERT_TRUE(there.Finish());
      ASSERT_TRUE(back.Finish());
    }
  }
  EXPECT_THAT(wire().log(), IsEmpty());
  EXPECT_EQ(nic().Count("looped_frames"), nic().Count("tx_frames"));
  EXPECT_EQ(nic().Count("rx_icrc_ok"), nic().Count("tx_frames"));
}

TEST_F(PathTest, AQueuePairMayBeItsOwnPeer) {
  for (const Service service : kServices) {
    SCOPED_TRACE(service);
    Side alone(nic(), {.service = service});
    alone.ConnectTo(alone.endpoint());

    EXPECT_TRUE(EveryOperation(alone, alone, kLengths).PostAndFinish());
  }
  EXPECT_THAT(wire().log(), IsEmpty());
}

TEST_F(PathTest, TheLoopAndTheLinkAtLineRateBothGetThrough) {
  constexpr SideOptions kRoomy = {.mtu = Mtu::k4096, .timeout = 4, .memory_bytes = 2 << 20};
  constexpr std::array<std::size_t, 3> kLong = {100 << 10, 64, 20 << 10};
  auto [alice, bob] = Connect(kRoomy);
  auto [carol, dave] = Loop(kRoomy);
  std::array batches = {EveryOperation(bob, alice, kLong), EveryOperation(carol, dave, kLong),
                        EveryOperation(alice, bob, kLong)};

  for (Batch& batch : batches) {
    batch.Post();
  }

  for (Batch& batch : batches) {
    ASSERT_TRUE(batch.Finish());
  }
  EXPECT_EQ(nic().Count("rx_icrc_bad") + nic().Count("rx_bad_length"), 0U);
}

TEST_F(PathTest, TheLoopLosesNothingToAHostThatIsSlowerThanItself) {
  platform().pcie.max_writes = 2;
  auto [alice, bob] =
      Loop({.service = Service::kUnreliable, .mtu = Mtu::k4096, .memory_bytes = 1 << 20});

  EXPECT_TRUE(Moves(alice, bob, {Opcode::kSend, 256 << 10}));
  EXPECT_EQ(nic().Count("rx_overflow"), 0U);
}

class ScriptedPathTest : public ScriptedPeerTest {};

TEST_F(ScriptedPathTest, AFrameOnAnotherVlanOrBetweenOtherAddressesIsDropped) {
  GiveEveryKindOfAddress();
  const std::vector<LocalAddress>& own = nic().device().addresses();
  const auto flipped = [](const IpAddress& ip, std::size_t byte) {
    Gid gid = ip.gid();
    gid[ip.is_ipv4() ? 12 + byte % 4 : byte] ^= 0x10;
    return IpAddress::FromGid(gid);
  };
  for (const AddressKind kind : {kTaggedIpv4, kTaggedIpv6}) {
    Endpoint remote = NewPeer();
    remote.ip = flipped(own[kind].ip, 15);
    auto [alice, peer] = Connect({.local_address = kind}, remote);
    const Packet write = Requests(
        {Opcode::kWrite, RandomBytes(8), peer.psn(), Mtu::k1024, alice.remote_buffer()})[0];
    std::vector<std::pair<const char*, Route>> flaws;
    const auto flaw = [&, sound = peer.route()](const char* counter) -> Route& {
      return flaws.emplace_back(counter, sound).second;
    };
    flaw("rx_other_address").vlan.reset();
    flaw("rx_other_address").vlan = 0;
    flaw("rx_other_address").vlan = own[kind].vlan ^ 0x800;
    flaw("rx_other_address").vlan = own[kind == kTaggedIpv4 ? kTaggedIpv6 : kTaggedIpv4].vlan;
    for (std::size_t byte = 0; byte < 15; ++byte) {
      flaw("rx_other_address").destination_ip = flipped(own[kind].ip, byte);
      flaw("rx_wrong_peer").source_ip = flipped(remote.ip, byte);
    }
    Route& to_sibling = flaw("rx_wrong_peer");
    to_sibling.vlan.reset();
    to_sibling.destination_ip = own[kind - 1].ip;

    for (const auto& [counter, route] : flaws) {
      const auto before = nic().Count(counter);
      Packet packet = write;
      packet.route = route;
      peer.SendFrame(Encode(packet));
      ASSERT_THAT(peer.Take(), IsEmpty());
      ASSERT_EQ(nic().Count(counter), before + 1) << counter << " to " << route.destination_ip;
    }

    ASSERT_THAT(alice.memory(), Untouched());
    peer.route().vlan_priority = 7;
    peer.route().flow_label = 0xF'FFFF;
    peer.Send(write);
    EXPECT_THAT(peer.Take(), ElementsAre(AckOf(peer.psn())));
  }
}

}  // namespace
}  // namespace skerry::cosim
