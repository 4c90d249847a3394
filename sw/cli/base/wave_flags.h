#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"
#include "sim/options.h"
#include "sim/statistics.h"
#include "sw/cli/base/flags.h"

namespace skerry::cli {

// What the command line says about the waveform.
struct WaveFlags {
  std::string path;
  std::optional<sim::Time> start;
  std::optional<sim::Time> end;
  std::optional<std::uint64_t> cycles;
  std::vector<std::string> nics;
  std::vector<std::string> blocks;
  std::optional<sim::WaveTrigger> trigger;
  std::optional<sim::Time> before;
  std::optional<sim::Time> after;
};

// They store into `flags`.
std::vector<Flag> ListWaveFlags(WaveFlags& flags);

Result<sim::WaveOptions> PlanWave(const WaveFlags& flags);

// The simulator's refusal of an option or a file, as bad input and in the command line's terms.
Error AsRefusal(const Error& error);

// Says on standard error where the trigger fired, and why the waveform is short or missing.
void ReportOnWave(const sim::WaveOptions& wave, const sim::Statistics& statistics, sim::Time end,
                  const std::vector<std::string>& nic_names);

}  // namespace skerry::cli
