#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <map>

#include "hw/testing/bench.h"
#include "timing_wheel_bench.h"

namespace skerry::bench {
namespace {

constexpr std::uint64_t kNever = ~0ULL;
constexpr std::uint64_t kCycleNs = 4;
constexpr std::uint64_t kTickNs = 512;

// A user of the wheel, which keeps the deadlines and sleeps again after an early alarm.
class TimingWheelTest : public Bench<Vtiming_wheel> {
 protected:
  TimingWheelTest() {
    dut.time_ns_i = (Random(1, 1000) << 32) - 100'000;  // The low word wraps soon.
    dut.alarm_ready_i = 1;
    for (unsigned cycle = 0; cycle <= timing_wheel::Ids; ++cycle) Step();
  }

  void Sleep(unsigned id, std::uint64_t nanoseconds) {
    unplaced_[id] = deadlines_[id] = dut.time_ns_i + nanoseconds;
  }

  void Step() {
    if (dut.sleep_valid_i == 0 && !unplaced_.empty()) {
      const auto sleep = unplaced_.extract(unplaced_.begin());
      dut.sleep_valid_i = 1;
      dut.sleep_id_i = sleep.key();
      dut.sleep_until_i = static_cast<std::uint32_t>(sleep.mapped());
    }
    const bool taken = dut.sleep_valid_i != 0 && dut.sleep_ready_o != 0;
    if (dut.alarm_valid_o != 0) Hear(dut.alarm_id_o);
    dut.time_ns_i += kCycleNs;
    Tick();
    if (taken) dut.sleep_valid_i = 0;
    quiet_ = dut.busy_o != 0 || dut.sleep_valid_i != 0 || !unplaced_.empty() ? 0 : quiet_ + 1;
  }

  // Skips idle time as a simulator does.
  void RunUntil(std::uint64_t end) {
    while (dut.time_ns_i < end) {
      Step();
      if (quiet_ < 16) continue;
      const std::uint64_t next = std::min<std::uint64_t>(dut.wake_at_o, end);
      if (next == kNever) return;
      dut.time_ns_i = std::max<std::uint64_t>(dut.time_ns_i, next - kCycleNs);
    }
  }

  std::map<unsigned, std::uint64_t> deadlines_;
  std::uint64_t latest_ = 0;
  int alarms_ = 0;

 private:
  void Hear(unsigned id) {
    ++alarms_;
    const auto found = deadlines_.find(id);
    if (found == deadlines_.end()) return;
    if (dut.time_ns_i < found->second) {
      unplaced_[id] = found->second;
    } else {
      latest_ = std::max<std::uint64_t>(latest_, dut.time_ns_i - found->second);
      deadlines_.erase(found);
    }
  }

  std::map<unsigned, std::uint64_t> unplaced_;
  int quiet_ = 0;
};

TEST_F(TimingWheelTest, ASleepOfAnyLengthEndsWithinATickAndFewAlarms) {
  for (std::uint64_t nanoseconds = 1; nanoseconds < 40'000'000;
       nanoseconds += nanoseconds / 3 + 1) {
    alarms_ = 0;
    Sleep(5, nanoseconds);
    RunUntil(kNever);
    ASSERT_TRUE(deadlines_.empty()) << nanoseconds;
    ASSERT_LE(latest_, kTickNs + 200) << nanoseconds;
    ASSERT_LE(alarms_, nanoseconds < 60'000 ? 1 : 2 + nanoseconds / 8'000'000) << nanoseconds;
  }
}

TEST_F(TimingWheelTest, SleepersThatKeepChangingTheirMindsAllWakeInTime) {
  for (int change = 0; change < 4000; ++change) {
    Sleep(Random(0, timing_wheel::Ids - 1), Random(0, 1ULL << Random(6, 22)));
    RunUntil(dut.time_ns_i + Random(0, 1ULL << Random(4, 15)));
  }
  RunUntil(kNever);

  EXPECT_TRUE(deadlines_.empty());
  EXPECT_LE(latest_, 3 * kTickNs);
}

TEST_F(TimingWheelTest, OneSlotHoldsEveryId) {
  const std::uint64_t deadline = dut.time_ns_i + 20'000;
  for (unsigned id = 0; id < timing_wheel::Ids; ++id) Sleep(id, deadline - dut.time_ns_i);
  RunUntil(kNever);

  EXPECT_TRUE(deadlines_.empty());
  EXPECT_EQ(alarms_, timing_wheel::Ids);
}

}  // namespace
}  // namespace skerry::bench
