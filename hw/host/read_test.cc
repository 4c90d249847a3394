// Ring reads and the gather.

#include <algorithm>
#include <optional>

#include "hw/host/host_fixture.h"

namespace skerry::bench {
namespace {

using engine_pkg::gather_t;
using engine_pkg::line_read_t;
using engine_pkg::line_t;
using engine_pkg::RingReaders;

// Sorts the beats on line_o by their reader.
class LineCollector : public Agent {
 public:
  LineCollector(BenchBase& bench, Vhost_interface& dut) : Agent(bench), dut_(dut) {}

  void Sample() override {
    for (unsigned reader = 0; reader < RingReaders; ++reader) {
      if ((dut_.line_valid_o >> reader & 1) == 0) continue;
      lines[reader].push_back(bench().Get<line_t>(dut_.line_o));
      last_cycle = bench().cycle();
    }
  }

  std::array<std::vector<line_t>, RingReaders> lines;
  std::uint64_t last_cycle = 0;

 private:
  Vhost_interface& dut_;
};

class ReadTest : public HostFixture {
 protected:
  ReadTest() {
    for (int lane = 0; lane < static_cast<int>(RingReaders); ++lane) {
      readers_.emplace_back(
          *this,
          StreamPorts{&dut.line_read_valid_i, &dut.line_read_ready_o, {&dut.line_read_i}, lane});
    }
  }

  std::uint64_t RandomAddress() {
    const std::uint64_t page = Random(0, (1ULL << 51) - 1) << 12;
    return page + (Chance(0.3) ? Random(4096 - 130, 4095) : Random(0, 4095));
  }

  // Sends a piece, and adds what it should give to the packet in the making.
  void Gather(const gather_t& piece) {
    Bytes bytes = AxiMemory::Contents(piece.address, piece.length);
    if (piece.is_inline) {
      const auto beat = RandomValue<Wide<512>>();
      if (!piece.bad) std::copy_n(beat.begin() + piece.address % 64, piece.length, bytes.begin());
      inline_.Send(beat);
    }
    pieces_.Send(piece);
    if (piece.bad) packet_.reset();
    if (packet_) packet_->insert(packet_->end(), bytes.begin(), bytes.end());
    if (piece.last) expected_.push_back(std::exchange(packet_, Bytes()));
  }

  void GatherRandomPacket() {
    std::uint64_t room = Chance(0.2) ? 4096 : 300;
    for (bool last = false; !last;) {
      last = Chance(0.4);
      gather_t piece{
          .address = RandomAddress(), .is_inline = Chance(0.25), .bad = Chance(0.03), .last = last};
      const std::uint64_t most = piece.is_inline ? std::min(room, 64 - piece.address % 64) : room;
      piece.length = Chance(0.1) ? 0 : Chance(0.2) ? most : Random(0, most);
      room -= piece.length;
      if (!piece.is_inline && piece.length != 0 && Chance(0.04)) {
        memory_.failing_lines.insert((piece.address + Random(0, piece.length - 1)) / 64);
        packet_.reset();
      }
      Gather(piece);
    }
  }

  void ExpectPackets() {
    Quiesce();
    ASSERT_EQ(results_.received().size(), expected_.size());
    for (const std::optional<Bytes>& expected : expected_) {
      ASSERT_EQ(results_.Receive(), !expected.has_value());
      if (!expected) continue;
      Bytes bytes;
      while (bytes.size() < expected->size()) {
        const Wide<512> beat = payload_.Receive(0);
        bytes.insert(bytes.end(), beat.begin(), beat.end());
      }
      bytes.resize(expected->size());
      ASSERT_EQ(bytes, *expected);
    }
    EXPECT_TRUE(payload_.received().empty());
  }

  // Of the packets after the first few.
  double CyclesPerPacket() {
    const std::vector<std::uint64_t>& cycles = results_.transfer_cycles();
    return static_cast<double>(cycles.back() - cycles[4]) / static_cast<double>(cycles.size() - 5);
  }

