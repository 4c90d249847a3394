#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/output.h"
#include "sw/cli/traffic/commands.h"
#include "sw/cli/traffic/figures.h"
#include "sw/cli/traffic/load.h"
#include "sw/cli/traffic/network.h"

namespace skerry::cli {
namespace {

constexpr int kDefaultSenders = 8;
constexpr sim::Time kDefaultDuration = std::chrono::milliseconds{30};

void Report(const IncastOptions& options, const Load& load, const LoadOutcome& outcome) {
  const Monitor::Summary& summary = outcome.summary;
  std::vector<LoadFigure> figures = {
      {"utilisation", summary.utilisation, "of the busiest link, by frames that were of use"},
      {"throughput_gbps", summary.throughput_gbps, "payload delivered"},
      {"jain_index", summary.jain_index, "1 if all flows delivered the same"}};
  AddNetworkFigures(outcome, figures);
  if (!options.json) {
    PrintLine(stdout, "incast (simulated): {} into {} under {}, from {} to {}",
              FormatCount(load.flows.size(), "flow"), outcome.flows.front().destination,
              outcome.flows.front().algorithm, FormatTime(load.warm_up),
              FormatTime(load.duration.value_or(kDefaultDuration)));
    PrintFigures(figures, outcome);
    return;
  }
  JsonList flows;
  for (std::size_t id = 0; id < outcome.flows.size(); ++id) {
    flows.push_back({{{"source", outcome.flows[id].source},
                      {"destination", outcome.flows[id].destination},
                      {"algorithm", outcome.flows[id].algorithm},
                      {"gbps", Rounded(summary.flow_gbps[id])}}});
  }
  PrintFiguresAsJson(figures, outcome, std::move(flows));
}

}  // namespace

Result<bool> BenchIncast(const IncastOptions& options, const FabricPlan& fabric) {
  SKERRY_RETURN_IF_ERROR(
      CheckFiles(fabric, {{"--plot", options.plot_path}, {"--csv", options.csv_path}}));
  const sim::Time duration = options.duration.value_or(kDefaultDuration);
  Load load{.duration = duration, .warm_up = options.warm_up.value_or(duration / 3)};
  if (load.warm_up >= duration) {
    return BadInput(
        fmt::format("--warm-up must be less than --duration, which is {}", FormatTime(duration)));
  }
  const int senders =
      options.senders.value_or(FixesNics(fabric) ? std::max(fabric.nics - 1, 1) : kDefaultSenders);
  const int receiver = FixesNics(fabric) ? fabric.nics - 1 : senders;
  if (senders > receiver) {
    return BadInput(fmt::format("--senders is {}, and '{}' has only {} besides the receiver",
                                senders, fabric.file, FormatCount(receiver, "NIC")));
  }
  SKERRY_ASSIGN_OR_RETURN(FabricPlan plan, PlanNetwork(fabric, receiver + 1, options.network));
  if (options.receiver_gbps) {
    plan.setups.resize(plan.nics);
    std::optional<sim::LinkOptions>& link = plan.setups[receiver].link;
    link = {.gbps = *options.receiver_gbps, .latency = link.value_or(plan.link).latency};
  }
  for (int sender = 0; sender < senders; ++sender) {
    load.flows.insert(load.flows.end(), options.flows_per_sender.value_or(1),
                      {.source = sender,
                       .destination = receiver,
                       .bytes = std::numeric_limits<std::uint64_t>::max()});
  }
  SKERRY_ASSIGN_OR_RETURN(const LoadOutcome outcome, RunLoad(load, options, plan));
  Report(options, load, outcome);
  return outcome.algorithms.faults.empty();
}

}  // namespace skerry::cli
