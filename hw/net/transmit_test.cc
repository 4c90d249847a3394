#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "hw/net/port_fixture.h"
#include "hw/net/reference.h"

namespace skerry::bench {
namespace {

using reference::Frame;
using TransmitterTest = PortTest;

class StalledTransmitterTest : public PortTest, public testing::WithParamInterface<Stalls> {
 protected:
  StalledTransmitterTest() { set_stalls(GetParam()); }
};

TEST_P(StalledTransmitterTest, GivesEachOpcodeItsHeadersFromEveryAddress) {
  for (const std::uint8_t opcode : reference::KnownOpcodes()) {
    for (std::size_t local = 0; local < kLocals.size(); ++local) {
      Transmit(Outgoing(opcode, 0, local));
      Transmit(Outgoing(opcode, Random(1, 200), local));
    }
  }
  ExpectAll();
}

TEST_P(StalledTransmitterTest, PadsEveryShortPayloadWithZerosUnderTheIcrc) {
  for (std::size_t length = 0; length <= 131; ++length) {
    for (const std::uint8_t opcode : kHeaderShapes) {
      for (std::size_t local = 0; local < kEncapsulations; ++local) {
        Transmit(Outgoing(opcode, length, local));
      }
    }
  }
  ExpectAll();
}

TEST_P(StalledTransmitterTest, SendsPayloadsAroundEveryMtu) {
  for (std::size_t mtu = 256; mtu <= 4096; mtu *= 2) {
    for (const std::size_t length : {mtu - 64, mtu - 63, mtu - 1, mtu, std::min(mtu + 1, 4096UL)}) {
      for (const std::uint8_t opcode : kHeaderShapes) {
        for (std::size_t local = 0; local < kEncapsulations; ++local) {
          Transmit(Outgoing(opcode, length, local));
        }
      }
    }
  }
  ExpectAll();
}

TEST_P(StalledTransmitterTest, TakesTheDiscardedPayloadAndSendsNothingOfIt) {
  for (int i = 0; i < 300; ++i) {
    const Frame frame = Outgoing(RandomOpcode(), Chance(0.2) ? 0 : Random(1, 200), RandomLocal());
    if (Chance(0.5)) {
      Transmit(frame);
      continue;
    }
    engine_pkg::tx_packet_t packet = PacketFor(frame);
    packet.discard = true;
    if (Chance(0.3)) packet.service = abi_pkg::ServiceRaw;
    packets_.Send(packet);
    TransmitPayload(frame.payload);
  }
  ExpectAll();
}

TEST_P(StalledTransmitterTest, SendsRawFramesOfAnyLengthUntouched) {
  for (std::size_t size = 14; size <= 4096; size = size == 200 ? 4030 : size + 1) {
    TransmitRaw(RandomBytes(size));
    if (Chance(0.5)) Transmit(Outgoing(RandomOpcode(), Random(0, 70), RandomLocal()));
  }
  ExpectAll();
  EXPECT_EQ(watcher_.total("tx_raw_frames"), 187 + 67);
}

INSTANTIATE_WITH_STALLS(StalledTransmitterTest);

TEST_F(TransmitterTest, HoldsBackEvenItsHeadersUntilThePayloadIsThere) {
  const Frame frame = Outgoing(roce_pkg::OpWriteOnly, 100);
  TransmitHeader(frame);
  Tick(50);
  EXPECT_TRUE(link_.received().empty());
  EXPECT_EQ(dut.busy_o, 1);

  TransmitPayload(frame.payload);
  ExpectAll();
}

TEST_F(TransmitterTest, StartsAFrameSixCyclesAfterItsPacket) {
  Transmit(Outgoing(roce_pkg::OpWriteOnly, 8));
  ExpectAll();
  EXPECT_EQ(link_.transfer_cycles().front() - packets_.transfer_cycles().front(), 6);
}

TEST_F(TransmitterTest, LeavesNoCycleEmptyBetweenFrames) {
  for (int i = 0; i < 20; ++i) Transmit(Outgoing(roce_pkg::OpWriteOnly, 64));
  for (int i = 0; i < 20; ++i) Transmit(Outgoing(roce_pkg::OpAcknowledge, 0));
  for (int i = 0; i < 200; ++i) Transmit(Outgoing(RandomOpcode(), Random(0, 200), RandomLocal()));
  for (std::size_t size = 60; size < 70; ++size) TransmitRaw(RandomBytes(size));
  ExpectAll();

  const std::vector<std::uint64_t>& cycles = link_.transfer_cycles();
  EXPECT_EQ(cycles.back() - cycles.front() + 1, cycles.size());
}

TEST_F(TransmitterTest, HoldsFewPacketsWhileTheLinkIsStalled) {
  link_.set_stall_probability(1);
  for (int i = 0; i < 20; ++i) Transmit(Outgoing(roce_pkg::OpAcknowledge, 0));
  Tick(50);
  EXPECT_EQ(packets_.transfer_cycles().size(), 8);

  link_.set_stall_probability(0);
  ExpectAll();
}

// Only a few ids need the second carry, and only with high addresses.
TEST_F(TransmitterTest, ChecksumsEveryIpId) {
  Frame frame = Outgoing(roce_pkg::OpAcknowledge, 0);
  frame.source_ip = reference::Ipv4(0xFFFF'FFFE);
  frame.destination_ip = reference::Ipv4(0xFFFE'FFFD);
  SetOnlyAddress(frame.source_mac, frame.source_ip, frame);
  for (int batch = 0; batch <= 256 && !HasFailure(); ++batch) {
    for (int i = 0; i < 256; ++i) TransmitHeader(frame);
    ExpectAll();
  }
}

class RebuildTest : public PortTest {
 protected:
  // Returns how many frames it compared.
  int Rebuild(const std::string& folder) {
    int compared = 0;
    for (Bytes captured : reference::ReadCaptures(folder)) {
      reference::Store(captured, 6, 6, kPortMac);  // A frame to its own sender would be looped.
      const Frame frame = reference::Parse(captured);
      if (std::ranges::count(reference::KnownOpcodes(), frame.opcode) == 0) continue;
      // A sender may choose its IP id, its UDP checksum and the migration bit.
      const std::size_t udp = reference::UdpOffset(captured);
      if (!frame.ipv6) reference::Store(captured, reference::IpOffset(captured) + 4, 2, next_id_);
      reference::Store(captured, udp + 6, 2, 0);
      captured.at(udp + 9) |= 0x40;
      reference::Seal(captured);
      captured.resize(udp + reference::Load(captured, udp + 4, 2));  // Without Ethernet's padding.

      SetOnlyAddress(frame.source_mac, frame.source_ip, frame);
      Transmit(frame);
      EXPECT_EQ(ReceiveFrame(), captured);
      if (HasFailure()) break;
      ++compared;
    }
    return compared;
  }
};

TEST_F(RebuildTest, BuildsTheFramesThatSoftRoceBuilt) {
  EXPECT_EQ(Rebuild("tests/captures/softroce"), 422);
}

TEST_F(RebuildTest, BuildsTheFramesThatOtherNicsBuilt) {
  const char* folder = std::getenv("SKERRY_CAPTURES");
  if (folder == nullptr) GTEST_SKIP() << "SKERRY_CAPTURES names no folder of .pcap files";
  EXPECT_GT(Rebuild(folder), 0);
}

}  // namespace
}  // namespace skerry::bench
