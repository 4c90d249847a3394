// What a daemon needs of the platform, around sim/testing/specimen_nic.sv. A specimen's frames are
// to no known address, so a switch floods them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "sim/fabric.h"
#include "sim/fabric_file.h"
#include "sim/testing/contents.h"
#include "sim/testing/recording_memory.h"
#include "sim/testing/specimen.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using specimen::StartRally;
using testing::ElementsAre;
using testing::Field;

// From the end of NIC 0's frame until the end of its arrival at the last NIC.
Time FlightTime(const FabricOptions& options) {
  const auto fabric = Fabric::Create(options).value();
  StartRally(fabric->bus(0), 1, 0ns);
  EXPECT_TRUE(fabric->RunUntilIdle(1ms));
  const Statistics statistics = fabric->statistics();
  return statistics.nics.back().received.last - statistics.nics[0].sent.last;
}

// Every echo is flooded and echoed again, so many frames leave and arrive together.
std::string CaptureOfAStorm(FabricOptions options) {
  options.nics = 5;
  options.pcap_path = testing::TempDir() + "storm.pcapng";
  options.faults = {.loss = .05, .duplication = .02, .reordering = .1};
  const auto fabric = Fabric::Create(options).value();
  for (int nic = 0; nic < options.nics; ++nic) {
    StartRally(fabric->bus(nic), 4, 1us);
  }
  fabric->RunFor(30us);
  EXPECT_GT(fabric->statistics().frames_sent, 300U);
  EXPECT_TRUE(fabric->Finish().ok());
  return Contents(options.pcap_path);
}

TEST(ManyNicsTest, TwoNicsAreCabledDirectlyUnlessASwitchIsAskedFor) {
  const auto near = [](Time time) {
    return testing::AllOf(testing::Ge(time), testing::Le(time + 1ns));
  };
  EXPECT_EQ(FlightTime({}), 10ns);
  EXPECT_EQ(FlightTime({.link = {.latency = 5us}}), 5us);
  // Two cables, the switch, and 84 bytes' time on the way out.
  EXPECT_THAT(FlightTime({.ethernet_switch = SwitchOptions{}}), near(326ns));
  EXPECT_THAT(FlightTime({.nics = 3, .setups = {{}, {}, {.link = LinkOptions{1, 1us}}}}),
              near(10ns + 300ns + 672ns + 1us));
}

TEST(ManyNicsTest, TheShippedFabricsAddTheirTrunksAndRunAlikeWhetherIdleTimeIsSkippedOrNot) {
  // A cable takes 500 ns, and a switch 300 and then 16.8 for the frame.
  for (const auto& [path, flight] :
       {std::pair{"sim/example/dumbbell.toml", 2634}, {"sim/example/leaf-spine.toml", 2950}}) {
    FabricOptions options = LoadFabricFile(path).value();
    EXPECT_NEAR(static_cast<double>(FlightTime(options).count()), flight, 1) << path;
    options.ethernet_switch.value().pfc.xoff_bytes = 100;
    const std::string skipping = CaptureOfAStorm(options);
    options.skip_idle = false;
    EXPECT_TRUE(skipping == CaptureOfAStorm(options)) << path;
    EXPECT_THAT(skipping, testing::HasSubstr(">skerry0")) << "nobody was paused";
  }
}

TEST(ManyNicsTest, ANicSendsAtItsLinksRate) {
  const auto time_of_one_frame = [](double gbps) {
    const auto fabric = Fabric::Create({.link = {.gbps = gbps}}).value();
    StartRally(fabric->bus(0), 0, 0ns);
    EXPECT_TRUE(fabric->RunUntilIdle(1ms));
    return fabric->statistics().nics[0].sent.last;
  };
  EXPECT_EQ(time_of_one_frame(0.5) - time_of_one_frame(1), 672ns);
}

