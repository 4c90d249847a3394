// Notifications, probes and pause frames at the port.

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <limits>

#include "hw/net/port_fixture.h"
#include "hw/net/reference.h"

namespace skerry::bench {
namespace {

using reference::BuildPause;
using reference::Frame;
using reference::PauseQuanta;

constexpr std::uint64_t kNever = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t kCycleNs = 4;
constexpr std::uint64_t kScanNs = 32 * kCycleNs;
constexpr std::uint64_t kPeerMac = 0x02'00'00'00'00'07;
constexpr std::uint16_t kLongest = 0xFFFF;

class Clock : public Agent {
 public:
  Clock(BenchBase& bench, Vnet_port& dut) : Agent(bench), dut_(dut) {
    dut_.time_ns_i = bench.Random(0, 1ULL << 62);
  }

  void Drive() override { dut_.time_ns_i += kCycleNs; }

 private:
  Vnet_port& dut_;
};

class CongestionTest : public PortTest {
 protected:
  CongestionTest() { Configure({.pause_obeyed = 0xFF, .byte_time = 1311}); }  // 100 Gb/s.

  void Configure(const abi_pkg::port_config_t& config) {
    config_ = config;
    Set(dut.port_config_i, config);
  }

  std::uint64_t Duration(std::uint64_t quanta) const {
    return quanta * 64 * config_.byte_time >> abi_pkg::ByteTimeBits;
  }

  // Returns the time at which the frame came.
  std::uint64_t Pause(const PauseQuanta& quanta) {
    Arrive(BuildPause(kPeerMac, quanta), kPause);
    mac_.Flush();
    const std::uint64_t time = dut.time_ns_i;
    ExpectVerdicts();
    return time;
  }

  // Skips idle time as a simulator does. Returns when paused_o changed, or kNever.
  std::uint64_t AwaitChange() {
    const std::uint8_t before = dut.paused_o;
    for (int quiet = 0; dut.paused_o == before; Tick()) {
      quiet = dut.busy_o != 0 ? 0 : quiet + 1;
      if (quiet < 8) continue;
      if (dut.wake_at_o == kNever) return kNever;
      dut.time_ns_i = dut.wake_at_o - kCycleNs;
      quiet = 0;
    }
    return dut.time_ns_i;
  }

  void ExpectEnd(std::uint64_t due, std::uint8_t left_paused) {
    const std::uint64_t time = AwaitChange();
    EXPECT_GE(time, due);
    EXPECT_LE(time, due + kScanNs);
    EXPECT_EQ(dut.paused_o, left_paused);
  }

