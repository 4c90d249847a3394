// Messages of 2 GiB take minutes to simulate whole. These check their start, and their PSNs.

#include "tests/cosim/sparse_memory.h"
#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;

constexpr std::size_t kLargest = std::size_t{1} << 31;
constexpr std::int64_t kHalfOfThePsns = 1 << 23;  // What it takes at MTU 256.
constexpr RemoteAddress kRemote = ScriptedPeer::kBuffer;

class LargestMessageTest : public ScriptedPeerTest {
 protected:
  void SetUp() override {
    random().Fill(memory_.first(4096));
    region_ = Must(MemoryRegion::Register(nic().domain(), memory_, kOpenToPeer));
  }
  void TearDown() override {
    region_.reset();
    ScriptedPeerTest::TearDown();
  }

  Packets Start(Opcode opcode, Psn psn, RemoteAddress remote) const {
    Packets packets = Requests({opcode, memory_.first(4096 + 1), psn, Mtu::k256, remote});
    packets.pop_back();
    packets[0].length = opcode == Opcode::kWrite ? kLargest : 0;
    return packets;
  }

  SparseMemory pages_{kLargest};
  std::span<std::byte> memory_ = pages_.bytes();
  std::optional<MemoryRegion> region_;
};

TEST_F(LargestMessageTest, AWriteOrSendStartsRightAndCanGoBack) {
  for (const Opcode opcode : {Opcode::kWrite, Opcode::kSend}) {
    auto [alice, peer] = Connect({.mtu = Mtu::k256});
    const Packets start = Start(opcode, alice.psn(), kRemote);

    alice.Post({.opcode = opcode, .local = region_->whole(), .remote = kRemote});
    ASSERT_THAT(peer.Await(start.size()), SamePackets(start));
    peer.Acknowledge(alice.psn(5), kSequenceNak);
    RunFor(5us);

    EXPECT_THAT(wire().From(alice, WithPsn(alice.psn(4))), SamePackets({start[4]}));
    EXPECT_THAT(wire().From(alice, WithPsn(alice.psn(5))), SamePackets({start[5], start[5]}));
    EXPECT_FALSE(alice.cq().Poll());
  }
}

TEST_F(LargestMessageTest, OneByteMoreIsRefused) {
  auto [alice, peer] = Connect();
  const std::array list = {region_->whole(), region_->Slice(0, 1)};

  EXPECT_EQ(alice.qp().PostSend({.local = list}).status, PostStatus::kMessageTooLong);
}

TEST_F(LargestMessageTest, AReadFillsTheWindowAndResumesInMidMessage) {
  auto [alice, peer] = Connect({.mtu = Mtu::k256});
  const auto data = RandomBytes(256);
  alice.Post({.opcode = Opcode::kRead, .local = region_->whole(), .remote = kRemote});
  alice.PostWrite(RandomBytes(8), kRemote);
  Packet read{.opcode = kReadRequest,
              .psn = alice.psn(),
              .address = kRemote.address,
              .rkey = Raw(kRemote.key),
              .length = kLargest};
  ASSERT_THAT(peer.Take(), SamePackets({read}));
  EXPECT_GT(nic().Count("window_waits"), 0U);

  peer.Send({.opcode = kReadFirst, .psn = alice.psn(), .payload = data});

  // The window now has room for the WRITE, which may go or wait on.
  EXPECT_THAT(peer.Take(), testing::Each(PacketAt(kWriteOnly, alice.psn(kHalfOfThePsns))));
  EXPECT_THAT(memory_.first(256), SameBytes(data));
  read.psn = alice.psn(1);
  read.address += 256;
  read.length -= 256;
  EXPECT_THAT(peer.Await(1), SamePackets({read}));
}

TEST_F(LargestMessageTest, AReadWaitsUntilAllItsPsnsFitTheWindow) {
  auto [alice, peer] = Connect({.mtu = Mtu::k256});
  alice.PostWrite(RandomBytes(8), kRemote);
  alice.Post({.opcode = Opcode::kRead, .local = region_->whole(), .remote = kRemote});
  ASSERT_THAT(peer.Take(), ElementsAre(PacketAt(kWriteOnly, alice.psn(0))));

  peer.Acknowledge(alice.psn(0));

  EXPECT_THAT(peer.Take(), ElementsAre(PacketAt(kReadRequest, alice.psn(1))));
}

TEST_F(LargestMessageTest, TheResponderTakesTheStartOfAWrite) {
  auto [alice, peer] = Connect({.mtu = Mtu::k256});
  Packets start = Start(Opcode::kWrite, peer.psn(), region_->remote().At(0));
  start.back().ack_request = true;
  const Bytes data(memory_.begin(), memory_.begin() + 4096);
  random().Fill(memory_.first(4096));

  peer.SendAll(start);

  EXPECT_THAT(peer.Take(), AcksEndingIn(AckOf(start.back().psn, 0)));
  EXPECT_THAT(memory_.first(4096), SameBytes(data));
}

TEST_F(LargestMessageTest, TheResponderStartsAReadAndExpectsThePsnBehindIt) {
  auto [alice, peer] = Connect({.mtu = Mtu::k256});
  Packets start = ReadResponses(memory_.first(4096 + 1), peer.psn(), Mtu::k256);
  start.pop_back();
  const auto message = RandomBytes(8);

  peer.SendAll(Requests({Opcode::kRead, memory_, peer.psn(), Mtu::k256, region_->remote().At(0)}));
  peer.SendAll(Requests(
      {Opcode::kWrite, message, peer.psn(kHalfOfThePsns), Mtu::k256, alice.remote_buffer()}));

  EXPECT_THAT(peer.Await(start.size()), SamePackets(start));
  EXPECT_THAT(alice.memory(), HoldsOnly(message));
}

}  // namespace
}  // namespace skerry::cosim
