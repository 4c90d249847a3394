#include "sim/nic/dma_bridge.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "sim/nic/hostility.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Answers each transfer 100 ns after it was sent. Each line reads as its number.
class FakePort : public DmaPort {
 public:
  Transfer& Acquire() override { return transfers.emplace_back(); }
  void Send(Transfer& transfer, Picos time) override {
    transfer.answered_at = time + 100ns;
    transfer.failed = transfer.address == failing_address;
    for (std::size_t beat = 0; !transfer.write && beat < transfer.beats; ++beat) {
      transfer.data[beat * kBeatBytes] = static_cast<std::byte>(transfer.address / 64 + beat);
    }
  }
  void Release(Transfer& /*transfer*/) override { ++released; }
  bool HasRoom(Picos /*time*/) const override { return has_room; }

  std::deque<Transfer> transfers;
  std::size_t released = 0;
  std::uint64_t failing_address = 1;
  bool has_room = true;
};

class DmaBridgeTest : public testing::Test {
 protected:
  void Step(int cycles = 1) {
    for (int i = 0; i < cycles; ++i) {
      cycle_.time += 4ns;
      if (hostile_) {
        Hostility(1).ChooseStalls(cycle_);
      }
      reads_.Step(cycle_);
      writes_.Step(cycle_);
      out_.ar.valid = out_.ar.valid && !in_.ar_ready;
      out_.aw.valid = out_.aw.valid && !in_.aw_ready;
      if (in_.r.valid && out_.r_ready) {
        lines_.at(in_.r.id).push_back(static_cast<int>(in_.r_data[0]) * (in_.r.last ? -1 : 1));
        ids_.push_back(in_.r.id);
      }
    }
  }

  void Read(std::uint8_t id, std::uint64_t line, int beats) {
    out_.ar = {
        .valid = true, .id = id, .len = static_cast<std::uint8_t>(beats - 1), .address = line * 64};
    for (int cycle = 0; cycle < 1000 && out_.ar.valid; ++cycle) {
      Step();
    }
  }

  void Write(int beats, int last_on) {
    out_.aw = {.valid = true, .id = 5, .len = static_cast<std::uint8_t>(beats - 1)};
    for (int beat = 1; beat <= beats; ++beat) {
      out_.w = {.valid = true, .last = beat == last_on, .lanes = kAllLanes};
      Step();
    }
    out_.w.valid = false;
  }

  Cycle cycle_;
  Outputs& out_ = cycle_.out;
  Inputs& in_ = cycle_.in;
  bool hostile_ = false;
  FakePort port_;
  ReadBridge reads_{port_, 2};
  WriteBridge writes_{port_, 2};
  std::array<std::vector<int>, kAxiIds> lines_;  // Negative where rlast was set.
  std::vector<int> ids_;
};

TEST_F(DmaBridgeTest, AReadGoesInPiecesOf256BytesAndComesBackAsOneBurst) {
  Read(3, 10, 6);
  Step(24);
  EXPECT_FALSE(in_.r.valid);
  Step(10);
  EXPECT_TRUE(in_.r.valid);
  out_.r_ready = true;
  Step(10);
  EXPECT_THAT(lines_[3], ElementsAre(10, 11, 12, 13, 14, -15));
  EXPECT_EQ(port_.released, 2U);
  EXPECT_EQ(reads_.NextWork(), kNever);
}

TEST_F(DmaBridgeTest, TakesNoMoreBurstsThanItsLimit) {
  Read(0, 1, 1);
  Read(0, 2, 1);
  Write(1, 1);
  Write(1, 1);
  Step(100);
  EXPECT_FALSE(in_.ar_ready || in_.aw_ready);
  out_.r_ready = out_.b_ready = true;
  Step(2);
  EXPECT_TRUE(in_.ar_ready && in_.aw_ready);
}

TEST_F(DmaBridgeTest, HostileReadsInterleaveAcrossIdsAndKeepOrderWithinOne) {
  hostile_ = true;
  Read(1, 1, 5);
  Read(2, 11, 5);
  Step(50);
  out_.r_ready = true;
  Step(1000);
  EXPECT_THAT(lines_[1], ElementsAre(1, 2, 3, 4, -5));
  EXPECT_THAT(lines_[2], ElementsAre(11, 12, 13, 14, -15));
  EXPECT_FALSE(std::is_sorted(ids_.begin(), ids_.end()));
}

TEST_F(DmaBridgeTest, AWriteIsAnsweredAfterItsLastPieceAndFailsIfAnyDid) {
  port_.failing_address = 0;
  Write(9, 9);
  Step(24);
  EXPECT_FALSE(in_.b.valid);
  Step();
  EXPECT_EQ(in_.b, (AxiResponse{.valid = true, .id = 5, .resp = kAxiSlaveError}));
  EXPECT_EQ(port_.released, 3U);
  EXPECT_EQ(cycle_.violation, "");
}

TEST_F(DmaBridgeTest, WriteDataWaitsForRoomOnTheLink) {
  port_.has_room = false;
  Write(1, 1);
  EXPECT_FALSE(in_.w_ready);
  EXPECT_TRUE(port_.transfers.empty());
}

TEST_F(DmaBridgeTest, ObjectsToAMisplacedWlast) {
  Write(3, 2);
  EXPECT_THAT(std::exchange(cycle_.violation, ""), HasSubstr("wlast came before"));
  Write(3, 4);
  EXPECT_THAT(cycle_.violation, HasSubstr("wlast is missing"));
}

}  // namespace
}  // namespace skerry::sim