  Clock clock_{*this, dut};
  abi_pkg::port_config_t config_;
};

TEST_F(CongestionTest, BuildsANotificationWithBecnAndSixteenZeros) {
  for (std::size_t local = 0; local < kEncapsulations; ++local) {
    Frame frame = Outgoing(reference::kCnp, 0, local);
    packets_.Send(PacketFor(frame));
    frame.swap_or_add = frame.compare = 0;
    frame.ip_id = next_id_++;
    EXPECT_EQ(ReceiveFrame(), reference::Build(frame));
  }
}

TEST_F(CongestionTest, StampsProbesAndRepliesAfterTheFrameAheadHasGone) {
  for (const std::uint8_t opcode : {reference::kProbe, reference::kProbeReply}) {
    for (std::size_t local = 0; local < kEncapsulations; ++local) {
      Frame frame = Outgoing(opcode, 0, local);
      Transmit(Outgoing(roce_pkg::OpWriteOnly, 4096));
      packets_.Send(PacketFor(frame));
      ReceiveFrame();
      const Bytes bytes = ReceiveFrame();

      const Frame sent = reference::Parse(bytes);
      const std::uint32_t stamp = opcode == reference::kProbe ? sent.address >> 32 : sent.rkey;
      EXPECT_LE(static_cast<std::uint32_t>(dut.time_ns_i - stamp), 7 * kCycleNs);
      if (opcode == reference::kProbe) {
        frame.address = std::uint64_t{stamp} << 32 | static_cast<std::uint32_t>(frame.address);
      } else {
        frame.rkey = stamp;
      }
      frame.ip_id = next_id_++;
      EXPECT_EQ(bytes, reference::Build(frame));
    }
  }
}

TEST_F(CongestionTest, StampsAProbeAsItArrivesThoughItThenWaits) {
  const Frame frame = Incoming(reference::kProbe, 0);
  host_.packets().set_stall_probability(1);
  Arrive(frame);
  mac_.Flush();
  const std::uint64_t arrived = dut.time_ns_i;
  Tick(100);
  host_.packets().set_stall_probability(0);
  RunUntil([&] { return !host_.deliveries().empty(); });

  const std::uint64_t stamps = host_.deliveries().front().packet.address;
  EXPECT_EQ(stamps >> 32, frame.address >> 32);
  EXPECT_LE(static_cast<std::uint32_t>(stamps - arrived), 3 * kCycleNs);
}

TEST_F(CongestionTest, PausesEachPriorityForItsOwnQuantaAtAnyRate) {
  for (const std::uint32_t byte_time : {1311U, 13'107U, 0xF'FFFFU}) {
    Configure({.pause_obeyed = 0xFF, .byte_time = byte_time});
    const PauseQuanta quanta = {900, kLongest, 100, 20'000, 300, 7000, 500, 40'000};
    const std::uint64_t start = Pause(quanta);
    std::uint8_t paused = 0xFF;
    ASSERT_EQ(dut.paused_o, paused);

    for (const int priority : {2, 4, 6, 0, 5, 3, 7, 1}) {
      paused &= ~(1 << priority);
      ExpectEnd(start + Duration(quanta.at(priority).value_or(0)), paused);
    }
    EXPECT_EQ(AwaitChange(), kNever);
  }
}

TEST_F(CongestionTest, ALaterFrameReplacesOnlyThePausesThatItNames) {
  const std::uint64_t first = Pause({2000, 2000, 2000, 2000});
  Tick(Random(0, 20));
  const std::uint64_t second = Pause({0, 500, 5000});

  EXPECT_EQ(dut.paused_o, 0b1110);
  ExpectEnd(second + Duration(500), 0b1100);
  ExpectEnd(first + Duration(2000), 0b0100);
  ExpectEnd(second + Duration(5000), 0);
}

TEST_F(CongestionTest, ARefreshAtAnyMomentAroundTheEndHoldsItsFullTime) {
  for (int delay = 0; delay < 60; ++delay) {
    Pause({20});
    Tick(delay);
    ExpectEnd(Pause({1000}) + Duration(1000), 0);
  }
}

TEST_F(CongestionTest, ObeysOnlyThePrioritiesThatItIsToldTo) {
  Configure({.pause_obeyed = 0b0110, .byte_time = 1311});
  Arrive(BuildPause(kPeerMac, {kLongest, kLongest, kLongest}), kPause);
  for (int cycle = 0; cycle < 100; ++cycle, Tick()) ASSERT_EQ(dut.paused_o & ~0b0110, 0);
  EXPECT_EQ(dut.paused_o, 0b0110);

  Configure({.pause_obeyed = 0b0011, .byte_time = 1311});
  Tick();
  EXPECT_EQ(dut.paused_o, 0b0010);
}

TEST_F(CongestionTest, TakesOnlyWholeAndIntactPauseFramesAndKeepsThemFromTheRawQp) {
  EnableRawQp();
  const Bytes pause = BuildPause(kPeerMac, {kLongest});
  Arrive(pause, kBadFcs);
  Arrive(Bytes(pause.begin(), pause.begin() + 33), kDeliveredRaw);
  // The address, the ethertype, and the opcode, which becomes that of a pause of the whole link.
  for (const std::size_t offset : {5, 13, 14}) Arrive(Flipped(pause, offset, 1), kDeliveredRaw);
  ExpectAll();
  EXPECT_EQ(dut.paused_o, 0);

  Arrive(pause, kPause);
  ExpectAll();
  EXPECT_EQ(dut.paused_o, 1);
}

class PauseSenderTest : public CongestionTest {
 protected:
  PauseSenderTest() { Configure({.pause_sent = 0b1001, .byte_time = 100}); }

  static Bytes PauseOf(std::uint16_t quanta) {
    return BuildPause(kPortMac, {quanta, {}, {}, quanta});
  }

