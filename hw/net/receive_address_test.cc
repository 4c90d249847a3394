// Which frames the port takes as its own: by local address, and for the raw QP.

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "hw/net/port_fixture.h"
#include "hw/net/reference.h"

namespace skerry::bench {
namespace {

using reference::Build;
using reference::Frame;
using AddressTest = PortTest;

TEST_F(AddressTest, NamesTheAddressThatAFrameCameToAndDropsThoseOfARemovedOne) {
  for (std::size_t removed = 0; removed < kLocals.size(); ++removed) {
    SetLocal(removed, kLocals[removed], /*valid=*/false);
    for (std::size_t local = 0; local < kLocals.size(); ++local) {
      Arrive(Incoming(RandomOpcode(), 40, local), local == removed ? kOtherAddress : kDelivered);
    }
    ExpectAll();
    SetLocal(removed, kLocals[removed]);
  }
}

TEST_F(AddressTest, NamesTheFirstOfTwoEqualAddresses) {
  SetLocal(6, kLocals[3]);
  Arrive(Incoming(roce_pkg::OpSendOnly, 40, 3));
  ExpectAll();
}

TEST_F(AddressTest, TakesATagThatGivesOnlyAPriorityForNoTag) {
  for (std::size_t local = 0; local < kEncapsulations; ++local) {
    Frame frame = Incoming(kDatagram, 40, local);
    frame.vlan_tag = 0x7000;
    Arrive(frame, kLocals[local].vlan == 0 ? kDelivered : kOtherAddress);
  }
  ExpectAll();
}

TEST_F(AddressTest, ChecksTheIcrcOfFramesForOtherAddressesAndDropsThem) {
  EnableRawQp();
  for (const Frame& ours : Encapsulations(Incoming(roce_pkg::OpSendOnly, 40))) {
    std::vector<Frame> others;
    for (int bit = 0; bit < 48; ++bit) others.emplace_back(ours).destination_mac ^= 1UL << bit;
    for (int bit = 0; bit < (ours.ipv6 ? 64 : 32); ++bit) {
      others.emplace_back(ours).destination_ip.low ^= 1UL << bit;
      if (ours.ipv6) others.emplace_back(ours).destination_ip.high ^= 1UL << bit;
    }
    for (int bit = 0; bit < 12; ++bit) {
      others.emplace_back(ours).vlan_tag = ours.vlan_tag.value_or(0) ^ 1 << bit;
    }
    for (const Frame& other : others) {
      Arrive(other, kOtherAddress);
      Arrive(Flipped(Build(other), 80, 1), kIcrcBad);
    }
    Arrive(ours);
  }
  ExpectAll();
}

TEST_F(AddressTest, DoesNotConfuseTheIpVersions) {
  // IPv6 to the mapped form of an IPv4 address, which it also holds where IPv4 would.
  Frame frame = Incoming(roce_pkg::OpSendOnly, 40, 0);
  frame.ipv6 = true;
  frame.source_ip.low = kLocals[0].ip.low << 32;
  Arrive(frame, kOtherAddress);
  // IPv4 to the end of an IPv6 address.
  frame = Incoming(roce_pkg::OpSendOnly, 40, 0);
  frame.destination_ip = reference::Ipv4(kLocals[1].ip.low & 0xFFFF'FFFF);
  Arrive(frame, kOtherAddress);
  ExpectAll();
}

class RawTest : public PortTest, public testing::WithParamInterface<Stalls> {
 protected:
  RawTest() { set_stalls(GetParam()); }
};

TEST_P(RawTest, DeliversWholeFramesOf14To4096Bytes) {
  EnableRawQp();
  for (std::size_t size = 1; size <= 4100; size = size == 200 ? 4090 : size + 1) {
    Arrive(RawFrame(size), size >= 14 && size <= 4096 ? kDeliveredRaw : kNotRocev2);
    if (Chance(0.5)) Arrive(Incoming(RandomOpcode(), Random(0, 70), RandomLocal()));
  }
  // The low bits of these sizes would pass.
  Arrive(RawFrame(8192 + 100), kNotRocev2);
  Arrive(RawFrame(2048 * 64 + 100), kNotRocev2);
  Arrive(RawFrame(100), kDeliveredRaw);
  ExpectAll();
}

TEST_P(RawTest, TakesOnlyIntactFramesForThePortOrAGroupAndOnlyOnceEnabled) {
  Arrive(RawFrame(60), kNotRocev2);
  ExpectAll();

  EnableRawQp();
  constexpr int kGroupBit = 40;
  for (int bit = 0; bit < 48; ++bit) {
    Arrive(RawFrame(60, kPortMac ^ 1UL << bit), bit == kGroupBit ? kDeliveredRaw : kNotRocev2);
  }
  Arrive(RawFrame(60, 0xFFFF'FFFF'FFFF), kDeliveredRaw);
  Arrive(RawFrame(86, 0x3333'FF00'0001), kDeliveredRaw);
  Arrive(RawFrame(100), kBadFcs);
  ExpectAll();
}

TEST_P(RawTest, LeavesOtherUdpAsItCameAndTakesNoDamagedRocev2) {
  EnableRawQp();
  for (const Frame& frame : Encapsulations(Incoming(kDatagram, 100))) {
    const Bytes bytes = Build(frame);
    const std::size_t udp = reference::UdpOffset(bytes);
    Arrive(Flipped(bytes, udp + 3, 1), kDeliveredRaw);
    Arrive(Flipped(bytes, udp + 5, 4), kBadLength);
    Arrive(Flipped(bytes, 120, 1), kIcrcBad);
  }
  ExpectAll();
}

TEST_P(RawTest, CountsAFrameThatFindsNoRoomAsAnOverflow) {
  EnableRawQp();
  host_.set_paused(true);
  for (int i = 0; i < 16; ++i) Arrive(RawFrame(4096), kDeliveredRaw);
  Arrive(RawFrame(14), kRawOverflow);
  ExpectVerdicts();
  host_.set_paused(false);
  ExpectAll();
}

INSTANTIATE_WITH_STALLS(RawTest);

}  // namespace
}  // namespace skerry::bench
