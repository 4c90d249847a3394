#include "sw/cli/base/fabric_run.h"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

#include "driver/congestion.h"
#include "sim/timeline/timeline.h"
#include "sim/wave/save_file.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/stats.h"
#include "sw/cli/base/wave_flags.h"

namespace skerry::cli {
namespace {

std::vector<std::string> NamesOf(const sim::Fabric& fabric) {
  std::vector<std::string> names;
  names.reserve(fabric.nics());
  for (int nic = 0; nic < fabric.nics(); ++nic) {
    names.push_back(fabric.identity(nic).name);
  }
  return names;
}

Stats Collect(const sim::Fabric& fabric, const CounterReader& read_counters) {
  // These come first, as time passes while counters are read.
  Stats stats{.simulated_time = fabric.Now(), .fabric = fabric.statistics()};
  for (int nic = 0; nic < fabric.nics(); ++nic) {
    auto counters = read_counters(nic);
    stats.nics.push_back(
        {fabric.identity(nic).name, counters ? std::optional(std::move(*counters)) : std::nullopt});
  }
  return stats;
}

Result<void> Explain(const Result<void>& outcome, const Result<void>& finished) {
  if (!finished && finished.error().code() == ErrorCode::kDeviceFailure) {
    return Failed("the simulation failed: " + finished.error().message());
  }
  return outcome ? finished : outcome;
}

}  // namespace

Result<void> CheckFiles(const FabricPlan& plan, std::vector<FileArgument> files) {
  files.push_back({"--fabric", plan.file});
  if (const std::string& algorithm = plan.congestion_control;
      algorithm != "none" && std::ranges::count(CongestionControl::Shipped(), algorithm) == 0) {
    files.push_back({"--cc", algorithm});
  }
  for (const std::string& path : plan.ports) {
    files.push_back({"--port", path});
  }
  for (const std::string& path : plan.uplinks) {
    files.push_back({"--uplink", path});
  }
  const std::string save_file = plan.wave.path.empty() ? "" : sim::SaveFileOf(plan.wave.path);
  for (const FileArgument& output : {FileArgument{"--pcap", plan.pcap_path},
                                     {"--wave", plan.wave.path},
                                     {"--wave's save file", save_file},
                                     {"--timeline", plan.timeline_path},
                                     {"--record", plan.record_path},
                                     {"--stats", plan.stats_path}}) {
    if (IsOpenAs(output.path, STDOUT_FILENO)) {
      return BadInput(output.role + " cannot share standard output with the command's report");
    }
    files.push_back(output);
  }
  return RequireDistinct(files);
}

Result<std::vector<std::shared_ptr<sim::Probe>>> CreateProbes(const FabricPlan& plan) {
  std::vector<std::shared_ptr<sim::Probe>> probes = plan.probes;
  if (!plan.timeline_path.empty()) {
    auto timeline = sim::CreateTimeline(plan.timeline_path);
    if (!timeline) {
      return AsRefusal(timeline.error());
    }
    probes.push_back(std::move(*timeline));
  }
  return probes;
}

Result<std::unique_ptr<sim::Fabric>> StartFabric(const FabricPlan& plan) {
  if (!plan.stats_path.empty()) {
    SKERRY_RETURN_IF_ERROR(CreateStatsFile(plan.stats_path));
  }
  sim::FabricOptions options = static_cast<const sim::FabricOptions&>(plan);
  SKERRY_ASSIGN_OR_RETURN(options.probes, CreateProbes(plan));
  options.on_failure = [](const std::string& /*message*/) {};
  auto fabric = sim::Fabric::Create(options);
  if (fabric) {
    return fabric;
  }
  const Error& error = fabric.error();
  if (!plan.stats_path.empty()) {
    (void)WriteStats(plan.stats_path, {.error = error.message()});
  }
  return AsRefusal(error);
}

Result<void> FinishFabric(const FabricPlan& plan, sim::Fabric& fabric,
                          const CounterReader& read_counters, const Result<void>& outcome,
                          std::vector<Stats::Socket> sockets) {
  Result<void> result = Explain(outcome, fabric.Finish());
  ReportOnWave(plan.wave, fabric.statistics(), fabric.Now(), NamesOf(fabric));
  if (plan.stats_path.empty()) {
    return result;
  }
  Stats stats = Collect(fabric, read_counters);
  stats.sockets = std::move(sockets);
  stats.error = result ? "" : result.error().message();
  const Result<void> written = WriteStats(plan.stats_path, stats);
  return result ? written : result;
}

}  // namespace skerry::cli