  // Each frame takes 16 beats of the ring.
  void Fill(int frames) {
    host_.set_paused(true);
    for (int i = 0; i < frames; ++i) Arrive(Incoming(roce_pkg::OpSendOnly, 1024 - 54));
  }
};

TEST_F(PauseSenderTest, StopsThePeerAtAQuarterOfTheRingAndLetsItGoAtAnEighth) {
  Fill(15);
  ExpectVerdicts();
  Tick(20);
  EXPECT_TRUE(link_.received().empty());

  Fill(1);
  EXPECT_EQ(ReceiveFrame(), PauseOf(kLongest));
  host_.set_paused(false);
  EXPECT_EQ(ReceiveFrame(), PauseOf(0));
  EXPECT_EQ(host_.deliveries().size(), 9);
  ExpectAll();
  EXPECT_EQ(watcher_.total("tx_pause_frames"), 2);
  EXPECT_EQ(watcher_.total("tx_frames"), 2);
}

TEST_F(PauseSenderTest, StopsThePeerAtAQuarterOfThePacketQueue) {
  host_.packets().set_stall_probability(1);
  for (int i = 0; i < 127; ++i) Arrive(Incoming(roce_pkg::OpReadRequest, 0));
  ExpectVerdicts();
  Tick(20);
  EXPECT_TRUE(link_.received().empty());

  Arrive(Incoming(roce_pkg::OpReadRequest, 0));
  EXPECT_EQ(ReceiveFrame(), PauseOf(kLongest));
  host_.packets().set_stall_probability(0);
  EXPECT_EQ(ReceiveFrame(), PauseOf(0));
  ExpectAll();
}

TEST_F(PauseSenderTest, RefreshesAtHalfOfThePauseAndEndsItWhenTurnedOff) {
  Fill(16);
  ReceiveFrame();
  for (int round = 0; round < 3; ++round) {
    const std::uint64_t before = dut.time_ns_i;
    EXPECT_EQ(dut.busy_o, 1);
    EXPECT_EQ(ReceiveFrame(), PauseOf(kLongest));
    EXPECT_GE(dut.time_ns_i - before, Duration(kLongest) * 49 / 100);
    EXPECT_LE(dut.time_ns_i - before, Duration(kLongest) * 51 / 100);
  }

  Configure({.byte_time = 100});
  EXPECT_EQ(ReceiveFrame(), PauseOf(0));
  host_.set_paused(false);
  ExpectAll();
}

TEST_F(PauseSenderTest, PassesALoopedFrameThatWaitsForRoom) {
  host_.set_paused(true);
  for (int i = 0; i < 20; ++i) Transmit(Looped(roce_pkg::OpSendOnly, 4096));

  for (int i = 0; i < 2; ++i) EXPECT_EQ(ReceiveFrame(), PauseOf(kLongest));
  EXPECT_GT(payload_.pending(), 0);
}

TEST_F(PauseSenderTest, GoesBetweenFramesAndIsCountedWhateverElseMoves) {
  link_.set_stall_probability(0.3);
  Fill(20);
  ExpectVerdicts();
  for (int i = 0; i < 600; ++i) {
    Transmit(Chance(0.5) ? Looped(roce_pkg::OpAcknowledge, 0)
                         : Outgoing(RandomOpcode(), Random(0, 200), RandomLocal()));
  }
  const std::size_t others = owed_to_link_.size() + owed_from_loop_.size();
  // Each change of the setting costs a frame.
  for (int i = 0; i < 200; ++i) {
    Configure({.pause_sent = static_cast<std::uint8_t>(i % 2 * 0b1001), .byte_time = 100});
    Tick(Random(1, 15));
  }
  host_.set_paused(false);
  packets_.Flush();
  Tick(2000);

  std::size_t pauses = 0;
  while (!link_.received().empty()) {
    const Bytes frame = ReceiveFrame();
    if (frame == PauseOf(pauses % 2 == 0 ? kLongest : 0)) {
      ++pauses;
    } else {
      ASSERT_FALSE(owed_to_link_.empty());
      ASSERT_EQ(frame, owed_to_link_.front());
      owed_to_link_.pop_front();
    }
  }
  EXPECT_TRUE(owed_to_link_.empty());
  EXPECT_GT(pauses, 100);
  EXPECT_EQ(watcher_.total("tx_pause_frames"), pauses);
  EXPECT_EQ(watcher_.total("tx_frames"), pauses + others);
}

}  // namespace
}  // namespace skerry::bench
