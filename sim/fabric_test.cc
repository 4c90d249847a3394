// The whole platform, around sim/testing/specimen_nic.sv instead of the engine.

#include "sim/fabric.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <stdexcept>
#include <thread>

#include "sim/testing/contents.h"
#include "sim/testing/specimen.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using specimen::kCopy;
using specimen::kInterrupt;
using specimen::kScratch;
using specimen::kTrip;
using specimen::StartCopy;
using specimen::StartRally;
using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

struct alignas(64) Line : std::array<std::byte, 64> {};

DeviceAddress Map(Bus& bus, const Line& line, DmaAccess access = DmaAccess::kReadWrite) {
  return bus.MapDma(line, access).value();
}

std::string TempFile(const std::string& name) { return testing::TempDir() + name; }

// The capture of rallies on a bad link with a copy in between, and the time at which they ended.
std::string CaptureOfALossyRun(FabricOptions options) {
  options.pcap_path = TempFile("run.pcapng");
  options.faults = {.loss = .03, .corruption = .01, .duplication = .02, .reordering = .1};
  const auto fabric = Fabric::Create(options).value();
  Line line{};
  const DeviceAddress address = Map(fabric->bus(0), line);
  for (int round = 0; round < 10; ++round) {
    StartRally(fabric->bus(round % 2), 30, 3us + Time{round});
    StartCopy(fabric->bus(0), address, address);
    EXPECT_TRUE(fabric->bus(0).Pause(fabric->Now() + 1ms));
    fabric->RunFor(5us);
    EXPECT_TRUE(fabric->RunUntilIdle(1ms));
  }
  EXPECT_GT(fabric->statistics().frames_lost, 0U);
  EXPECT_TRUE(fabric->Finish().ok());
  return Contents(options.pcap_path) + std::to_string(fabric->Now().count());
}

TEST(FabricTest, NamesItsNics) {
  const auto fabric = Fabric::Create().value();
  EXPECT_EQ(fabric->identity(1).name, "skerry1");
  EXPECT_EQ(fabric->identity(1).ip.ToString(), "127.77.0.2");
  EXPECT_NE(fabric->identity(0).mac, fabric->identity(1).mac);
  EXPECT_THROW(fabric->bus(2), std::out_of_range);
}

TEST(FabricTest, NamesTheOptionOrFileThatIsWrong) {
  const auto message = [](const FabricOptions& options) {
    return Fabric::Create(options).error().message();
  };
  EXPECT_THAT(message({.nics = 65}), HasSubstr("nics"));
  EXPECT_THAT(message({.pcie = {.max_reads = 0}}), HasSubstr("max_reads"));
  EXPECT_THAT(message({.faults = {.loss = 1.5}}), HasSubstr("loss"));
  EXPECT_THAT(message({.faults = {.delay = std::nan("")}}), HasSubstr("faults.delay"));
  EXPECT_THAT(message({.setups = {{}, {.name = "skerry0"}}}), HasSubstr("setups[1].name repeats"));
  EXPECT_THAT(message({.pcap_path = TempFile("none/a")}), HasSubstr("none/a: No such file"));
  EXPECT_THAT(message({.wave = {.path = TempFile("none/b")}}), HasSubstr("none/b: No such file"));
}

TEST(FabricTest, ARegisterReadFollowsEarlierWritesAndTakesARoundTrip) {
  const auto fabric = Fabric::Create().value();
  const Time start = fabric->Now();
  fabric->bus(0).WriteRegister(kScratch, 42);
  EXPECT_EQ(fabric->Now(), start);
  EXPECT_EQ(fabric->bus(0).ReadRegister(kScratch), 42U);
  EXPECT_THAT(fabric->Now() - start, AllOf(Ge(500ns), Le(530ns)));
  EXPECT_EQ(fabric->bus(0).ReadRegister(1U << 20), Bus::kNoAnswer);
}

