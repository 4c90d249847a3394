#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "hw/net/receiver_fixture.h"
#include "hw/net/reference.h"

namespace skerry::bench {
namespace {

using reference::Build;
using reference::Frame;
using reference::IpOffset;
using reference::Seal;
using reference::Store;
using reference::UdpOffset;

// One opcode for each length of headers.
const std::vector<std::uint8_t> kHeaderShapes = {roce_pkg::OpSendOnly, roce_pkg::OpReadResponseOnly,
                                                 roce_pkg::OpWriteOnly,
                                                 roce_pkg::OpWriteOnlyImmediate};

// Over IPv4 and IPv6, each without a tag and with one that gives only a priority.
std::vector<Frame> Encapsulations(const Frame& frame) {
  std::vector<Frame> frames(4, frame);
  frames[1].vlan_tag = frames[3].vlan_tag = 0x7000;
  frames[2].ipv6 = frames[3].ipv6 = true;
  return frames;
}

std::string IfSound(const Frame& frame) { return frame.ipv6 ? kOtherAddress : kDelivered; }

Bytes Flipped(Bytes bytes, std::size_t offset, std::uint8_t bits) {
  bytes.at(offset) ^= bits;
  return bytes;
}

Bytes Sealed(Bytes bytes) {
  Seal(bytes);
  return bytes;
}

class StalledReceiverTest : public ReceiverTest, public testing::WithParamInterface<Stalls> {
 protected:
  StalledReceiverTest() { set_stalls(GetParam()); }
};

TEST_P(StalledReceiverTest, ChecksAndDeliversEveryOpcode) {
  for (int opcode = 0; opcode < 256; ++opcode) {
    for (const Frame& frame : Encapsulations(RandomFrame(opcode, Random(0, 80)))) {
      Send(frame, IfSound(frame));
    }
  }
  ExpectAll();
}

TEST_P(StalledReceiverTest, DeliversEveryShortPayloadWithoutItsPad) {
  for (std::size_t length = 0; length <= 131; ++length) {
    for (const std::uint8_t opcode : kHeaderShapes) {
      for (const Frame& frame : Encapsulations(RandomFrame(opcode, length))) {
        Send(frame, IfSound(frame));
      }
    }
  }
  ExpectAll();
}

TEST_P(StalledReceiverTest, DeliversPayloadsAroundEveryMtuUpTo4096) {
  for (std::size_t mtu = 256; mtu <= 4096; mtu *= 2) {
    for (const std::size_t length : {mtu - 1, mtu, mtu + 1}) {
      for (const std::uint8_t opcode : kHeaderShapes) {
        Send(RandomFrame(opcode, length), length <= 4096 ? kDelivered : kBadHeader);
      }
    }
  }
  ExpectAll();
}

TEST_P(StalledReceiverTest, FindsTheIcrcByTheIpLengthWhateverFollowsIt) {
  for (std::size_t length = 0; length <= 131; ++length) {
    for (Frame frame : Encapsulations(RandomFrame(roce_pkg::OpSendOnly, length))) {
      frame.padded = false;  // So that the ICRC ends at every byte of a beat.
      Bytes bytes = Build(frame);
      const std::size_t icrc_end = bytes.size();
      for (const std::uint8_t byte : RandomBytes(Random(0, 140))) bytes.push_back(byte);
      Send(bytes, IfSound(frame));
      Send(Flipped(bytes, icrc_end - 1, 0x80), kIcrcBad);
    }
  }
  ExpectAll();
}

// The missing bytes are still in the last beat, beyond tkeep, where they must not count.
TEST_P(StalledReceiverTest, DropsAFrameCutAtAnyByte) {
  for (const Frame& frame : Encapsulations(RandomFrame(roce_pkg::OpWriteOnly, 70))) {
    const Bytes bytes = Build(frame);
    for (std::size_t size = 1; size < bytes.size(); ++size) {
      std::vector<MacBeat> beats = ToBeats<MacBeat>(*this, bytes);
      beats.resize((size + 63) / 64);
      beats.back().last = true;
      beats.back().keep = ~0UL >> -size % 64;
      SendBeats(beats, bytes, size < UdpOffset(bytes) + 4 ? kNotRocev2 : kBadLength);
      if (Chance(0.3)) Send(bytes, IfSound(frame));
    }
  }
  ExpectAll();
}

TEST_P(StalledReceiverTest, KeepsSoundFramesAmongGarbageAndDamage) {
  for (int i = 0; i < 500; ++i) {
    const Frame frame = RandomFrame(kHeaderShapes[Random(0, 3)], Chance(0.3) ? 0 : Random(1, 300));
    const Bytes bytes = Build(frame);
    if (Chance(0.3)) Send(RandomBytes(Random(1, 200)), kNotRocev2);
    if (Chance(0.3)) Send(Chance(0.5) ? bytes : RandomBytes(Random(1, 200)), kBadFcs);
    if (Chance(0.3)) Send(Flipped(bytes, Random(47, bytes.size() - 1), 1), kIcrcBad);
    Send(bytes);
  }
  ExpectAll();
}

INSTANTIATE_WITH_STALLS(StalledReceiverTest);

TEST_F(ReceiverTest, AcceptsChangesOnlyWhereARouterMayMakeThem) {
  for (const Frame& frame : Encapsulations(RandomFrame(roce_pkg::OpWriteOnlyImmediate, 61))) {
    const Bytes bytes = Build(frame);
    const std::size_t ip = IpOffset(bytes);
    // A letter a byte: variant, covered, IP checksum, length, or what marks RoCEv2.
    // h is IPv6's first byte, half version and half traffic class, and f is IPv4's flags.
    std::string roles = frame.ipv6 ? "hvvvllrv" + std::string(32, 'c') : "rvllccfrvrsscccccccc";
    roles += "ccrrllvvccccv";
    roles.resize(bytes.size() - ip, 'c');

    for (std::size_t bit = 8 * ip; bit < 8 * bytes.size(); ++bit) {
      char role = roles[bit / 8 - ip];
      if (role == 'h') role = bit % 8 < 4 ? 'v' : 'r';
      if (role == 'f') role = bit % 8 < 6 ? 'r' : 'c';
      Bytes changed = Flipped(bytes, bit / 8, 1 << bit % 8);
      if (role == 'v') {
        // The router mends the IP checksum, and leaves the ICRC alone.
        if (!frame.ipv6) Store(changed, ip + 10, 2, reference::Load(Sealed(changed), ip + 10, 2));
        Send(changed, IfSound(frame));
      }
      if (role == 'c') Send(changed, kIcrcBad);
      if (role == 's') Send(changed, kBadHeader);
      if (role == 'l') Send(changed, kBadLength);
      if (role == 'r') Send(changed, kNotRocev2);
    }
  }
  ExpectAll();
}

TEST_F(ReceiverTest, TakesOtherEthertypesAndDoubleTagsForOtherTraffic) {
  for (const Frame& frame : Encapsulations(RandomFrame(roce_pkg::OpSendOnly, 40))) {
    Bytes bytes = Build(frame);
    for (int bit = 0; bit < 16; ++bit) {
      Send(Flipped(bytes, 12 + bit / 8, 1 << bit % 8), kNotRocev2);
      Send(Flipped(bytes, IpOffset(bytes) - 2 + bit / 8, 1 << bit % 8), kNotRocev2);
    }
    bytes.insert(bytes.begin() + 12, {0x81, 0, 0, 0});
    Send(bytes, frame.vlan_tag ? kNotRocev2 : IfSound(frame));
  }
  ExpectAll();
}

TEST_F(ReceiverTest, ChecksTheIcrcOfFramesForOtherAddressesAndDropsThem) {
  const Frame ours = RandomFrame(roce_pkg::OpSendOnly, 40);
  std::vector<Frame> others;
  for (int bit = 0; bit < 48; ++bit) others.emplace_back(ours).destination_mac ^= 1UL << bit;
  for (int bit = 0; bit < 32; ++bit) others.emplace_back(ours).destination_ip ^= 1U << bit;
  for (int bit = 0; bit < 12; ++bit) others.emplace_back(ours).vlan_tag = 1 << bit;
  for (const Frame& other : others) {
    Send(other, kOtherAddress);
    Send(Flipped(Build(other), 70, 1), kIcrcBad);
  }
  Send(ours);
  ExpectAll();
}

TEST_F(ReceiverTest, DropsAnIpv6FrameThatHoldsOurAddressWhereIpv4Would) {
  Frame frame = RandomFrame(roce_pkg::OpSendOnly, 40);
  frame.ipv6 = true;
  frame.source_ip = reference::kPortIp;
  Send(frame, kOtherAddress);
  ExpectAll();
}

TEST_F(ReceiverTest, DropsOtherTransportVersions) {
  const Bytes bytes = Build(RandomFrame(roce_pkg::OpSendOnly, 40));
  for (int version = 1; version < 16; ++version) {
    Send(Sealed(Flipped(bytes, UdpOffset(bytes) + 9, version)), kBadHeader);
  }
  ExpectAll();
}

TEST_F(ReceiverTest, DropsFramesTooShortForTheirHeadersAndPad) {
  for (std::size_t behind_bth = 0; behind_bth <= 24; ++behind_bth) {
    Frame frame = RandomFrame(roce_pkg::OpSendOnly, behind_bth);
    frame.padded = false;
    for (const std::uint8_t opcode : kHeaderShapes) {
      const std::size_t needed = Build({.opcode = opcode}).size() - Build({}).size();
      for (std::size_t pad = 0; pad < 4; ++pad) {
        Bytes bytes = Build(frame);
        Store(bytes, UdpOffset(bytes) + 8, 2, opcode << 8 | pad << 4);
        Send(Sealed(bytes), behind_bth >= needed + pad ? kDelivered : kBadHeader);
      }
    }
  }
  ExpectAll();
}

TEST_F(ReceiverTest, FindsNoIcrcInADatagramTooShortForABth) {
  for (const Frame& frame : Encapsulations(RandomFrame(roce_pkg::OpSendOnly, 0))) {
    for (std::size_t length = 0; length < 24; ++length) {
      Bytes bytes = Build(frame);
      Store(bytes, IpOffset(bytes) + (frame.ipv6 ? 4 : 2), 2, length + (frame.ipv6 ? 0 : 20));
      Store(bytes, UdpOffset(bytes) + 4, 2, length);
      Send(bytes, kBadLength);
    }
  }
  ExpectAll();
}

TEST_F(ReceiverTest, JudgesTheLongestDatagramsAndEndlessFrames) {
  for (Frame frame : Encapsulations(RandomFrame(roce_pkg::OpSendOnly, 65535 - 24))) {
    frame.padded = false;
    if (!frame.ipv6) frame.payload.resize(frame.payload.size() - 20);
    Send(frame, kBadHeader);
  }
  // The low bits of this length would pass for a short payload.
  Send(RandomFrame(roce_pkg::OpSendOnly, 8192 + 8), kBadHeader);
  // A beat counter that wrapped would find a second frame in this one.
  Bytes bytes = Build(RandomFrame(roce_pkg::OpSendOnly, 100));
  bytes.resize(2048UL * 64);
  for (const std::uint8_t byte : Build(RandomFrame(roce_pkg::OpSendOnly, 8))) bytes.push_back(byte);
  Send(bytes);
  ExpectAll();
}

TEST_F(ReceiverTest, AcceptsEveryIpIdWithHighAddresses) {
  Frame frame = RandomFrame(roce_pkg::OpAcknowledge, 0);
  frame.source_ip = 0xFFFF'FFFE;
  frame.destination_ip = 0xFFFE'FFFD;
  SetAddress(frame.destination_mac, frame.destination_ip);
  for (int batch = 0; batch < 256 && !HasFailure(); ++batch) {
    for (int i = 0; i < 256; ++i, ++frame.ip_id) Send(frame);
    ExpectAll();
  }
}

TEST_F(ReceiverTest, OffersAPacketFiveCyclesAfterItsLastBeat) {
  Send(RandomFrame(roce_pkg::OpWriteOnly, 8));
  ASSERT_NO_FATAL_FAILURE(ExpectAll());
  EXPECT_EQ(host_.packets().transfer_cycles().front() - mac_.transfer_cycles().back(), 5);
}

TEST_F(ReceiverTest, DropsWholeFramesWhenTheBufferIsFull) {
  const auto beats = [&](std::size_t count) {
    return RandomFrame(roce_pkg::OpSendOnly, 64 * count - 54);
  };
  // Three rounds take the ring's positions through their wrap.
  for (int round = 0; round < 3; ++round) {
    host_.set_paused(true);
    for (std::size_t i = 1; i < engine_pkg::RxBufferBeats / 32; ++i) Send(beats(32));
    Send(beats(33), kOverflow);
    Send(beats(31));
    Send(beats(2), kOverflow);
    Send(beats(1));
    Send(beats(1), kOverflow);
    Send(Flipped(Build(beats(1)), 60, 1), kIcrcBad);
    Send(RandomFrame(roce_pkg::OpAcknowledge, 0));
    ExpectVerdicts();

    host_.set_paused(false);
    ExpectAll();
    Send(beats(7));
    ExpectAll();
  }
}

TEST_F(ReceiverTest, DropsAFrameThatLostABeatEvenIfRoomComesBeforeItsEnd) {
  host_.set_paused(true);
  for (std::size_t i = 0; i < engine_pkg::RxBufferBeats / 4; ++i) {
    Send(RandomFrame(roce_pkg::OpWriteOnly, 200));
  }
  ExpectVerdicts();
  Send(RandomFrame(roce_pkg::OpWriteOnly, 4096), kOverflow);
  Tick(10);
  host_.set_paused(false);
  Send(RandomFrame(roce_pkg::OpWriteOnly, 200));
  ExpectAll();
}

TEST_F(ReceiverTest, DropsWholeFramesWhenThePacketQueueIsFull) {
  host_.packets().set_stall_probability(1);
  for (int i = 0; i < 513; ++i) Send(RandomFrame(roce_pkg::OpSendOnly, 4));
  Send(RandomFrame(roce_pkg::OpSendOnly, 100), kOverflow);
  Send(RandomFrame(roce_pkg::OpAcknowledge, 0), kOverflow);
  ExpectVerdicts();

  host_.packets().set_stall_probability(0);
  Send(RandomFrame(roce_pkg::OpSendOnly, 100));
  ExpectAll();
}

class CapturesTest : public ReceiverTest {
 protected:
  void Replay(const std::string& folder) {
    for (const Bytes& bytes : reference::ReadCaptures(folder)) {
      ASSERT_EQ(Sealed(bytes), bytes) << "the reference disagrees with the capture";
      const Frame frame = reference::Parse(bytes);
      SetAddress(frame.destination_mac, frame.destination_ip);
      const bool on_vlan = (frame.vlan_tag.value_or(0) & 0xFFF) != 0;
      Send(bytes, on_vlan ? kOtherAddress : IfSound(frame));
      Send(Flipped(bytes, Random(UdpOffset(bytes) + 13, bytes.size() - 5), 0x10), kIcrcBad);
      ASSERT_NO_FATAL_FAILURE(ExpectAll());
    }
  }
};

TEST_F(CapturesTest, PassesWhatSoftRoceSentAndRejectsAFlippedBit) {
  Replay("tests/captures/softroce");
}

TEST_F(CapturesTest, PassesWhatOtherNicsSentAndRejectsAFlippedBit) {
  const char* folder = std::getenv("SKERRY_CAPTURES");
  if (folder == nullptr) GTEST_SKIP() << "SKERRY_CAPTURES names no folder of .pcap files";
  Replay(folder);
}

}  // namespace
}  // namespace skerry::bench
