#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"
#include "sim/options.h"

namespace skerry::sim {

// "run.fst" has "run.gtkw".
std::string SaveFileOf(const std::string& wave_path);

// What GTKWave is to show when it opens.
struct WaveView {
  std::vector<std::string> nics{};  // The first one's groups are open.
  Time start{0};
  std::optional<Time> marker{};
};

// Writes GTKWave's save file for a finished waveform, unless one that somebody else wrote is there.
// Fails with kIo.
Result<void> WriteSaveFile(const std::string& wave_path, const WaveView& view);

}  // namespace skerry::sim
