#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "hw/net/port_fixture.h"
#include "hw/net/reference.h"

namespace skerry::bench {
namespace {

using reference::Build;
using reference::Frame;
using reference::IpOffset;
using reference::Seal;
using reference::Store;
using reference::UdpOffset;

using ReceiverTest = PortTest;

class StalledReceiverTest : public PortTest, public testing::WithParamInterface<Stalls> {
 protected:
  StalledReceiverTest() { set_stalls(GetParam()); }
};

TEST_P(StalledReceiverTest, ChecksAndDeliversEveryOpcode) {
  for (int opcode = 0; opcode < 256; ++opcode) {
    for (const Frame& frame : Encapsulations(Incoming(opcode, Random(0, 80)))) {
      Arrive(frame);
    }
  }
  ExpectAll();
}

TEST_P(StalledReceiverTest, DeliversEveryShortPayloadWithoutItsPad) {
  for (std::size_t length = 0; length <= 131; ++length) {
    for (const std::uint8_t opcode : kHeaderShapes) {
      for (const Frame& frame : Encapsulations(Incoming(opcode, length))) {
        Arrive(frame);
      }
    }
  }
  ExpectAll();
}

TEST_P(StalledReceiverTest, DeliversPayloadsAroundEveryMtuUpTo4096) {
  for (std::size_t mtu = 256; mtu <= 4096; mtu *= 2) {
    for (const std::size_t length : {mtu - 1, mtu, mtu + 1}) {
      for (const std::uint8_t opcode : kHeaderShapes) {
        for (const Frame& frame : Encapsulations(Incoming(opcode, length))) {
          Arrive(frame, length <= 4096 ? kDelivered : kBadHeader);
        }
      }
    }
  }
  ExpectAll();
}

TEST_P(StalledReceiverTest, FindsTheIcrcByTheIpLengthWhateverFollowsIt) {
  for (std::size_t length = 0; length <= 131; ++length) {
    for (Frame frame : Encapsulations(Incoming(roce_pkg::OpSendOnly, length))) {
      frame.padded = false;  // So that the ICRC ends at every byte of a beat.
      Bytes bytes = Build(frame);
      const std::size_t icrc_end = bytes.size();
      for (const std::uint8_t byte : RandomBytes(Random(0, 140))) bytes.push_back(byte);
      Arrive(bytes);
      Arrive(Flipped(bytes, icrc_end - 1, 0x80), kIcrcBad);
    }
  }
  ExpectAll();
}

// The missing bytes are still in the last beat, beyond tkeep, where they must not count.
TEST_P(StalledReceiverTest, DropsAFrameCutAtAnyByte) {
  for (const Frame& frame : Encapsulations(Incoming(roce_pkg::OpWriteOnly, 70))) {
    const Bytes bytes = Build(frame);
    for (std::size_t size = 1; size < bytes.size(); ++size) {
      std::vector<MacBeat> beats = ToBeats<MacBeat>(*this, bytes);
      beats.resize((size + 63) / 64);
      beats.back().last = true;
      beats.back().keep = ~0UL >> -size % 64;
      ArriveAsBeats(beats, bytes, size < UdpOffset(bytes) + 4 ? kNotRocev2 : kBadLength);
      if (Chance(0.3)) Arrive(bytes);
    }
  }
  ExpectAll();
}

TEST_P(StalledReceiverTest, KeepsSoundFramesAmongGarbageAndDamage) {
  for (int i = 0; i < 500; ++i) {
    const Frame frame = Incoming(RandomOpcode(), Chance(0.3) ? 0 : Random(1, 300));
    const Bytes bytes = Build(frame);
    if (Chance(0.3)) Arrive(RandomBytes(Random(1, 200)), kNotRocev2);
    if (Chance(0.3)) Arrive(Chance(0.5) ? bytes : RandomBytes(Random(1, 200)), kBadFcs);
    if (Chance(0.3)) Arrive(Flipped(bytes, Random(47, bytes.size() - 1), 1), kIcrcBad);
    Arrive(bytes);
  }
  ExpectAll();
}

INSTANTIATE_WITH_STALLS(StalledReceiverTest);

TEST_F(ReceiverTest, AcceptsChangesOnlyWhereARouterMayMakeThem) {
  for (const Frame& frame : Encapsulations(Incoming(roce_pkg::OpWriteOnlyImmediate, 61))) {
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
        Arrive(changed);
      }
      if (role == 'c') Arrive(changed, kIcrcBad);
      if (role == 's') Arrive(changed, kBadHeader);
      if (role == 'l') Arrive(changed, kBadLength);
      if (role == 'r') Arrive(changed, kNotRocev2);
    }
  }
  ExpectAll();
}

