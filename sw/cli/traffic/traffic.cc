#include <algorithm>
#include <string>
#include <utility>

#include "sim/setup/defaults.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/output.h"
#include "sw/cli/copy/files.h"
#include "sw/cli/traffic/commands.h"
#include "sw/cli/traffic/csv.h"
#include "sw/cli/traffic/figures.h"
#include "sw/cli/traffic/flow_file.h"
#include "sw/cli/traffic/load.h"
#include "sw/cli/traffic/network.h"
#include "sw/cli/traffic/output_file.h"

namespace skerry::cli {
namespace {

constexpr std::size_t kMostFileBytes = 16 << 20;

Result<std::string> ReadFile(const std::string& path) {
  SKERRY_ASSIGN_OR_RETURN(const auto source, Source::Open(path));
  std::string bytes(kMostFileBytes + 1, '\0');
  SKERRY_ASSIGN_OR_RETURN(const std::size_t size,
                          source->Read(std::as_writable_bytes(std::span(bytes))));
  if (size > kMostFileBytes) {
    return BadInput(fmt::format("{}: this is larger than {}", path, FormatBytes(kMostFileBytes)));
  }
  return bytes.substr(0, size);
}

NicNames NamesOf(FabricPlan plan) {
  plan.nics = FixesNics(plan) ? plan.nics : sim::kMaxNics;
  NicNames names;
  for (const sim::NicIdentity& nic : sim::IdentitiesOf(plan)) {
    names.push_back({nic.name, nic.ip.ToString()});
  }
  return names;
}

Error InFile(const std::string& path, const Error& error) {
  return {error.code(), fmt::format("{}: {}", path, error.message())};
}

double GbpsOf(const ListedFlow& listed, const LoadOutcome::Flow& flow) {
  return Rounded(GigabitsPerSecond(listed.bytes, flow.completion));
}

std::string AsCsv(const Load& load, const LoadOutcome& outcome) {
  std::string text = "source,destination,bytes,start_ns,algorithm,completion_ns,gbps\n";
  for (std::size_t id = 0; id < load.flows.size(); ++id) {
    const ListedFlow& listed = load.flows[id];
    const LoadOutcome::Flow& flow = outcome.flows[id];
    text += fmt::format("{},{},{},{},{},{},{}\n", CsvCell(flow.source), CsvCell(flow.destination),
                        listed.bytes, listed.start.count(), CsvCell(flow.algorithm),
                        flow.completion.count(), GbpsOf(listed, flow));
  }
  return text;
}

JsonList AsJson(const Load& load, const LoadOutcome& outcome) {
  JsonList flows;
  for (std::size_t id = 0; id < load.flows.size(); ++id) {
    const ListedFlow& listed = load.flows[id];
    const LoadOutcome::Flow& flow = outcome.flows[id];
    flows.push_back({{{"line", static_cast<std::uint64_t>(listed.line)},
                      {"source", flow.source},
                      {"destination", flow.destination},
                      {"bytes", listed.bytes},
                      {"start_ns", static_cast<std::uint64_t>(listed.start.count())},
                      {"algorithm", flow.algorithm},
                      {"completion_ns", static_cast<std::uint64_t>(flow.completion.count())},
                      {"gbps", GbpsOf(listed, flow)}}});
  }
  return flows;
}

void PrintFlows(const Load& load, const LoadOutcome& outcome) {
  std::vector<TableRow> rows = {
      {"flow", "source", "destination", "bytes", "start", "algorithm", "completion", "Gb/s"}};
  for (std::size_t id = 0; id < load.flows.size(); ++id) {
    const ListedFlow& listed = load.flows[id];
    const LoadOutcome::Flow& flow = outcome.flows[id];
    rows.push_back({std::to_string(id + 1), flow.source, flow.destination,
                    std::to_string(listed.bytes), FormatTime(listed.start), flow.algorithm,
                    FormatTime(flow.completion), fmt::format("{:.2f}", GbpsOf(listed, flow))});
  }
  PrintTable(rows);
}

void Report(const TrafficOptions& options, const Load& load, const LoadOutcome& outcome) {
  Distribution times;
  for (const LoadOutcome::Flow& flow : outcome.flows) {
    times.Add(flow.completion.count());
  }
  std::vector<LoadFigure> figures = {
      {"completion_p50_ns", times.Percentile(50), "from a flow's start until its last completion"},
      {"completion_p99_ns", times.Percentile(99), "the 99th percentile of the same"}};
  AddNetworkFigures(outcome, figures);
  if (options.json) {
    PrintFiguresAsJson(figures, outcome, AsJson(load, outcome));
    return;
  }
  PrintLine(stdout, "traffic (simulated)");
  PrintFlows(load, outcome);
  PrintLine(stdout, "all flows");
  PrintFigures(figures, outcome);
}

}  // namespace

Result<bool> BenchTraffic(const TrafficOptions& options, const FabricPlan& fabric) {
  const std::string& path = options.flows_path;
  SKERRY_RETURN_IF_ERROR(CheckFiles(fabric, {{"--flows", path == "-" ? "/dev/stdin" : path},
                                             {"--out", options.out_path},
                                             {"--plot", options.plot_path},
                                             {"--csv", options.csv_path}}));
  SKERRY_ASSIGN_OR_RETURN(std::string bytes, ReadFile(path));
  Result<FlowList> list = ParseFlows(std::move(bytes), NamesOf(fabric));
  if (!list) {
    return InFile(path, list.error());
  }
  for (const std::string& column : list->ignored_columns) {
    PrintLine(stderr, "skerry: {}: the column '{}' is ignored", path, column);
  }
  const Load load{.flows = std::move(list->flows)};
  int nics = fabric.nics;
  for (const ListedFlow& flow : load.flows) {
    nics = std::max({nics, flow.source + 1, flow.destination + 1});
  }
  SKERRY_ASSIGN_OR_RETURN(const FabricPlan plan, PlanNetwork(fabric, nics, options.network));
  SKERRY_ASSIGN_OR_RETURN(OutputFile out, OutputFile::Open({"--out", options.out_path}));
  const Result<LoadOutcome> outcome = RunLoad(load, options, plan);
  if (!outcome) {
    const Error& error = outcome.error();
    return error.message().starts_with("line ") ? InFile(path, error) : error;
  }
  if (out.wanted()) {
    SKERRY_RETURN_IF_ERROR(out.Write(AsCsv(load, *outcome)));
  }
  Report(options, load, *outcome);
  return outcome->algorithms.faults.empty();
}

}  // namespace skerry::cli
