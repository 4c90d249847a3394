// Unreliable datagrams: address handles, Q_Keys and the GRH area.

#include <algorithm>
#include <deque>

#include "tests/support/frame.h"
#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr SideOptions kDatagram = {.service = Service::kDatagram};

class DatagramTest : public TwoNicsTest {};

TEST_F(DatagramTest, EveryLengthUpToTheMtuIsOnePacketAndNothingComesBack) {
  for (const Mtu mtu : kMtus) {
    auto [alice, bob] =
        Connect({.service = Service::kDatagram, .mtu = mtu, .first_psn = Psn{0xFFFFFC}});
    Batch batch(alice, bob);
    for (const Opcode opcode : OperationsOf(Service::kDatagram)) {
      for (const std::size_t length : {0U, 1U, 2U, 3U, 4U, 63U, Raw(mtu) - 1, Raw(mtu)}) {
        batch.Add({.opcode = opcode,
                   .length = length,
                   .signalled = length == Raw(mtu) || random().OneIn(2),
                   .solicited = random().OneIn(2)});
      }
    }

    ASSERT_TRUE(batch.PostAndFinish());
    const Packets packets = wire().From(alice);
    EXPECT_THAT(packets, SamePackets(batch.ExpectedRequests(alice.psn())));
    for (const Packet& packet : packets) {
      EXPECT_EQ(packet.qkey, kQkey);
      EXPECT_EQ(packet.source_qpn, Raw(alice.qp().number()));
    }
    const SendRequest longer{.local = alice.outbox().Slice(0, Raw(mtu) + 1),
                             .to = alice.destination()};
    EXPECT_EQ(alice.qp().PostSend(longer).status, PostStatus::kMessageTooLong);
  }
  EXPECT_EQ(nic(1).Count("tx_frames"), 0U);
}

TEST_F(DatagramTest, InlineDataOfEveryLengthArrives) {
  auto [alice, bob] = Connect(kDatagram);
  Batch batch(alice, bob);
  for (std::size_t length = 0; length <= nic().device().limits().datagram_inline_bytes; ++length) {
    batch.Add({.opcode = random().Pick(OperationsOf(Service::kDatagram)),
               .length = length,
               .is_inline = true});
  }

  EXPECT_TRUE(batch.PostAndFinish());
}

TEST_F(DatagramTest, ListsOfEveryLengthAreGatheredAndTheGrhIsSplitWhereverTheReceiveIs) {
  GiveEveryKindOfAddress();
  for (const AddressKind kind : {kIpv4, kTaggedIpv6}) {
    auto [alice, bob] =
        Connect({.service = Service::kDatagram, .local_address = kind, .receive_sges = 16});
    for (std::size_t cut = 0; cut <= kGrhBytes + 1; ++cut) {
      SCOPED_TRACE(testing::Message() << "cut at " << cut);
      const std::size_t length = random().Between(1, 1024);
      std::vector<std::size_t> room = random().Split(cut, 1 + cut % 8);
      std::ranges::copy(random().Split(kGrhBytes + length - cut, 8), back_inserter(room));
      Transfer transfer(alice, bob,
                        {Opcode::kSend, length, random().Split(length, 1 + cut % 12), room});

      transfer.Post();

      ASSERT_TRUE(transfer.Finish());
      const Bytes frame = Encode(wire().From(alice).back());
      const FrameLayout layout(frame);
      const std::span header = std::span(frame).first(layout.udp).subspan(layout.ip);
      ASSERT_THAT(transfer.grh(), HoldsOnly(header, kGrhBytes - header.size()));
    }
  }
}

