// DCQCN's fixed-point steps, compiled for the host, against the paper's formulas in floating point.

#include <gtest/gtest.h>
#include <skerry/congestion.h>

#include <array>
#include <cmath>
#include <cstdint>

namespace {

constexpr double kFull = SKERRY_CC_FULL_RATE;
constexpr double kWeight = 1.0 / 256;
constexpr double kAdditive = kFull * 40 / 40'000;
constexpr double kHyper = kFull * 200 / 40'000;
constexpr double kRounding = 40;
constexpr std::uint32_t kPeriodNs = 55'000;

class DcqcnTest : public testing::Test {
 protected:
  double Hear(std::uint32_t type, std::uint32_t bytes = 0) {
    const skerry_cc_event event{
        .type = type, .count = 1, .time_ns = now_, .bytes = bytes, .max_rate = SKERRY_CC_FULL_RATE};
    results_.timer_ns = 0;
    skerry_cc_algorithm(context_.data(), &event, &results_);
    return results_.rate;
  }

  // Leaves the target at an eighth, and the rate at half of that.
  void CutFourTimes() {
    for (int cut = 1; cut <= 4; ++cut) ASSERT_EQ(Hear(SKERRY_CC_CNP), kFull / (1 << cut));
  }

  std::array<std::uint32_t, SKERRY_CC_CONTEXT_BYTES / 4> context_{};
  skerry_cc_results results_{.rate = SKERRY_CC_FULL_RATE, .events = skerry_cc_init()};
  std::uint32_t now_ = 0xFFFF'0000;
};

TEST_F(DcqcnTest, AlphaDecaysForEachPeriodWithoutACnpAndRisesAtEach) {
  double rate = Hear(SKERRY_CC_CNP);
  EXPECT_EQ(results_.timer_ns, kPeriodNs);
  now_ += 200 * kPeriodNs;
  double alpha = std::pow(1 - kWeight, 200);
  for (int cut = 0; cut < 6; ++cut) {
    const double next = Hear(SKERRY_CC_CNP);
    EXPECT_NEAR(next / rate, 1 - alpha / 2, 0.001) << cut;
    rate = next;
    alpha = (1 - kWeight) * alpha + kWeight;
  }
}

TEST_F(DcqcnTest, ItRecoversFastThenAddsThenHurriesOnceBytesHavePassedToo) {
  CutFourTimes();
  double target = kFull / 8;
  double rate = kFull / 16;
  for (int step = 1; step <= 12; ++step) {
    target += step < 5 ? 0 : kAdditive;
    rate = (rate + target) / 2;
    ASSERT_NEAR(Hear(SKERRY_CC_TIMER), rate, kRounding) << step;
  }
  for (int step = 1; step <= 9; ++step) {
    EXPECT_NEAR(Hear(SKERRY_CC_TRANSMIT, 5'000'000), rate, kRounding) << step;
    target += step > 5 ? kHyper * (step - 4) : kAdditive;
    rate = (rate + target) / 2;
    ASSERT_NEAR(Hear(SKERRY_CC_TRANSMIT, 5'000'000), rate, kRounding) << step;
  }
}

TEST_F(DcqcnTest, BackAtTheFullRateItWantsNoTimerAndNoTransmitEvents) {
  CutFourTimes();
  EXPECT_NE(results_.events & SKERRY_CC_TRANSMIT, 0U);

  int steps = 0;
  while (Hear(SKERRY_CC_TIMER) < kFull && steps < 2000) ++steps;

  EXPECT_NEAR(steps, kFull * 7 / 8 / kAdditive + 15, 10);
  EXPECT_EQ(results_.timer_ns, SKERRY_CC_STOP_TIMER);
  EXPECT_EQ(results_.events & SKERRY_CC_TRANSMIT, 0U);
}

}  // namespace
