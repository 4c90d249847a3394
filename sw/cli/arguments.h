#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"
#include "sw/cli/bench/bench.h"
#include "sw/cli/cc/cc.h"
#include "sw/cli/check/check.h"
#include "sw/cli/copy/copy.h"
#include "sw/cli/devices/devices.h"
#include "sw/cli/qemu/qemu.h"
#include "sw/cli/replay/replay.h"
#include "sw/cli/report/report.h"
#include "sw/cli/run/run.h"
#include "sw/cli/selftest/selftest.h"
#include "sw/cli/serve/serve.h"
#include "sw/cli/status/status.h"
#include "sw/cli/traffic/commands.h"

namespace skerry::cli {

struct DemoOptions {
  enum class Name { kTour, kPingPong, kOneSided, kTimedSend };

  Name name = Name::kTour;
  std::optional<std::chrono::microseconds> interval{};  // Of kTimedSend.
};

// The help or the version: there is nothing to do but print it.
struct Notice {
  std::string text;
};

struct Arguments {
  std::variant<Notice, DemoOptions, CopyOptions, CheckOptions, BenchOptions, IncastOptions,
               TrafficOptions, RunOptions, ServeOptions, QemuOptions, StatusOptions, CcOptions,
               ReplayCommandOptions, ReportOptions, DevicesOptions, SelftestOptions>
      command;
  FabricFlags fabric{};
};

// `words` lacks the program's name. An error names the argument at fault.
Result<Arguments> ParseArguments(std::vector<std::string> words);

inline bool IsRun(const std::vector<std::string>& words) {
  return !words.empty() && words.front() == "run";
}

}  // namespace skerry::cli
