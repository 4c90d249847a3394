#include <algorithm>

#include "hw/host/host_fixture.h"

namespace skerry::bench {
namespace {

using engine_pkg::RxBufferBeats;
using engine_pkg::scatter_t;

constexpr std::uint32_t kBufferBytes = 64 * RxBufferBeats;

// Holds random bytes, and checks that nothing is read after its release.
class ReceiveBuffer : public Agent {
 public:
  ReceiveBuffer(BenchBase& bench, Vhost_interface& dut)
      : Agent(bench), bytes(bench.RandomBytes(kBufferBytes)), dut_(dut) {}

  void Drive() override { bench().Set(dut_.rx_read_data_i, beat_); }
  void Sample() override {
    if (dut_.rx_read_o == 0) return;
    const unsigned ahead = dut_.rx_read_beat_o - dut_.rx_released_o;
    EXPECT_LT(ahead % (2 * RxBufferBeats), RxBufferBeats) << "read after release";
    std::copy_n(&bytes[dut_.rx_read_beat_o * 64U % kBufferBytes], 64, beat_.begin());
  }

  const Bytes bytes;

 private:
  Vhost_interface& dut_;
  Wide<512> beat_{};
};

class ScatterTest : public HostFixture {
 protected:
  struct Group {
    std::size_t bytes_so_far = 0;
    bool fails = false;
  };

  // Takes the source from behind the last one, so that the ring wraps as it does in use.
  void Scatter(scatter_t command) {
    position_ += Random(0, 63);
    command.source = position_ % (2 * kBufferBytes);
    for (std::size_t i = 0; i < command.length; ++i) {
      const std::uint8_t byte =
          command.is_literal ? command.literal[i] : buffer_.bytes[position_++ % kBufferBytes];
      expected_.emplace_back(command.address + i, byte);
      fails_ = fails_ || memory_.failing_lines.contains((command.address + i) / 64);
    }
    if (command.releases) {
      position_ = (position_ + 63) / 64 * 64;
      released_ = command.release_to = position_ / 64 % (2 * RxBufferBeats);
    }
    if (command.last) groups_.push_back({expected_.size(), std::exchange(fails_, false)});
    scatters_.Send(command);
  }

  void ScatterAtRandom(int commands) {
    for (int i = 1; i <= commands; ++i) {
      auto command = RandomValue<scatter_t>();
      command.address >>= 1;
      if (Chance(0.3)) command.address |= 0xF80;
      command.is_literal = Chance(0.15);
      command.length = Chance(0.15) ? Random(4000, 4096) : Random(1, 200);
      if (command.is_literal) command.length = Random(1, 32);
      if (Chance(0.05)) {
        memory_.failing_lines.insert((command.address + Random(0, command.length - 1)) / 64);
      }
      if (Chance(0.15)) command.length = 0;
      command.last = command.last || i == commands;
      Scatter(command);
    }
  }

  void ExpectWrites() {
    for (const Group& group : groups_) {
      ASSERT_EQ(answers_.Receive(), group.fails);
      ASSERT_GE(memory_.landed.size(), group.bytes_so_far) << "answered before it landed";
    }
    Quiesce();
    EXPECT_TRUE(answers_.received().empty());
    EXPECT_TRUE(memory_.landed == expected_);
    EXPECT_EQ(dut.rx_released_o, released_);
  }

  double CyclesPerGroup() {
    const std::vector<std::uint64_t>& cycles = answers_.transfer_cycles();
    return static_cast<double>(cycles.back() - cycles[0]) / static_cast<double>(cycles.size() - 1);
  }