TEST(ManyNicsTest, AFloodedFrameIsObservedOnceAndReachesEveryOtherNic) {
  const auto fabric = Fabric::Create({.nics = kMaxNics}).value();
  std::vector<int> senders;
  fabric->ObserveFrames([&](const Frame& frame, const Fate& /*fate*/) {
    if (frame.bytes[0] == std::byte{1}) {
      senders.push_back(frame.sender);
    }
  });
  StartRally(fabric->bus(7), 1, 0ns);
  ASSERT_TRUE(fabric->RunUntilIdle(1ms));
  EXPECT_THAT(senders, ElementsAre(7));
  const Statistics statistics = fabric->statistics();
  EXPECT_EQ(statistics.frames_sent, kMaxNics);
  EXPECT_EQ(statistics.switch_ports[7].frames_flooded, 1U);
  EXPECT_EQ(statistics.nics.back().received.bytes, 60U);
  EXPECT_EQ(fabric->identity(63).ip.ToString(), "127.77.0.64");
}

TEST(ManyNicsTest, FaultsStrikeOnceAndAreTheSenders) {
  const auto fabric =
      Fabric::Create(
          {.nics = 3, .setups = {{.faults = LinkFaults{.loss = .5}}}, .faults = {.loss = 1}})
          .value();
  for (int frame = 0; frame < 200; ++frame) {
    StartRally(fabric->bus(0), 1, 0ns);
    fabric->RunFor(2us);
  }
  const std::vector<PortStatistics> nics = fabric->statistics().nics;
  EXPECT_NEAR(static_cast<double>(nics[0].frames_lost), 100, 25);
  EXPECT_EQ(nics[2].received.frames, 200 - nics[0].frames_lost);
  EXPECT_EQ(nics[2].frames_lost, nics[2].received.frames);

  ASSERT_TRUE(fabric->SetFaults(0, {.loss = 1}).ok());
  StartRally(fabric->bus(0), 1, 0ns);
  fabric->RunFor(2us);
  EXPECT_EQ(fabric->statistics().frames_lost, 201 + nics[2].frames_lost);
  EXPECT_FALSE(fabric->SetFaults(3, {}).ok());
}

TEST(ManyNicsTest, ASwitchNeverLearnsADamagedSourceAddress) {
  const auto fabric = Fabric::Create({.nics = 3, .faults = {.corruption = 1}}).value();
  int damaged = 0;
  fabric->SetScript([&](const Frame& /*frame*/, Fate& fate) {
    if (const std::size_t byte = fate.flipped_bit.value_or(0) / 8; byte >= 6 && byte < 12) {
      damaged += 1;
      EXPECT_TRUE(fate.bad_fcs);
    }
    fate.lost = true;
  });
  for (int frame = 0; frame < 200; ++frame) {
    StartRally(fabric->bus(0), 0, 0ns);
    fabric->RunFor(1us);
  }
  EXPECT_GT(damaged, 10);
}

TEST(ManyNicsTest, ARunThroughASwitchDoesNotDependOnSkipping) {
  for (const bool hostile : {false, true}) {
    const std::string run = CaptureOfAStorm({.hostile = hostile});
    EXPECT_TRUE(run == CaptureOfAStorm({.hostile = hostile, .skip_idle = false}));
    EXPECT_FALSE(run == CaptureOfAStorm({.seed = 2, .hostile = hostile}));
  }
}

TEST(ManyNicsTest, BusyTimeLeavesOutIdleTimeWhetherItIsSkippedOrNot) {
  const auto busy = [](bool skip_idle) {
    const auto fabric = Fabric::Create({.skip_idle = skip_idle}).value();
    const Time before = fabric->statistics().nics[0].busy;
    StartRally(fabric->bus(0), 10, 5us);
    fabric->RunFor(20us);
    return fabric->statistics().nics[0].busy - before;
  };
  EXPECT_EQ(busy(true), busy(false));
  EXPECT_THAT(busy(true), testing::AllOf(testing::Gt(40ns), testing::Lt(200ns)));
}

