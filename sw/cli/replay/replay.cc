#include "sw/cli/replay/replay.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/json.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"
#include "sw/cli/base/wave_flags.h"

namespace skerry::cli {
namespace {

// A recording may come from anybody, and must not steer the terminal. A script keeps its lines.
std::string Printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n') || c > '~'; }, '?');
  return text;
}

std::string Describe(const sim::Difference& difference, const sim::RecordingInfo& recording) {
  return fmt::format("cycle {}, at {} ns: {} {}", difference.cycle, difference.time.count(),
                     recording.nics.at(difference.nic).name, difference.what);
}

void Warn(const std::string& path, const sim::ReplayResult& result) {
  const sim::RecordingInfo& recording = result.recording;
  if (recording.cut) {
    PrintLine(stderr, "skerry: '{}' was cut short at {} ns, and replays up to there", path,
              recording.end.count());
  }
  if (recording.rtl != sim::RtlName()) {
    PrintLine(stderr, "skerry: '{}' was made by other RTL: {}, and this is {}", path,
              Printable(recording.rtl), sim::RtlName());
  }
  if (result.difference) {
    PrintLine(stderr, "skerry: the replay first differs in {}",
              Describe(*result.difference, recording));
  }
  if (result.failure) {
    PrintLine(stderr, "skerry: the simulation failed{}: {}",
              recording.failure ? ", as the recorded one did" : "", *result.failure);
  } else if (recording.failure && result.end == recording.end) {
    PrintLine(stderr, "skerry: the recorded simulation failed, and the replay does not: {}",
              Printable(*recording.failure));
  }
}

void PrintMembers(const sim::ReplayResult& result) {
  const sim::RecordingInfo& recording = result.recording;
  const auto nanoseconds = [](sim::Time time) { return static_cast<std::uint64_t>(time.count()); };
  JsonMembers members = {{"format", std::uint64_t{recording.version}},
                         {"title", Printable(recording.title)},
                         {"seed", recording.seed},
                         {"recorded_rtl", Printable(recording.rtl)},
                         {"rtl", sim::RtlName()},
                         {"recorded_ns", nanoseconds(recording.end)},
                         {"simulated_ns", nanoseconds(result.end)},
                         {"frames", result.statistics.frames_sent},
                         {"frames_lost", result.statistics.frames_lost}};
  if (recording.cut) {
    members.emplace_back("cut_ns", nanoseconds(recording.end));
  }
  if (result.difference) {
    members.emplace_back("differs_in_cycle", result.difference->cycle);
    members.emplace_back("difference", Describe(*result.difference, recording));
  }
  if (result.failure) {
    members.emplace_back("failure", *result.failure);
  }
  if (const auto& hit = result.statistics.wave_trigger) {
    members.emplace_back("trigger_ns", nanoseconds(hit->time));
  }
  PrintJson(members);
}

void PrintSummary(const sim::ReplayResult& result) {
  const sim::RecordingInfo& recording = result.recording;
  if (!recording.title.empty()) {
    PrintLine(stdout, "Recorded: {}", Printable(recording.title));
  }
  PrintLine(stdout, "Replayed {} of {} simulated on {}: {}, {} lost.{}", FormatTime(result.end),
            FormatTime(recording.end), FormatCount(recording.nics.size(), "NIC"),
            FormatCount(result.statistics.frames_sent, "frame"), result.statistics.frames_lost,
            result.difference ? "" : " Every cycle was as recorded.");
}

}  // namespace

Result<sim::ReplayResult> ReplayRecording(const std::string& path, sim::ReplayOptions options) {
  // It is first asked once the files have been created. Until then, an error is the user's.
  bool started = false;
  options.stop = [&started] {
    started = true;
    return StopRequested();
  };
  Result<sim::ReplayResult> result = sim::Replay(path, options);
  if (!result) {
    return started ? result.error() : AsRefusal(result.error());
  }
  SKERRY_RETURN_IF_ERROR(CheckNotStopped());
  Warn(path, *result);
  return result;
}

Result<bool> ReplayCommand(const ReplayCommandOptions& options, const FabricPlan& plan) {
  SKERRY_RETURN_IF_ERROR(CheckFiles(plan, {{"RECORDING", options.recording}}));
  // Before any file is created.
  SKERRY_ASSIGN_OR_RETURN(const sim::RecordingInfo recording,
                          sim::InspectRecording(options.recording));
  SKERRY_ASSIGN_OR_RETURN(auto probes, CreateProbes(plan));
  SKERRY_ASSIGN_OR_RETURN(const sim::ReplayResult result,
                          ReplayRecording(options.recording, {.pcap_path = plan.pcap_path,
                                                              .wave = plan.wave,
                                                              .probes = std::move(probes)}));
  std::vector<std::string> names(recording.nics.size());
  std::ranges::transform(recording.nics, names.begin(), &sim::NicIdentity::name);
  ReportOnWave(plan.wave, result.statistics, result.end, names);
  (options.json ? PrintMembers : PrintSummary)(result);
  return !result.difference && (!result.failure || recording.failure) &&
         (!plan.wave.trigger || result.statistics.wave_trigger);
}

}  // namespace skerry::cli
