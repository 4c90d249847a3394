#pragma once

#include <string>

#include "driver/result.h"
#include "sim/replay.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

struct ReplayCommandOptions {
  std::string recording;
  bool json = false;
};

// Writes the files that `plan` names. False if the run differs from its recording, fails where that
// did not, or never fires the waveform's trigger.
Result<bool> ReplayCommand(const ReplayCommandOptions& options, const FabricPlan& plan);

// sim::Replay for any command. It obeys a request to stop, and says on standard error if the file
// was cut short, if other RTL made it, and where the run differs or fails.
Result<sim::ReplayResult> ReplayRecording(const std::string& path, sim::ReplayOptions options);

}  // namespace skerry::cli