TEST_F(DatagramTest, EachTakesThePathOfItsOwnHandleAndCanBeAnsweredFromItsReceive) {
  GiveEveryKindOfAddress();
  auto [alice, bob] = Connect(kDatagram);
  std::vector<SendRequest> chain;
  std::deque<AddressHandle> handles;
  for (const AddressKind kind : kAddressKinds) {
    handles.push_back(
        Must(AddressHandle::Create(nic(0).device(), {.mac = nic(1).device().mac(),
                                                     .ip = nic(1).device().addresses()[kind].ip,
                                                     .local_address = kind,
                                                     .traffic_class = 4 * (kind + 1),
                                                     .hop_limit = 10 + kind,
                                                     .flow_label = 0xABCD0 + kind,
                                                     .vlan_priority = kind})));
    chain.push_back({.local = alice.Stage(RandomBytes(kind)),
                     .to = {&handles.back(), bob.qp().number(), kQkey}});
    bob.PostReceive(100, 100L * kind);
    alice.PostReceive(100);
  }
  Settle();

  Must(alice.qp().PostSend(chain));

  const auto arrivals = bob.TakeCompletions(chain.size());
  ASSERT_THAT(arrivals, SizeIs(chain.size()));
  for (const AddressKind kind : kAddressKinds) {
    SCOPED_TRACE(kind);
    const LocalAddress& from = nic(0).device().addresses()[kind];
    const Route route = wire().From(alice).at(kind).route;
    EXPECT_EQ(route.source_ip, from.ip);
    EXPECT_EQ(route.vlan.value_or(0), from.vlan);
    EXPECT_EQ(route.vlan_priority, from.vlan != 0 ? kind : 0U);
    EXPECT_EQ(route.traffic_class, 4 * (kind + 1));
    EXPECT_EQ(route.hop_limit, 10 + kind);
    EXPECT_EQ(route.flow_label, from.ip.is_ipv4() ? 0 : 0xABCD0 + kind);
    ASSERT_THAT(arrivals[kind], CompletedOk({.length = kGrhBytes + kind}));
    const DatagramSource source = arrivals[kind].source.value();
    EXPECT_EQ(source.vlan, from.vlan);

    Path back = Must(Path::BackTo(source, bob.memory().subspan(100L * kind)));
    back.mac = nic(0).device().mac();
    const AddressHandle handle = Must(AddressHandle::Create(nic(1).device(), back));
    bob.Post({.to = {&handle, source.qpn, kQkey}});

    const auto answer = alice.AwaitReceiveCompletion();
    ASSERT_THAT(answer, CompletedOk({.length = kGrhBytes}));
    EXPECT_EQ(answer.value().source.value().local_address, kind);
  }
}

TEST_F(DatagramTest, OneQueuePairTalksWithManyAndTellsThemApart) {
  auto [hub, first] = Connect(kDatagram);
  std::deque<Side> others;
  for (std::uint32_t i = 0; i < 8; ++i) {
    Side& other =
        others.emplace_back(nic(i % 2), SideOptions{.service = Service::kDatagram, .qkey = i});
    other.ConnectTo(hub.endpoint());
    other.PostReceive(100);
    hub.PostReceive(100);
  }
  Settle();

  for (Side& other : others) {
    other.Post({.to = {other.destination().address, hub.qp().number(), kQkey}});
    const auto greeting = hub.AwaitReceiveCompletion();
    ASSERT_THAT(greeting, CompletedOk());
    EXPECT_EQ(greeting.value().source.value().qpn, other.qp().number());

    const Endpoint place = other.endpoint();
    const AddressHandle handle =
        Must(AddressHandle::Create(nic(0).device(), {place.mac, place.ip}));
    const auto message = RandomBytes(60);
    hub.Post({.inline_data = message, .to = {&handle, place.qpn, other.options().qkey}});
    ASSERT_THAT(other.AwaitReceiveCompletion(), CompletedOk({.length = 100}));
    EXPECT_THAT(other.memory().subspan(kGrhBytes), HoldsOnly(message));
  }
}

