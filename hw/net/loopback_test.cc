#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>

#include "hw/net/port_fixture.h"
#include "hw/net/reference.h"

namespace skerry::bench {
namespace {

// 100 Gb/s fills 50 of a beat's 64 bytes.
constexpr double kIdleAtLineRate = 14.0 / 64;

class LoopbackTest : public PortTest {
 protected:
  // The wire's frames may be dropped here, but none may be damaged and no looped one may be lost.
  void ExpectEveryLoopedFrame() {
    mac_.Flush();
    host_.set_speed(1);
    host_.packets().set_stall_probability(0);
    RunUntil([&] { return dut.busy_o == 0 && host_.packets().received().empty(); });
    Tick(100);

    const std::size_t wire_frames = owed_from_wire_.size();
    std::size_t from_wire = 0;
    for (const Delivery& delivery : host_.deliveries()) {
      if (!owed_from_loop_.empty() && Matches(delivery, owed_from_loop_.front())) {
        owed_from_loop_.pop_front();
        continue;
      }
      do {
        ASSERT_FALSE(owed_from_wire_.empty()) << "nobody sent " << delivery.packet;
      } while (!Matches(delivery, TakeOwedFromWire()));
      ++from_wire;
    }
    EXPECT_TRUE(owed_from_loop_.empty());
    EXPECT_EQ(watcher_.total("rx_overflow"), wire_frames - from_wire);
  }

