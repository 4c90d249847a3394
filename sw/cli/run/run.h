#pragma once

#include <string>
#include <vector>

#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

// Every other code may be the command's.
inline constexpr int kExitRunFailed = 125;

struct RunOptions {
  std::vector<std::string> command;
  bool attach = false;
  std::string socket;        // With `attach`. Empty: where clients look for it.
  double stall_seconds = 5;  // 0: stalls are not reported.
};

// Runs the command with the verbs library and a daemon, and returns its exit code. If it died of a
// signal that was sent to this process, this one dies of it too. The process must have one thread,
// and the signal dispositions that it started with.
Result<int> RunCommand(const RunOptions& options, const FabricPlan& plan);

}  // namespace skerry::cli