  std::deque<StreamSource<line_read_t>> readers_;
  LineCollector collector_{*this, dut};
  StreamSource<Wide<512>> inline_{*this,
                                  {&dut.inline_valid_i, &dut.inline_ready_o, {&dut.inline_i}}};
  StreamSink<bool> results_{
      *this, {&dut.gathered_valid_o, &dut.gathered_ready_i, {&dut.gathered_error_o}}};
  StreamSink<Wide<512>> payload_{*this,
                                 {&dut.payload_valid_o, &dut.payload_ready_i, {&dut.payload_o}}};
  std::optional<Bytes> packet_ = Bytes();  // Empty once it is bound to fail.
  std::vector<std::optional<Bytes>> expected_;
};

using StalledReadTest = Stalled<ReadTest>;

TEST_P(StalledReadTest, PacksRandomPiecesWhileTheRingsAreRead) {
  std::array<std::vector<line_t>, RingReaders> expected;
  for (int i = 0; i < 60; ++i) {
    const std::size_t reader = Random(0, RingReaders - 1);
    line_read_t read{.line = RandomAddress() / 64};
    if (i == 0) read.line &= ~63ULL;
    read.beats = i == 0 ? 64 : Random(1, 64 - read.line % 64);
    readers_[reader].Send(read);
    for (std::uint64_t line = read.line; line < read.line + read.beats; ++line) {
      line_t& beat = expected[reader].emplace_back(line_t{.error = Chance(0.03)});
      if (beat.error) memory_.failing_lines.insert(line);
      std::ranges::copy(AxiMemory::Contents(line * 64, 64), beat.data.begin());
    }
  }
  for (int i = 0; i < 400; ++i) GatherRandomPacket();

  ExpectPackets();
  EXPECT_TRUE(collector_.lines == expected);
  EXPECT_EQ(ReadCounter("dma_reads"), memory_.ar.transfer_cycles().size());
  EXPECT_EQ(ReadCounter("dma_read_errors"), memory_.failed_reads);
}

INSTANTIATE_WITH_STALLS(StalledReadTest);

TEST_F(ReadTest, LosesNothingWhenEveryPoolFills) {
  for (StreamBase* stream : std::array<StreamBase*, 2>{&results_, &payload_}) {
    stream->set_stall_probability(1);
    for (int i = 0; i < 300; ++i) GatherRandomPacket();
    Tick(3000);
    EXPECT_GT(pieces_.pending(), 0U);
    stream->set_stall_probability(0);
    Quiesce();
  }
  ExpectPackets();
}

TEST_F(ReadTest, GivesAResultOnlyWhenThePayloadCanFollowWithoutAGap) {
  memory_.r.set_stall_probability(0.8);
  Gather({.address = 0x1FF7, .length = 4096, .last = true});

  ExpectPackets();
  EXPECT_EQ(payload_.transfer_cycles().front(), results_.transfer_cycles().front() + 1);
  EXPECT_EQ(payload_.transfer_cycles().back(), results_.transfer_cycles().front() + 64);
}

TEST_F(ReadTest, KeepsUpTo16KiBOfReadsInFlight) {
  memory_.latency = 1000;
  Gather({.address = 0x10000, .length = 63 * 64, .last = true});
  for (int i = 0; i < 8; ++i) Gather({.address = 0x10000, .length = 4096, .last = true});
  Tick(500);

  EXPECT_EQ(memory_.beats_asked_for, 255U);
  ExpectPackets();
}

TEST_F(ReadTest, Gathers4096UnalignedBytesEvery66Cycles) {
  memory_.latency = 125;
  for (int i = 0; i < 24; ++i) Gather({.address = RandomAddress(), .length = 4096, .last = true});

  ExpectPackets();
  EXPECT_LE(CyclesPerPacket(), 66);
}

TEST_F(ReadTest, Gathers64UnalignedBytesEveryThreeCycles) {
  memory_.latency = 125;
  for (int i = 0; i < 640; ++i) Gather({.address = Random(0, 1 << 20), .length = 64, .last = true});

  ExpectPackets();
  EXPECT_LE(CyclesPerPacket(), 3);
}

TEST_F(ReadTest, AnInlinePieceTakesThreeCycles) {
  Gather({.address = 32, .length = 8, .is_inline = true, .last = true});

  ExpectPackets();
  EXPECT_EQ(results_.transfer_cycles()[0] - pieces_.transfer_cycles()[0], 3U);
}

TEST_F(ReadTest, ARingReadTakesOneCycleEachWayAndIsBusyInBetween) {
  memory_.latency = 125;
  readers_[1].Send({.line = 7, .beats = 1});
  Quiesce();

  ASSERT_EQ(collector_.lines[1].size(), 1U);
  EXPECT_EQ(memory_.ar.transfer_cycles()[0] - readers_[1].transfer_cycles()[0], 1U);
  EXPECT_EQ(collector_.last_cycle - memory_.r.transfer_cycles()[0], 1U);
}

TEST_F(ReadTest, ServesItsAskersInTurn) {
  for (int i = 0; i < 50; ++i) {
    for (auto& reader : readers_) reader.Send({.line = 7, .beats = 1});
    Gather({.length = 1, .last = true});
  }
  Tick(25UL * (RingReaders + 1));

  for (const auto& reader : readers_) EXPECT_NEAR(reader.pending(), 24, 2);
  EXPECT_NEAR(pieces_.pending(), 22, 2);
}

}  // namespace
}  // namespace skerry::bench