 private:
  Owed TakeOwedFromWire() {
    Owed owed = std::move(owed_from_wire_.front());
    owed_from_wire_.pop_front();
    return owed;
  }
};

class StalledLoopbackTest : public LoopbackTest, public testing::WithParamInterface<Stalls> {
 protected:
  StalledLoopbackTest() { set_stalls(GetParam()); }
};

TEST_P(StalledLoopbackTest, LoopsEveryOpcodeFromEveryAddress) {
  for (const std::uint8_t opcode : reference::KnownOpcodes()) {
    for (std::size_t local = 0; local < kLocals.size(); ++local) {
      Transmit(Looped(opcode, Chance(0.3) ? 0 : Random(1, 200), local));
    }
  }
  const std::size_t frames = owed_from_loop_.size();
  ExpectAll();
  for (const char* counter : {"looped_frames", "tx_frames", "rx_frames", "rx_icrc_ok"}) {
    EXPECT_EQ(watcher_.total(counter), frames) << counter;
  }
  EXPECT_EQ(watcher_.total("stall_link_cycles"), 0);
}

TEST_P(StalledLoopbackTest, KeepsLoopedFramesAndThoseOfTheLinkApartInBothDirections) {
  EnableRawQp();
  const auto length = [&] { return Chance(0.03) ? 4096 : Random(14, 200); };
  for (int i = 0; i < 300; ++i) {
    if (Chance(0.7)) Transmit(Looped(RandomOpcode(), length(), RandomLocal()));
    if (Chance(0.2)) TransmitRaw(RawFrame(length()));
    if (Chance(0.3)) Transmit(Outgoing(RandomOpcode(), length(), RandomLocal()));
    if (Chance(0.2)) TransmitRaw(RawFrame(length(), kPortMac ^ 1UL << Random(0, 47)));
    Arrive(Incoming(RandomOpcode(), length(), RandomLocal()));
    if (Chance(0.2)) Arrive(RawFrame(length()), kDeliveredRaw);
    if (Chance(0.2)) Arrive(Incoming(RandomOpcode(), length(), RandomLocal()), kBadFcs);
  }
  ExpectAll();
}

INSTANTIATE_WITH_STALLS(StalledLoopbackTest);

TEST_F(LoopbackTest, MovesABeatInEveryCycleEvenWhileTheLinkIsStalled) {
  link_.set_stall_probability(1);
  for (int i = 0; i < 10; ++i) Transmit(Looped(roce_pkg::OpSendOnly, 4096));
  for (int i = 0; i < 100; ++i) Transmit(Looped(roce_pkg::OpAcknowledge, 0));
  ExpectAll();
  const auto& cycles = host_.packets().transfer_cycles();
  EXPECT_EQ(cycles.back() - cycles.front(), 9 * 65 + 100);
}

TEST_F(LoopbackTest, JudgesALoopedFrameLikeAnyOther) {
  reference::Frame frame = Looped(roce_pkg::OpSendOnly, 100);
  frame.destination_ip.low ^= 1;
  Transmit(frame);
  TransmitRaw(Flipped(reference::Build(Looped(roce_pkg::OpSendOnly, 100)), 100, 1));
  Tick(100);
  EXPECT_EQ(watcher_.verdicts(), (std::deque<std::string>{kOtherAddress, kIcrcBad}));
  EXPECT_TRUE(host_.deliveries().empty() && link_.received().empty());
}

TEST_F(LoopbackTest, LosesNothingOfAWireThatFillsEveryCycle) {
  for (int i = 0; i < 10; ++i) Transmit(Looped(roce_pkg::OpFetchAdd, 4096, 3));
  for (int i = 0; i < 300; ++i) Arrive(Incoming(roce_pkg::OpSendOnly, Random(0, 200)));
  ExpectAll();
}

TEST_F(LoopbackTest, MakesALoneFrameFromTheWireWaitForOnlyOneLoopedFrame) {
  for (int i = 0; i < 10; ++i) Transmit(Looped(roce_pkg::OpSendOnly, 4096));
  Tick(30);
  Arrive(Incoming(roce_pkg::OpAcknowledge, 0));
  RunUntil([&] { return host_.deliveries().size() >= 2; });
  EXPECT_TRUE(Matches(host_.deliveries()[1], owed_from_wire_.front()));
  ExpectAll();
}

TEST_F(LoopbackTest, HoldsFramesBackUntilThereIsRoomAndLeavesRoomForTheWire) {
  host_.set_paused(true);
  for (int i = 0; i < 40; ++i) Transmit(Looped(roce_pkg::OpSendOnly, 4096));
  Tick(3000);
  for (int i = 0; i < 6; ++i) Arrive(Incoming(roce_pkg::OpSendOnly, 4096));
  mac_.Flush();
  host_.set_paused(false);
  ExpectAll();

  host_.packets().set_stall_probability(1);
  for (int i = 0; i < 600; ++i) Transmit(Looped(roce_pkg::OpAcknowledge, 0));
  Tick(1000);
  for (int i = 0; i < 240; ++i) Arrive(Incoming(roce_pkg::OpAcknowledge, 0));
  mac_.Flush();
  host_.packets().set_stall_probability(0);
  ExpectAll();
}

// The lengths of the wire's payloads and of the looped ones.
class ContendedLoopbackTest
    : public LoopbackTest,
      public testing::WithParamInterface<std::pair<std::size_t, std::size_t>> {
 protected:
  // Both sources have more than they can send while the wire's beats last.
  void Offer(std::size_t wire_beats, std::size_t looped_beats) {
    mac_.set_stall_probability(kIdleAtLineRate);
    while (mac_.pending() < wire_beats) Arrive(Incoming(roce_pkg::OpSendOnly, GetParam().first));
    while (std::max(payload_.pending(), packets_.pending()) < looped_beats) {
      Transmit(Looped(roce_pkg::OpSendOnly, GetParam().second));
    }
  }

  // How many frames are looped while so many more beats arrive.
  std::size_t LoopedDuring(std::size_t beats) {
    const std::size_t before = watcher_.total("looped_frames");
    const std::size_t left = mac_.pending() - beats;
    RunUntil([&] { return mac_.pending() <= left; });
    return watcher_.total("looped_frames") - before;
  }
};

TEST_P(ContendedLoopbackTest, NeitherStarvesTheOtherAtLineRate) {
  Offer(2000, 2000);
  for (int i = 0; i < 4; ++i) {
    EXPECT_GE(LoopedDuring(500), 1);
    // The wire is never further behind than one looped frame and the pipeline.
    const std::size_t judged = watcher_.total("rx_frames") - watcher_.total("looped_frames");
    const std::size_t beats_a_frame = (arrived_.front().first.size() + 63) / 64;
    EXPECT_LE(mac_.transfer_cycles().size(), (judged + 1) * beats_a_frame + 80);
  }
  ExpectAll();
}

TEST_P(ContendedLoopbackTest, GetsThroughAReceiverThatTheWireOverflows) {
  if (GetParam().first == 0) {
    host_.packets().set_stall_probability(0.6);
  } else {
    host_.set_speed(0.4);
  }
  Offer(9000, 2000);
  LoopedDuring(3000);
  const std::size_t overflows = watcher_.total("rx_overflow");
  EXPECT_GE(LoopedDuring(3000), 1);
  EXPECT_GE(LoopedDuring(3000), 1);
  EXPECT_GT(watcher_.total("rx_overflow"), overflows);
  ExpectEveryLoopedFrame();
}

INSTANTIATE_TEST_SUITE_P(Lengths, ContendedLoopbackTest,
                         testing::Values(std::pair{0, 0}, std::pair{0, 4096}, std::pair{100, 4096},
                                         std::pair{4096, 4}, std::pair{4096, 4096}));

}  // namespace
}  // namespace skerry::bench
