#include <gtest/gtest-spi.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "specimen_bench.h"

namespace skerry::bench {
namespace {

using specimen_pkg::header_t;
using specimen_pkg::item_t;

template <class Base>
class WithStreams : public Base {
 protected:
  StreamSource<item_t> in_{*this,
                           {&this->dut.in_valid_i, &this->dut.in_ready_o, {&this->dut.in_i}}};
  StreamSink<item_t> out_{*this,
                          {&this->dut.out_valid_o, &this->dut.out_ready_i, {&this->dut.out_o}}};
};
using BenchTest = WithStreams<Bench<Vspecimen>>;
using StalledBenchTest = WithStreams<StalledBench<Vspecimen>>;

TEST_P(StalledBenchTest, CarriesEveryFieldOfAPackedStruct) {
  std::vector<item_t> expected;
  for (int i = 0; i < 200; ++i) {
    auto item = RandomValue<item_t>();
    item.header.kind = specimen_pkg::Pass;
    in_.Send(item);
    item.header.serial = (item.header.serial + specimen::Step) & 0xFFFFFF;
    expected.push_back(item);
  }
  EXPECT_EQ(out_.ReceiveMany(200), expected);
}

TEST_P(StalledBenchTest, RunsAtFullRateOnlyWithoutStalls) {
  in_.SendAll(std::vector<item_t>(100));
  out_.ReceiveMany(100);
  const bool stalls = GetParam().idle > 0 || GetParam().back_pressure > 0;
  EXPECT_EQ(out_.transfer_cycles().back() > 100, stalls);
}

TEST_P(StalledBenchTest, CarriesBytesOfAnyLengthAtAnyOffset) {
  for (std::size_t size = 0; size <= 200; ++size) {
    const Bytes bytes = RandomBytes(size);
    in_.SendAll(ToBeats<item_t>(*this, bytes, Random(0, 63)));
    EXPECT_EQ(FromBeats(ReceiveBeats(out_)), bytes);
  }
}

INSTANTIATE_WITH_STALLS(StalledBenchTest);

TEST_F(BenchTest, MirrorsParametersAndWidths) {
  EXPECT_EQ(specimen::Step, 5);
  EXPECT_EQ(specimen_pkg::Tags, 3U);
  EXPECT_EQ(item_t::kWidth, 26 + 15 + 577);
}

TEST_F(BenchTest, PacksTheFirstFieldHighest) {
  Set(dut.in_i, item_t{.header = {.kind = specimen_pkg::Fickle}, .tags = {1, 0, 0}, .last = true});
  EXPECT_EQ(dut.in_i[0], 1U);
  EXPECT_EQ(dut.in_i[577 / 32], 1U << 577 % 32);
  EXPECT_EQ(dut.in_i[617 / 32], 1U << 617 % 32);
  EXPECT_EQ(Get<item_t>(dut.in_i).header.kind, specimen_pkg::Fickle);
}

TEST_F(BenchTest, PrintsFieldsByName) {
  EXPECT_EQ(testing::PrintToString(header_t{.kind = specimen_pkg::Fickle, .serial = 0x2A}),
            "{kind: Fickle, serial: 0x2a}");
}

TEST_F(BenchTest, RefusesAValueTooWideForItsField) {
  EXPECT_THROW(in_.Send({.header = {.serial = 1 << 24}}), std::out_of_range);
}

TEST_F(BenchTest, DrivesOneLaneOfConcatenatedPorts) {
  StreamSource<int> source(
      *this,
      {.valid = &dut.lane_valid_i, .payload = {&dut.lane_high_i, &dut.lane_low_i}, .lane = 1});
  StreamMonitor<int> lane0(*this, {.valid = &dut.lane_valid_o, .payload = {&dut.lane_o}});
  StreamMonitor<int> lane1(*this,
                           {.valid = &dut.lane_valid_o, .payload = {&dut.lane_o}, .lane = 1});
  source.Send(0x5A);
  EXPECT_EQ(lane1.Receive(), 0x5A);
  EXPECT_TRUE(lane0.received().empty());
}

TEST_F(BenchTest, StartsDataRegistersAtRandom) {
  EXPECT_FALSE(dut.out_valid_o);
  EXPECT_NE(Get<item_t>(dut.out_o).keep, 0U);
}

TEST_F(BenchTest, ResetForgetsWhatWasInFlight) {
  out_.set_stall_probability(1);
  in_.SendAll(std::vector<item_t>(3));
  Tick(5);
  EXPECT_EQ(in_.pending(), 2U);
  Reset();
  out_.set_stall_probability(0);
  Tick(5);
  EXPECT_TRUE(out_.received().empty());
}

TEST_F(BenchTest, AWaitEndsAtItsDeadline) {
  EXPECT_THROW(out_.Receive(/*deadline=*/10), std::runtime_error);
  EXPECT_EQ(cycle(), 10U);
}

TEST_F(BenchTest, AFailedAssertionEndsTheTest) {
  in_.Send({.header = {.kind = specimen_pkg::Forbidden}});
  EXPECT_THROW(Tick(), std::runtime_error);
}

TEST_F(BenchTest, AnOfferThatChangesWhileStalledFailsTheTest) {
  out_.set_stall_probability(1);
  in_.Send({.header = {.kind = specimen_pkg::Fickle}});
  EXPECT_NONFATAL_FAILURE(Tick(3), "The stalled offer on out_valid_o changed in cycle 2");
}

// A bench that a test can make under settings of its own.
class LooseBench : public Bench<Vspecimen> {
  void TestBody() override {}
};

TEST(BenchSettingsTest, TheSeedFixesTheRun) {
  const auto run = [](const char* seed) {
    setenv("SKERRY_SEED", seed, /*replace=*/1);
    LooseBench bench;
    return std::pair(bench.Get<item_t>(bench.dut.out_o).keep, bench.RandomBytes(8));
  };
  const auto first = run("7");
  const auto other = run("8");
  EXPECT_EQ(run("7"), first);
  EXPECT_NE(other.first, first.first);
  EXPECT_NE(other.second, first.second);
  EXPECT_THROW(run("7x"), std::invalid_argument);
  unsetenv("SKERRY_SEED");
}

TEST(BenchSettingsTest, WritesAWaveOnRequest) {
  setenv("SKERRY_WAVES", "1", /*replace=*/1);
  setenv("TEST_UNDECLARED_OUTPUTS_DIR", testing::TempDir().c_str(), /*replace=*/1);
  LooseBench().Tick(10);
  unsetenv("SKERRY_WAVES");
  EXPECT_GT(
      std::filesystem::file_size(testing::TempDir() + "BenchSettingsTest.WritesAWaveOnRequest.fst"),
      500U);
}

}  // namespace
}  // namespace skerry::bench
