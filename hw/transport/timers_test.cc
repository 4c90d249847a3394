#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <limits>

#include "hw/testing/bench.h"
#include "timers_bench.h"

namespace skerry::bench {
namespace {

using namespace receive_pkg;

constexpr std::uint64_t kNever = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t kCycleNs = 4;
constexpr std::uint64_t kTickNs = 1024;

class TimersTest : public Bench<Vtimers> {
 protected:
  TimersTest() {
    dut.time_ns_i = Random(0, 1ULL << 62);
    Advance(timers::NumQps + 1);
  }

  void Advance(std::uint64_t cycles) {
    for (; cycles > 0; --cycles) {
      dut.time_ns_i += kCycleNs;
      Tick();
    }
  }

  void SetTimer(const timer_setting_t& setting) {
    Set(dut.set_i, setting);
    dut.set_valid_i = 1;
    Advance(1);
    dut.set_valid_i = 0;
  }

  // Skips idle time as a simulator does. Returns when a timer expired, or kNever.
  std::uint64_t AwaitExpiry() {
    for (int quiet = 0; dut.expired_valid_o == 0; Advance(1)) {
      quiet = dut.busy_o != 0 ? 0 : quiet + 1;
      if (quiet < 8) continue;
      if (dut.wake_at_o == kNever) return kNever;
      dut.time_ns_i = dut.wake_at_o - kCycleNs;
    }
    return dut.time_ns_i;
  }

  void ExpectWait(const timer_setting_t& setting, std::uint64_t nanoseconds) {
    const std::uint64_t start = dut.time_ns_i;
    SetTimer(setting);
    const std::uint64_t waited = AwaitExpiry() - start;
    EXPECT_GE(waited, nanoseconds) << setting;
    EXPECT_LE(waited, nanoseconds + 3 * kTickNs) << setting;
    EXPECT_EQ(dut.expired_qp_o, setting.qp);
    SetTimer({.qp = setting.qp, .kind = TimerOff});
  }
};

TEST_F(TimersTest, TimeOutCodesDoubleFrom8192Nanoseconds) {
  for (std::uint8_t code = 1; code < 32; ++code) {
    ExpectWait({.qp = 3, .kind = TimerAck, .code = code}, 4096ULL << code);
  }
}

TEST_F(TimersTest, TimeOutCodeZeroNeverExpires) {
  SetTimer({.qp = 3, .kind = TimerAck, .code = 0});
  EXPECT_EQ(AwaitExpiry(), kNever);
}

TEST_F(TimersTest, NotReadyCodesWaitAsTheVerbsManualSays) {
  constexpr std::array<std::uint64_t, 32> kMicroseconds = {
      655360, 10,    20,    30,    40,    60,     80,     120,    160,    240,   320,
      480,    640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240, 15360,
      20480,  30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520};
  for (std::uint8_t code = 0; code < 32; ++code) {
    ExpectWait({.qp = 15, .kind = TimerNotReady, .code = code}, kMicroseconds.at(code) * 1000);
  }
}

TEST_F(TimersTest, ExpireInTheOrderOfTheirDeadlines) {
  SetTimer({.qp = 0, .kind = TimerAck, .code = 9});
  SetTimer({.qp = 7, .kind = TimerAck, .code = 2});
  SetTimer({.qp = 9, .kind = TimerAck, .code = 1});
  SetTimer({.qp = 9, .kind = TimerAck, .code = 5});

  for (const std::uint16_t qp : {7, 9, 0}) {
    ASSERT_NE(AwaitExpiry(), kNever);
    EXPECT_EQ(dut.expired_qp_o, qp);
    SetTimer({.qp = qp, .kind = TimerOff});
  }
  EXPECT_EQ(AwaitExpiry(), kNever);
}

TEST_F(TimersTest, TheScanForOneTimerLeavesOneThatIsATickLater) {
  SetTimer({.qp = 5, .kind = TimerAck, .code = 1});
  Advance(kTickNs / kCycleNs - 1);
  const std::uint64_t start = dut.time_ns_i;
  SetTimer({.qp = 2, .kind = TimerAck, .code = 1});

  ASSERT_NE(AwaitExpiry(), kNever);
  ASSERT_EQ(dut.expired_qp_o, 5);
  SetTimer({.qp = 5, .kind = TimerOff});
  EXPECT_GE(AwaitExpiry() - start, 8192U);
  EXPECT_EQ(dut.expired_qp_o, 2);
}

TEST_F(TimersTest, ANewSettingWithdrawsAnExpiryAtOnce) {
  SetTimer({.qp = 5, .kind = TimerAck, .code = 1});
  ASSERT_NE(AwaitExpiry(), kNever);

  SetTimer({.qp = 5, .kind = TimerAck, .code = 4});

  for (int cycle = 0; cycle < 100; ++cycle, Advance(1)) ASSERT_EQ(dut.expired_valid_o, 0);
}

}  // namespace
}  // namespace skerry::bench
