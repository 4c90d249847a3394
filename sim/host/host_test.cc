#include "sim/host/host.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "sim/base/kernel.h"
#include "sim/nic/dma_initiator.h"
#include "sim/testing/recording_memory.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;

// Time on a 126 Gb/s link for a transaction of so many bytes.
Picos OnLink(int bytes) { return Picos{((bytes + 24) * 8000 + 125) / 126}; }

// Stands in the NIC's place.
struct Device : sc_core::sc_module, Target {
  explicit Device(const sc_core::sc_module_name& name) : sc_module(name) { control.bind(*this); }

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override {
    register_arrivals.push_back(KernelTime() + ToPicos(delay));
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  tlm::tlm_target_socket<> control{"control"};
  tlm::tlm_initiator_socket<> dma_socket{"dma"};
  DmaInitiator dma{dma_socket, [](Picos time) { EXPECT_GE(time, KernelTime() + kLookahead); }};
  sc_core::sc_signal<bool> interrupt{"interrupt"};
  std::vector<Picos> register_arrivals;
};

class HostTest : public testing::Test {
 protected:
  explicit HostTest(std::optional<std::uint64_t> hostile_seed = {})
      : host_("host", {.hostile_seed = hostile_seed,
                       .on_dma = [this](const DmaEvent& event) { events_.push_back(event); }}) {
    host_.control.bind(device_.control);
    device_.dma_socket.bind(host_.dma);
    host_.interrupt.bind(device_.interrupt);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  Transfer& Send(const Transfer& request) {
    Transfer& transfer = device_.dma.Acquire();
    transfer = request;
    transfer.address += base_;
    transfer.data.fill(std::byte{1});
    device_.dma.Send(transfer, KernelTime());
    return transfer;
  }

  static void RunTo(Picos time) { sc_core::sc_start(ToScTime(time - KernelTime())); }

  Kernel kernel_;
  Kernel::Scope scope_{kernel_};
  Device device_{"device"};
  Host host_;
  alignas(4096) std::array<std::byte, 4096> memory_{};
  DeviceAddress base_ = host_.iommu().Map(memory_, DmaAccess::kReadWrite).value();
  std::vector<DmaEvent> events_;
};

TEST_F(HostTest, RegisterWritesTake250NsAndQueueOnTheLink) {
  host_.WriteRegister(0, 1);
  host_.WriteRegister(0, 2);
  EXPECT_THAT(device_.register_arrivals,
              testing::ElementsAre(250ns + OnLink(4), 250ns + 2 * OnLink(4)));
}

TEST_F(HostTest, AReadBurstCostsOneRequestAndReturnsPieceByPieceAfter500Ns) {
  const Transfer& first = Send({.opens_burst = true, .beats = 4});
  const Transfer& second = Send({.address = 256, .beats = 1});
  const Transfer& next_burst = Send({.opens_burst = true, .beats = 1});
  RunTo(1us);
  EXPECT_EQ(first.answered_at, 500ns + OnLink(0) + OnLink(256));
  EXPECT_EQ(second.answered_at, first.answered_at + OnLink(64));
  EXPECT_EQ(next_burst.answered_at, second.answered_at + OnLink(64));
  EXPECT_EQ(events_.back().time, Nanos(250ns + 2 * OnLink(0)));
}

TEST_F(HostTest, AReadSeesMemoryAsItIsHalfWay) {
  const Transfer& read = Send({.opens_burst = true, .beats = 1});
  RunTo(250ns);
  memory_[0] = std::byte{5};
  RunTo(255ns);
  memory_[0] = std::byte{6};
  RunTo(1us);
  EXPECT_EQ(read.data[0], std::byte{5});
}

TEST_F(HostTest, AWriteIsChargedForItsStrobedExtentAndLandsAsItIsAnswered) {
  const Transfer& write = Send({.write = true, .beats = 3, .strobes = {0, 0b1011'0000, 1}});
  const Picos lands = 250ns + OnLink(61);
  RunTo(lands);
  EXPECT_EQ(memory_[68], std::byte{0});
  RunTo(lands + Picos{1});
  EXPECT_EQ(write.answered_at, lands);
  EXPECT_EQ(std::count(memory_.begin(), memory_.end(), std::byte{1}), 4);
  for (const int byte : {68, 69, 71, 128}) {
    EXPECT_EQ(memory_.at(byte), std::byte{1}) << byte;
  }
}

TEST_F(HostTest, AWriteWithoutStrobesChangesNothing) {
  const Transfer& write = Send({.write = true, .beats = 1});
  RunTo(1us);
  EXPECT_TRUE(write.answered_at < 1us && !write.failed);
  EXPECT_THAT(memory_, testing::Each(std::byte{0}));
}

TEST_F(HostTest, AFullLinkPushesBack) {
  for (int piece = 0; piece < 5; ++piece) {
    EXPECT_TRUE(device_.dma.HasRoom(0ns));
    Send({.write = true, .beats = 4, .strobes = {kAllLanes, kAllLanes, kAllLanes, kAllLanes}});
  }
  EXPECT_FALSE(device_.dma.HasRoom(0ns));
  EXPECT_TRUE(device_.dma.HasRoom(OnLink(256)));
}

TEST_F(HostTest, MemoryUnmappedWhileAWriteIsInFlightIsSpared) {
  const Transfer& write = Send({.write = true, .beats = 1, .strobes = {1}});
  RunTo(200ns);
  ASSERT_TRUE(host_.iommu().Unmap(base_).ok());
  RunTo(1us);
  EXPECT_TRUE(write.failed);
  EXPECT_EQ(memory_[0], std::byte{0});
  EXPECT_EQ(events_.at(0).outcome, DmaEvent::Outcome::kUnmapped);
}

// Bytes 100 to 3999 of a foreign page are mapped.
class ForeignHostTest : public HostTest {
 protected:
  using Call = RecordingMemory::Call;

  explicit ForeignHostTest(std::optional<std::uint64_t> hostile_seed = {})
      : HostTest(hostile_seed) {}

  // Sends the pieces of a burst. Beat `holed_beat` of a write has only its first two bytes.
  std::vector<const Transfer*> Burst(bool write, std::size_t first_beat, std::size_t beats,
                                     std::uint8_t id = 0, std::size_t holed_beat = 64) {
    std::vector<const Transfer*> pieces;
    for (std::size_t beat = 0; beat < beats; beat += 4) {
      Transfer piece{.write = write,
                     .opens_burst = beat == 0,
                     .ends_burst = beat + 4 >= beats,
                     .id = id,
                     .address = page_ - base_ + 64 * (first_beat + beat),
                     .beats = std::min<std::size_t>(4, beats - beat),
                     .beats_left = beats - beat};
      for (std::size_t i = 0; i < piece.beats; ++i) {
        piece.strobes.at(i) = beat + i == holed_beat ? 0b11 : kAllLanes;
      }
      pieces.push_back(&Send(piece));
    }
    return pieces;
  }

  std::shared_ptr<RecordingMemory> foreign_ = std::make_shared<RecordingMemory>(4096);
  DeviceAddress page_ = host_.iommu().Map(foreign_, 100, 3900, DmaAccess::kReadWrite).value() - 100;
};

TEST_F(ForeignHostTest, AReadBurstIsOneCallInsideTheBufferAndTakesTheUsualTime) {
  foreign_->bytes[100] = std::byte{5};
  foreign_->bytes[3999] = std::byte{6};
  const auto pieces = Burst(/*write=*/false, 1, 62);
  RunTo(2us);
  EXPECT_THAT(foreign_->reads, testing::ElementsAre(Call{100, 3900}));
  EXPECT_EQ(pieces.front()->data[35], Iommu::kFiller);
  EXPECT_EQ(pieces.front()->data[36], std::byte{5});
  EXPECT_EQ(pieces.back()->data[95], std::byte{6});
  EXPECT_EQ(pieces.back()->data[96], Iommu::kFiller);
  EXPECT_EQ(pieces.front()->answered_at, 500ns + OnLink(0) + OnLink(256));
}

TEST_F(ForeignHostTest, EachReadBurstSeesMemoryAfresh) {
  Burst(/*write=*/false, 4, 8);
  RunTo(1us);
  foreign_->bytes[512] = std::byte{5};
  const auto pieces = Burst(/*write=*/false, 4, 8);
  RunTo(2us);
  EXPECT_EQ(pieces.back()->data[0], std::byte{5});
}

TEST_F(ForeignHostTest, AWriteBurstIsOneCallForEachRunInsideTheBufferAndTakesTheUsualTime) {
  const auto pieces = Burst(/*write=*/true, 0, 64);
  Burst(/*write=*/true, 4, 12, 0, /*holed_beat=*/3);
  RunTo(2us);
  EXPECT_THAT(foreign_->writes,
              testing::ElementsAre(Call{100, 3900}, Call{256, 194}, Call{512, 512}));
  EXPECT_EQ(std::ranges::count(foreign_->bytes, std::byte{1}), 3900);
  EXPECT_EQ(pieces.back()->answered_at, 250ns + 16 * OnLink(256));
  EXPECT_EQ(events_.front().outcome, DmaEvent::Outcome::kOutsideBuffer);
}

TEST_F(ForeignHostTest, AWriteOvertakesNoneToThisProcessNorIsOvertaken) {
  foreign_->before_write = [this] {
    EXPECT_EQ(memory_[0], std::byte{1});
    EXPECT_EQ(memory_[1], std::byte{0});
  };
  Send({.write = true, .opens_burst = true, .ends_burst = true, .beats = 1, .strobes = {1}});
  Burst(/*write=*/true, 2, 1);
  Send({.write = true, .opens_burst = true, .ends_burst = true, .beats = 1, .strobes = {2}});
  RunTo(1us);
  EXPECT_EQ(foreign_->writes.size(), 1U);
}

TEST_F(ForeignHostTest, AFailedCallFailsItsBurst) {
  foreign_->works = false;
  const auto reads = Burst(/*write=*/false, 4, 8);
  const auto writes = Burst(/*write=*/true, 4, 8);
  RunTo(1us);
  EXPECT_TRUE(reads.front()->failed && reads.back()->failed && writes.back()->failed);
  EXPECT_EQ(events_.back().outcome, DmaEvent::Outcome::kUnreachable);
}

TEST_F(ForeignHostTest, MemoryUnmappedInTheMiddleOfABurstGetsNoCall) {
  const auto pieces = Burst(/*write=*/true, 4, 32);
  RunTo(300ns);
  ASSERT_TRUE(host_.iommu().Unmap(page_ + 100).ok());
  RunTo(1us);
  EXPECT_TRUE(!pieces.front()->failed && pieces.back()->failed);
  EXPECT_THAT(foreign_->writes, testing::IsEmpty());
}

class HostileForeignHostTest : public ForeignHostTest {
 protected:
  HostileForeignHostTest() : ForeignHostTest(/*hostile_seed=*/1) {}
};

TEST_F(HostileForeignHostTest, BurstsOfDifferentIdsAreGatheredApart) {
  for (int round = 0; round < 50; ++round) {
    Burst(/*write=*/true, 2, 30, /*id=*/0);
    Burst(/*write=*/true, 32, 30, /*id=*/1);
  }
  RunTo(100us);
  EXPECT_EQ(std::ranges::count(foreign_->writes, Call{128, 1920}), 50);
  EXPECT_EQ(std::ranges::count(foreign_->writes, Call{2048, 1920}), 50);
}

class HostileHostTest : public HostTest {
 protected:
  HostileHostTest() : HostTest(/*hostile_seed=*/1) {}
};

TEST_F(HostileHostTest, WritesKeepTheirOrderOnlyWithinAnId) {
  for (std::uint64_t line = 0; line < 64; ++line) {
    Send({.write = true,
          .opens_burst = true,
          .id = static_cast<std::uint8_t>(line % 2),
          .address = 64 * line,
          .beats = 1,
          .strobes = {1}});
  }
  RunTo(10us);
  ASSERT_EQ(events_.size(), 64U);
  EXPECT_FALSE(std::ranges::is_sorted(events_, {}, &DmaEvent::address));
  std::erase_if(events_, [](const DmaEvent& event) { return event.address % 128 != 0; });
  EXPECT_TRUE(std::ranges::is_sorted(events_, {}, &DmaEvent::address));
}

}  // namespace
}  // namespace skerry::sim