TEST(SliceTest, EndsWhenTheFabricIsIdleAndNamesItsTimerWithoutJumpingThere) {
  const auto fabric = Fabric::Create().value();
  const Time start = fabric->Now();
  EXPECT_THAT(fabric->RunSlice(1s), testing::FieldsAre(true, std::nullopt, false));
  EXPECT_EQ(fabric->Now(), start);

  StartRally(fabric->bus(1), 0, 5ms);
  EXPECT_FALSE(fabric->RunSlice(100ns).idle);
  EXPECT_EQ(fabric->Now(), start + 100ns);
  const Activity activity = fabric->RunSlice(1s);
  EXPECT_TRUE(activity.idle);
  EXPECT_LT(fabric->Now(), start + 2us);
  const Time timer = activity.next_timer.value_or(0ns);
  EXPECT_EQ(std::chrono::floor<std::chrono::microseconds>(timer - start), 5ms);

  fabric->RunFor(timer - fabric->Now());
  EXPECT_FALSE(fabric->RunSlice(0ns).idle);
  EXPECT_TRUE(fabric->RunSlice(1s).idle);
  EXPECT_EQ(fabric->statistics().frames_sent, 1U);
}

TEST(SliceTest, EndsWhenAnInterruptRisesButNotWhileItStaysHigh) {
  const auto fabric = Fabric::Create().value();
  const Time start = fabric->Now();
  StartRally(fabric->bus(0), 255, 0ns);
  fabric->bus(1).WriteRegister(specimen::kInterrupt, 1);
  EXPECT_FALSE(fabric->RunSlice(1s).idle);
  EXPECT_LT(fabric->Now(), start + 520ns);
  EXPECT_TRUE(fabric->interrupted(1));
  EXPECT_FALSE(fabric->interrupted(0));
  EXPECT_TRUE(fabric->RunSlice(1s).idle);
}

TEST(SliceTest, ShowsAFailure) {
  const auto fabric = Fabric::Create({.on_failure = [](const std::string& /*message*/) {}}).value();
  StartRally(fabric->bus(0), 0, 1ms);
  ASSERT_TRUE(fabric->RunSlice(1s).next_timer);
  fabric->bus(1).WriteRegister(specimen::kTrip, 0);
  EXPECT_THAT(fabric->RunSlice(1s), testing::FieldsAre(true, std::nullopt, true));
  EXPECT_LT(fabric->Now(), 1ms);
}

TEST(ForeignDmaTest, MovesDataUntilTheMemoryFailsAndLetsGoOfItWhenUnmapped) {
  const auto fabric = Fabric::Create().value();
  Bus& bus = fabric->bus(1);
  const auto memory = std::make_shared<RecordingMemory>(256);
  memory->bytes[127] = std::byte{7};
  const DeviceAddress address =
      fabric->MapForeignDma(1, memory, 64, 128, DmaAccess::kReadWrite).value();
  const auto copy = [&] {
    specimen::StartCopy(bus, address, address + 64);
    EXPECT_TRUE(fabric->RunUntilIdle(1ms));
    return bus.ReadRegister(specimen::kCopy);
  };
  EXPECT_EQ(copy(), 0U);
  EXPECT_EQ(memory->bytes[191], std::byte{7});

  memory->works = false;
  EXPECT_EQ(copy(), 0b10'10U);
  const auto unreachable = Field(&DmaEvent::outcome, DmaEvent::Outcome::kUnreachable);
  EXPECT_THAT(fabric->dma_faults(), ElementsAre(unreachable, unreachable));
  EXPECT_EQ(fabric->statistics().nics[1].dma_faults, 2U);

  ASSERT_TRUE(bus.UnmapDma(address).ok());
  EXPECT_EQ(memory.use_count(), 1);
}

TEST(ForeignDmaTest, RefusesWhatCannotBeMapped) {
  const auto fabric = Fabric::Create().value();
  const auto memory = std::make_shared<RecordingMemory>(1);
  constexpr DmaAccess kAccess = DmaAccess::kReadOnly;
  EXPECT_FALSE(fabric->MapForeignDma(2, memory, 0, 1, kAccess).ok());
  EXPECT_FALSE(fabric->MapForeignDma(0, nullptr, 0, 1, kAccess).ok());
  EXPECT_FALSE(fabric->MapForeignDma(0, memory, 0, 0, kAccess).ok());
  EXPECT_FALSE(fabric->MapForeignDma(0, memory, ~std::uint64_t{0}, 2, kAccess).ok());
  EXPECT_FALSE(fabric->MapForeignDma(0, memory, 0, std::uint64_t{1} << 63, kAccess).ok());
}

}  // namespace
}  // namespace skerry::sim
