#include "tests/support/evidence.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>
#include <utility>

#include "sim/probe.h"
#include "sim/replay.h"
#include "tests/support/random.h"

namespace skerry::cosim {
namespace {

constexpr std::uint64_t kWaveCycles = 40'000;

std::string Environment(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

std::string FullName() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return std::string(test.test_suite_name()) + "." + test.name();
}

std::string RepeatingCommand() {
  return "tools/bazel test " + Environment("TEST_TARGET", "TARGET") +
         " --test_filter=" + FullName() +
         " --test_env=SKERRY_SEED=" + std::to_string(SeedFromEnvironment()) +
         (std::getenv("SKERRY_HOSTILE") != nullptr ? " --test_env=SKERRY_HOSTILE=1" : "") +
         (IsLongRun() ? " --config=long" : "");
}

}  // namespace

std::string TestName() {
  std::string name = FullName();
  std::ranges::replace(name, '/', '.');
  return name;
}

// Knows the time at which waves must start to show what led up to the test's first failure.
class Evidence::FailureClock final : public sim::Probe {
 public:
  sim::Time start() const { return marks_[cycles_ / kCyclesAMark % marks_.size()]; }

  void OnCycle(int /*nic*/, sim::Time time, const sim::Inputs& /*in*/,
               const sim::Outputs& /*out*/) override {
    if (failed_ || ++cycles_ % kCyclesAMark != 0) {
      return;
    }
    failed_ = testing::Test::HasFailure();
    marks_[(cycles_ / kCyclesAMark - 1) % marks_.size()] = time;
  }

 private:
  static constexpr std::uint64_t kCyclesAMark = 1024;

  std::array<sim::Time, 30> marks_{};  // They span less than kWaveCycles.
  std::uint64_t cycles_ = 0;
  bool failed_ = false;
};

Evidence::Evidence() : stem_(Environment("TEST_UNDECLARED_OUTPUTS_DIR", ".") + "/" + TestName()) {}

void Evidence::Configure(sim::FabricOptions& options) const {
  options.record_path = stem_ + ".rec";
  options.title = RepeatingCommand();
  if (std::getenv("SKERRY_WAVES") != nullptr) {
    options.wave.path = stem_ + ".fst";
    options.pcap_path = stem_ + ".pcapng";
  }
}

sim::FabricOptions Evidence::Watch(sim::FabricOptions options) {
  last_ = options;
  begun_at_ = sim::Time{0};
  clock_ = std::make_shared<FailureClock>();
  options.probes.push_back(clock_);
  return options;
}

bool Evidence::Keep() {
  if (!clock_ || std::exchange(kept_, true)) {
    return kept_;
  }
  std::ofstream(stem_ + ".txt") << "The fabric's seed: " << last_.seed << "\n"
                                << RepeatingCommand() << "\n";
  if (!last_.record_path.empty()) {
    const sim::ReplayOptions files{.pcap_path = stem_ + ".pcapng",
                                   .wave = {.path = stem_ + ".fst",
                                            .start = std::max(begun_at_, clock_->start()),
                                            .max_cycles = kWaveCycles}};
    if (const auto replayed = sim::Replay(last_.record_path, files); !replayed) {
      std::cout << "There is no capture and no waveform: " << replayed.error().message() << "\n";
    }
  }
  std::cout << "The seed, recording, capture and waves are " << TestName()
            << ".* in the test's outputs, under bazel-testlogs. To repeat it:\n  "
            << RepeatingCommand() << "\n";
  return true;
}

void Evidence::Discard() const {
  std::error_code ignored;
  std::filesystem::remove(stem_ + ".rec", ignored);
}

}  // namespace skerry::cosim