TEST_F(DatagramTest, OnlyTheRightQkeyIsReceivedAndATopBitStandsForTheSendersOwn) {
  for (const std::uint32_t own : {kQkey, 0x8001'0000U}) {
    auto [alice, bob] = Connect({.service = Service::kDatagram, .qkey = own});
    const auto receive = bob.PostReceive(100);
    Settle();
    const auto refused = nic(1).Count("rx_wrong_qkey");
    Destination to = alice.destination();
    for (int bit = 0; bit < 31; ++bit) {
      to.qkey = (own ^ 1U << bit) & 0x7FFF'FFFF;
      alice.Post({.local = alice.Stage(RandomBytes(10)), .to = to});
    }
    ASSERT_THAT(alice.TakeCompletions(31), testing::Each(CompletedOk()));
    EXPECT_THAT(bob.TakeCompletions(), IsEmpty());
    EXPECT_THAT(bob.memory(), Untouched());
    EXPECT_EQ(nic(1).Count("rx_wrong_qkey"), refused + 31);

    to.qkey = 0x8000'0005;
    alice.Post({.to = to});

    EXPECT_THAT(bob.TakeCompletions(1), ElementsAre(CompletedOk({.id = receive})));
    EXPECT_EQ(wire().From(alice).back().qkey, own);
  }
}

TEST_F(DatagramTest, AReceiveWithoutRoomForTheGrhAndTheMessageFailsAlone) {
  auto [alice, bob] = Connect(kDatagram);
  for (const auto& [length, room] : std::vector<std::pair<std::size_t, std::size_t>>{
           {0, 0}, {0, 19}, {0, 39}, {1, 40}, {100, 100}, {100, 139}, {1024, 1063}}) {
    SCOPED_TRACE(testing::Message() << length << " bytes into " << room);
    const auto small = bob.PostReceive(room);
    Settle();

    alice.PostSend(RandomBytes(length));

    ASSERT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedOk()));
    ASSERT_THAT(bob.TakeCompletions(1), ElementsAre(CompletedWith(kLocalLengthError, small)));
    ASSERT_THAT(bob.memory().subspan(room), Untouched());
    std::ranges::fill(bob.memory(), kPoison);
    ASSERT_TRUE(Moves(alice, bob, {Opcode::kSend, length}));
  }
  EXPECT_THAT(nic(1).TakeEvents(), IsEmpty());
}

TEST_F(DatagramTest, OneThatIsLostOrFindsNoReceiveIsGoneAndOneThatComesTwiceCountsTwice) {
  auto [alice, bob] = Connect(kDatagram);
  wire().DropOnce(alice, alice.psn(1));
  wire().Afflict(alice, WithPsn(alice.psn(2)), {.duplicates = 1});
  alice.PostSend(RandomBytes(1));
  Settle();
  for (int i = 0; i < 4; ++i) {
    bob.PostReceive(100);
  }
  Settle();

  alice.PostSend(RandomBytes(2));
  alice.PostSend(RandomBytes(3));
  RunFor(1ms);

  const auto twice = CompletedOk({.length = kGrhBytes + 3});
  EXPECT_THAT(bob.TakeCompletions(), ElementsAre(twice, twice));
  EXPECT_THAT(alice.TakeCompletions(), ElementsAre(CompletedOk(), CompletedOk(), CompletedOk()));
  EXPECT_EQ(nic(1).Count("rx_no_receive"), 1U);
  EXPECT_THAT(wire().log(), SizeIs(3));
}

class DatagramResponderTest : public ScriptedPeerTest {};

TEST_F(DatagramResponderTest, OnlyWholeSendsAreTakenAndNoneIsAcknowledged) {
  auto [alice, peer] = Connect(kDatagram);
  const RemoteAddress target = alice.remote_buffer();
  alice.PostReceive(3000);
  Settle();
  Packet packet{.ack_request = true,
                .address = target.address,
                .rkey = Raw(target.key),
                .length = 1024,
                .qkey = kQkey,
                .source_qpn = 0xFE'DCBA,
                .payload = RandomBytes(1024)};

  for (int opcode = 0; opcode < 0x20; ++opcode) {
    packet.opcode = static_cast<WireOpcode>(opcode);
    if (opcode != kSendOnly && opcode != kSendOnlyImmediate) {
      peer.Send(packet);
    }
  }
  packet.opcode = kSendOnly;
  peer.Send({.opcode = kSendOnly, .service = kUc});
  peer.Send({.opcode = kSendOnly, .pkey = 0x8001, .qkey = kQkey});
  peer.Send({.opcode = kSendOnly, .qkey = kQkey, .payload = Bytes(1028)});
  ASSERT_THAT(alice.TakeCompletions(), IsEmpty());
  ASSERT_THAT(alice.memory(), Untouched());
  peer.Send(packet);

  const auto completions = alice.TakeCompletions(1);
  ASSERT_THAT(completions, ElementsAre(CompletedOk({.length = kGrhBytes + 1024})));
  EXPECT_EQ(completions[0].source.value().qpn, QpNumber{0xFE'DCBA});
  EXPECT_THAT(alice.memory().subspan(kGrhBytes), HoldsOnly(packet.payload));
  EXPECT_EQ(nic().Count("tx_frames"), 0U);
}

}  // namespace
}  // namespace skerry::cosim