TEST(FabricTest, MoreWritesThanTheHostBuffersAllArriveInOrder) {
  const auto fabric = Fabric::Create({.hostile = true}).value();
  for (std::uint32_t value = 0; value <= 10'000; ++value) {
    fabric->bus(0).WriteRegister(kScratch, value);
  }
  EXPECT_EQ(fabric->bus(0).ReadRegister(kScratch), 10'000U);
}

TEST(FabricTest, APauseEndsWhenDataLandsAndOtherwiseAtItsDeadline) {
  const auto fabric = Fabric::Create().value();
  Bus& bus = fabric->bus(1);
  Line source{};
  Line target{};
  source.fill(std::byte{7});
  const Time start = bus.Now();
  StartCopy(bus, Map(bus, source), Map(bus, target));

  ASSERT_TRUE(bus.Pause(start + 1ms));
  EXPECT_THAT(target, Each(std::byte{7}));
  EXPECT_THAT(bus.Now() - start, AllOf(Ge(1000ns), Le(1080ns)));
  EXPECT_FALSE(bus.Pause(start + 1ms));
  EXPECT_EQ(bus.Now(), start + 1ms);
}

TEST(FabricTest, RefusedDmaIsAnAxiErrorAndIsRecorded) {
  const auto fabric = Fabric::Create().value();
  Bus& bus = fabric->bus(1);
  const Line line{};
  StartCopy(bus, 0x1000, Map(bus, line, DmaAccess::kReadOnly));
  ASSERT_TRUE(fabric->RunUntilIdle(1ms));

  EXPECT_EQ(bus.ReadRegister(kCopy), 0b10'10U);
  EXPECT_THAT(line, Each(std::byte{0}));
  EXPECT_THAT(fabric->dma_faults(),
              ElementsAre(Field(&DmaEvent::outcome, DmaEvent::Outcome::kUnmapped),
                          AllOf(Field(&DmaEvent::outcome, DmaEvent::Outcome::kReadOnly),
                                Field(&DmaEvent::nic, 1))));
}

TEST(FabricTest, TheInterruptIsALevel) {
  const auto fabric = Fabric::Create().value();
  Bus& bus = fabric->bus(0);
  const Time start = bus.Now();
  bus.WriteRegister(kInterrupt, 1);
  EXPECT_TRUE(bus.WaitForInterrupt(start + 1ms));
  EXPECT_THAT(bus.Now() - start, AllOf(Ge(500ns), Le(520ns)));
  EXPECT_TRUE(bus.WaitForInterrupt(start));

  bus.WriteRegister(kInterrupt, 0);
  bus.ReadRegister(kScratch);
  EXPECT_FALSE(bus.WaitForInterrupt(start + 1ms));
}

TEST(FabricTest, SleepsThroughALongTimerAndWakesOnTime) {
  const auto fabric = Fabric::Create().value();
  const Time due = fabric->Now() + 2s;
  StartRally(fabric->bus(0), 0, 2s);
  ASSERT_TRUE(fabric->RunUntil([&] { return fabric->statistics().frames_sent == 1; }, 3s));
  EXPECT_THAT(fabric->Now() - due, AllOf(Ge(250ns), Le(290ns)));
  EXPECT_LT(fabric->statistics().cycles_evaluated, 50U);
  EXPECT_GT(fabric->statistics().cycles_skipped, 999'000'000U);
}

TEST(FabricTest, TheCallerCanBeTheFarEndOfOneNic) {
  const auto fabric = Fabric::Create({.nics = 1}).value();
  std::vector<int> hops;
  fabric->ObserveFrames([&](const Frame& frame, const Fate& /*fate*/) {
    if (frame.sender == 0) {
      hops.push_back(static_cast<int>(frame.bytes[0]));
      EXPECT_TRUE(fabric->Inject(0, frame.bytes).ok());
    }
  });
  ASSERT_TRUE(fabric->Inject(0, std::array{std::byte{9}}, /*bad_fcs=*/true).ok());
  ASSERT_TRUE(fabric->Inject(0, std::array{std::byte{3}}).ok());
  ASSERT_TRUE(fabric->RunUntilIdle(1ms));
  EXPECT_THAT(hops, ElementsAre(2, 1, 0));
  EXPECT_FALSE(fabric->Inject(0, {}).ok());
  EXPECT_FALSE(fabric->Inject(1, std::array{std::byte{3}}).ok());
}

TEST(FabricTest, ARunDependsOnItsSeedAndNotOnSkippingOrWaves) {
  for (const bool hostile : {false, true}) {
    const std::string run = CaptureOfALossyRun({.hostile = hostile});
    EXPECT_TRUE(run == CaptureOfALossyRun({.hostile = hostile, .skip_idle = false}));
    EXPECT_TRUE(run ==
                CaptureOfALossyRun(
                    {.hostile = hostile, .wave = {.path = TempFile("w.fst"), .max_cycles = 300}}));
    EXPECT_FALSE(run == CaptureOfALossyRun({.seed = 2, .hostile = hostile}));
  }
}

TEST(FabricTest, OnlyAHostileNicPowersUpWithRandomState) {
  const auto scratch = [](const FabricOptions& options) {
    return Fabric::Create(options).value()->bus(0).ReadRegister(kScratch);
  };
  EXPECT_EQ(scratch({}), 0U);
  EXPECT_EQ(scratch({.hostile = true}), scratch({.hostile = true}));
  EXPECT_NE(scratch({.hostile = true}), scratch({.seed = 2, .hostile = true}));
}

TEST(FabricTest, AWaveformStopsAtItsLimitAndSaysWhen) {
  const auto record = [](std::uint64_t max_cycles) {
    const std::string path = TempFile("limit.fst");
    const auto fabric = Fabric::Create({.wave = {.path = path, .max_cycles = max_cycles}}).value();
    StartRally(fabric->bus(0), 255, 0ns);
    EXPECT_TRUE(fabric->RunUntilIdle(1ms));
    EXPECT_TRUE(fabric->Finish().ok());
    return std::pair(fabric->statistics().wave_cut_at, std::filesystem::file_size(path));
  };
  const auto [cut_at, cut_size] = record(20);
  const auto [never, whole_size] = record(0);
  EXPECT_TRUE(cut_at.has_value());
  EXPECT_FALSE(never.has_value());
  EXPECT_LT(cut_size, whole_size);
}

TEST(FabricTest, AFailedAssertionStopsTheRunAndNamesItselfTheNicAndTheTime) {
  std::string heard;
  const auto fabric = Fabric::Create({.on_failure = [&](const auto& m) { heard += m; }}).value();
  fabric->bus(1).WriteRegister(kTrip, 0);
  EXPECT_FALSE(fabric->RunUntilIdle(1ms));
  EXPECT_THAT(heard, ContainsRegex("^skerry1 at [0-9]+ ns: .*specimen_nic.sv.*NeverTripped_A"));
  EXPECT_EQ(fabric->bus(0).ReadRegister(kScratch), Bus::kNoAnswer);
  EXPECT_EQ(fabric->Finish().error().message(), heard);
}

TEST(FabricDeathTest, ABrokenBusRuleEndsTheProcessIfNobodyListens) {
  const auto fabric = Fabric::Create().value();
  StartCopy(fabric->bus(0), 0x1004, 0);
  EXPECT_DEATH(fabric->RunFor(1us),
               "skerry0 at [0-9]+ ns: AXI read burst .* 0x1004 is not aligned");
}

TEST(FabricTest, FabricsLiveSideBySideWithTimesOfTheirOwn) {
  const auto first = Fabric::Create().value();
  auto second = Fabric::Create().value();
  first->bus(0).WriteRegister(kScratch, 1);
  second->bus(0).WriteRegister(kScratch, 2);
  second->RunFor(1s);
  EXPECT_EQ(second->bus(0).ReadRegister(kScratch), 2U);
  second.reset();
  EXPECT_EQ(first->bus(0).ReadRegister(kScratch), 1U);
  EXPECT_LT(first->Now(), 1ms);
}

TEST(FabricTest, ThreadsShareAFabricWithoutMissingTheirData) {
  const auto fabric = Fabric::Create().value();
  const auto copy_many = [&](int nic) {
    Bus& bus = fabric->bus(nic);
    Line source{};
    Line target{};
    const DeviceAddress from = Map(bus, source);
    const DeviceAddress to = Map(bus, target);
    for (int round = 1; round < 200; ++round) {
      source.back() = static_cast<std::byte>(round);
      StartCopy(bus, from, to);
      const BusTime deadline = bus.Now() + 1ms;
      while (std::atomic_ref(target.back()).load() != source.back()) {
        ASSERT_TRUE(bus.Pause(deadline));
      }
    }
  };
  const std::jthread other(copy_many, 1);
  copy_many(0);
}

TEST(FabricTest, WithGraceAWaitOnAnIdleFabricHoldsOnForAnotherThread) {
  const auto fabric = Fabric::Create({.thread_grace = 60s}).value();
  const std::jthread other([&] {
    std::this_thread::sleep_for(20ms);
    fabric->bus(0).WriteRegister(kInterrupt, 1);
  });
  EXPECT_TRUE(fabric->bus(0).WaitForInterrupt(fabric->Now() + 1ms));
}

}  // namespace
}  // namespace skerry::sim