TEST_F(ReceiverTest, TakesOtherEthertypesAndDoubleTagsForOtherTraffic) {
  for (const Frame& frame : Encapsulations(Incoming(roce_pkg::OpSendOnly, 40))) {
    Bytes bytes = Build(frame);
    for (int bit = 0; bit < 16; ++bit) {
      Arrive(Flipped(bytes, 12 + bit / 8, 1 << bit % 8), kNotRocev2);
      Arrive(Flipped(bytes, IpOffset(bytes) - 2 + bit / 8, 1 << bit % 8), kNotRocev2);
    }
    bytes.insert(bytes.begin() + 12, {0x81, 0, 0, 0});
    Arrive(bytes, frame.vlan_tag ? kNotRocev2 : kDelivered);
  }
  ExpectAll();
}

TEST_F(ReceiverTest, DropsOtherTransportVersions) {
  const Bytes bytes = Build(Incoming(roce_pkg::OpSendOnly, 40));
  for (int version = 1; version < 16; ++version) {
    Arrive(Sealed(Flipped(bytes, UdpOffset(bytes) + 9, version)), kBadHeader);
  }
  ExpectAll();
}

TEST_F(ReceiverTest, DropsFramesTooShortForTheirHeadersAndPad) {
  for (std::size_t behind_bth = 0; behind_bth <= 32; ++behind_bth) {
    Frame frame = Incoming(roce_pkg::OpSendOnly, behind_bth);
    frame.padded = false;
    for (const std::uint8_t opcode : kHeaderShapes) {
      const std::size_t needed = Build({.opcode = opcode}).size() - Build({}).size();
      for (std::size_t pad = 0; pad < 4; ++pad) {
        Bytes bytes = Build(frame);
        Store(bytes, UdpOffset(bytes) + 8, 2, opcode << 8 | pad << 4);
        Arrive(Sealed(bytes), behind_bth >= needed + pad ? kDelivered : kBadHeader);
      }
    }
  }
  ExpectAll();
}

TEST_F(ReceiverTest, FindsNoIcrcInADatagramTooShortForABth) {
  for (const Frame& frame : Encapsulations(Incoming(roce_pkg::OpSendOnly, 0))) {
    for (std::size_t length = 0; length < 24; ++length) {
      Bytes bytes = Build(frame);
      Store(bytes, IpOffset(bytes) + (frame.ipv6 ? 4 : 2), 2, length + (frame.ipv6 ? 0 : 20));
      Store(bytes, UdpOffset(bytes) + 4, 2, length);
      Arrive(bytes, kBadLength);
    }
  }
  ExpectAll();
}

TEST_F(ReceiverTest, JudgesTheLongestDatagramsAndEndlessFrames) {
  for (Frame frame : Encapsulations(Incoming(roce_pkg::OpSendOnly, 65535 - 24))) {
    frame.padded = false;
    if (!frame.ipv6) frame.payload.resize(frame.payload.size() - 20);
    Arrive(frame, kBadHeader);
  }
  // The low bits of this length would pass for a short payload.
  Arrive(Incoming(roce_pkg::OpSendOnly, 8192 + 8), kBadHeader);
  // A beat counter that wrapped would find a second frame in this one.
  Bytes bytes = Build(Incoming(roce_pkg::OpSendOnly, 100));
  bytes.resize(2048UL * 64);
  for (const std::uint8_t byte : Build(Incoming(roce_pkg::OpSendOnly, 8))) bytes.push_back(byte);
  Arrive(bytes);
  ExpectAll();
}