  ReceiveBuffer buffer_{*this, dut};
  StreamMonitor<bool> answers_{*this, {&dut.scattered_o, nullptr, {&dut.scattered_error_o}}};
  AxiMemory::WrittenBytes expected_;
  std::vector<Group> groups_;
  std::uint64_t position_ = 0;
  std::uint16_t released_ = 0;
  bool fails_ = false;
};

using StalledScatterTest = Stalled<ScatterTest>;

TEST_P(StalledScatterTest, WritesExactlyTheBytesOfRandomCommandsInOrder) {
  ScatterAtRandom(500);

  ExpectWrites();
  EXPECT_GT(position_, 2 * kBufferBytes);
  EXPECT_EQ(ReadCounter("dma_writes"), memory_.aw.transfer_cycles().size());
  EXPECT_EQ(ReadCounter("dma_write_errors"), memory_.failed_writes);
  EXPECT_EQ(ReadCounter("stall_write_cycles") > 0, GetParam().back_pressure > 0);
}

INSTANTIATE_WITH_STALLS(StalledScatterTest);

TEST_F(ScatterTest, WritesALiteralOfEveryLengthAtEveryPlaceAroundALineAndAPageBoundary) {
  for (const std::uint64_t boundary : {0x1040ULL, 0x1'0000'0000ULL}) {
    for (std::uint64_t address = boundary - 33; address <= boundary; ++address) {
      for (std::uint16_t length = 1; length <= 32; ++length) {
        Scatter({.address = address,
                 .length = length,
                 .is_literal = true,
                 .literal = RandomValue<Wide<256>>(),
                 .releases = Chance(0.5),
                 .last = true});
      }
    }
  }
  ExpectWrites();
}

TEST_F(ScatterTest, ServesAHostThatWantsTheAddressFirst) {
  memory_.waits_for = AxiMemory::WaitsFor::kAddress;
  ScatterAtRandom(100);
  ExpectWrites();
}

TEST_F(ScatterTest, ServesAHostThatWantsTheDataFirst) {
  memory_.waits_for = AxiMemory::WaitsFor::kData;
  ScatterAtRandom(100);
  ExpectWrites();
}

TEST_F(ScatterTest, StallsAndStaysBusyWhileTheHostDoesNotAnswer) {
  memory_.answers_writes = false;
  for (int i = 0; i < 400; ++i) Scatter({.address = Random(0, 1 << 20), .length = 8, .last = true});
  Tick(1000);

  EXPECT_GE(memory_.aw.transfer_cycles().size(), 64U);
  EXPECT_GT(scatters_.pending(), 0U);
  EXPECT_TRUE(answers_.received().empty());
  EXPECT_TRUE(dut.busy_o);
  memory_.answers_writes = true;
  ExpectWrites();
}

TEST_F(ScatterTest, AnswersOneEmptyGroupACycleWithoutDma) {
  for (int i = 0; i < 300; ++i) {
    Scatter({.address = Random(0, 1 << 20), .releases = true, .last = true});
  }

  ExpectWrites();
  EXPECT_EQ(CyclesPerGroup(), 1);
  EXPECT_TRUE(memory_.aw.transfer_cycles().empty());
  EXPECT_TRUE(memory_.w.transfer_cycles().empty());
}

TEST_F(ScatterTest, Copies64UnalignedBytesEveryThreeCycles) {
  memory_.latency = 63;
  for (int i = 0; i < 400; ++i)
    Scatter({.address = Random(0, 1 << 20), .length = 64, .last = true});

  ExpectWrites();
  EXPECT_LE(CyclesPerGroup(), 3);
}

TEST_F(ScatterTest, Copies4096UnalignedBytesEvery66Cycles) {
  memory_.latency = 63;
  for (int i = 0; i < 20; ++i) {
    Scatter({.address = Random(0, 1 << 20), .length = 4096, .releases = true, .last = true});
  }

  ExpectWrites();
  EXPECT_LE(CyclesPerGroup(), 66);
}

TEST_F(ScatterTest, ACommandReachesWInFourCycles) {
  Scatter({.address = 0x1000, .length = 1, .last = true});

  ExpectWrites();
  EXPECT_EQ(memory_.w.transfer_cycles()[0] - scatters_.transfer_cycles()[0], 4U);
}

}  // namespace
}  // namespace skerry::bench