TEST_F(ReceiverTest, AcceptsEveryIpIdWithHighAddresses) {
  Frame frame = Incoming(roce_pkg::OpAcknowledge, 0);
  frame.source_ip = reference::Ipv4(0xFFFF'FFFE);
  frame.destination_ip = reference::Ipv4(0xFFFE'FFFD);
  SetOnlyAddress(frame.destination_mac, frame.destination_ip, frame);
  for (int batch = 0; batch < 256 && !HasFailure(); ++batch) {
    for (int i = 0; i < 256; ++i, ++frame.ip_id) Arrive(frame);
    ExpectAll();
  }
}

TEST_F(ReceiverTest, OffersAPacketFourCyclesAfterItsLastBeat) {
  Arrive(Incoming(roce_pkg::OpWriteOnly, 8));
  ASSERT_NO_FATAL_FAILURE(ExpectAll());
  EXPECT_EQ(host_.packets().transfer_cycles().front() - mac_.transfer_cycles().back(), 4);
}

TEST_F(ReceiverTest, DropsWholeFramesWhenTheBufferIsFull) {
  const auto beats = [&](std::size_t count) {
    return Incoming(roce_pkg::OpSendOnly, 64 * count - 54);
  };
  // Three rounds take the ring's positions through their wrap.
  for (int round = 0; round < 3; ++round) {
    host_.set_paused(true);
    for (std::size_t i = 1; i < engine_pkg::RxBufferBeats / 32; ++i) Arrive(beats(32));
    Arrive(beats(33), kOverflow);
    Arrive(beats(31));
    Arrive(beats(2), kOverflow);
    Arrive(beats(1));
    Arrive(beats(1), kOverflow);
    Arrive(Flipped(Build(beats(1)), 60, 1), kIcrcBad);
    for (const Frame& frame : Encapsulations(Incoming(roce_pkg::OpAcknowledge, 0))) Arrive(frame);
    ExpectVerdicts();

    host_.set_paused(false);
    ExpectAll();
    Arrive(beats(7));
    ExpectAll();
  }
}

TEST_F(ReceiverTest, DropsAFrameThatLostABeatEvenIfRoomComesBeforeItsEnd) {
  host_.set_paused(true);
  for (std::size_t i = 0; i < engine_pkg::RxBufferBeats / 4; ++i) {
    Arrive(Incoming(roce_pkg::OpWriteOnly, 200));
  }
  ExpectVerdicts();
  Arrive(Incoming(roce_pkg::OpWriteOnly, 4096), kOverflow);
  Tick(10);
  host_.set_paused(false);
  Arrive(Incoming(roce_pkg::OpWriteOnly, 200));
  ExpectAll();
}

TEST_F(ReceiverTest, DropsWholeFramesWhenThePacketQueueIsFull) {
  host_.packets().set_stall_probability(1);
  for (int i = 0; i < 513; ++i) Arrive(Incoming(roce_pkg::OpSendOnly, 4));
  Arrive(Incoming(roce_pkg::OpSendOnly, 100), kOverflow);
  Arrive(Incoming(roce_pkg::OpAcknowledge, 0), kOverflow);
  ExpectVerdicts();

  host_.packets().set_stall_probability(0);
  Arrive(Incoming(roce_pkg::OpSendOnly, 100));
  ExpectAll();
}

class CapturesTest : public ReceiverTest {
 protected:
  void Replay(const std::string& folder) {
    for (const Bytes& bytes : reference::ReadCaptures(folder)) {
      ASSERT_EQ(Sealed(bytes), bytes) << "the reference disagrees with the capture";
      const Frame frame = reference::Parse(bytes);
      SetOnlyAddress(frame.destination_mac, frame.destination_ip, frame);
      Arrive(bytes);
      Arrive(Flipped(bytes, Random(UdpOffset(bytes) + 13, bytes.size() - 5), 0x10), kIcrcBad);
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
