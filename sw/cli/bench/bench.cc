#include "sw/cli/bench/bench.h"

#include <algorithm>
#include <array>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/bench/figures.h"
#include "sw/cli/bench/on_device.h"
#include "sw/cli/bench/report.h"
#include "sw/cli/traffic/output_file.h"

namespace skerry::cli {
namespace {

constexpr std::size_t kListColumns = 100;

bool IsNamed(const Experiment& experiment, const std::string& name) {
  return experiment.suite == name ||
         std::ranges::find(experiment.figures, name, &Figure::name) != experiment.figures.end();
}

Result<std::vector<Experiment>> Choose(const BenchOptions& options, bool on_device) {
  std::vector<std::string> names = options.names;
  if (names.empty()) {
    names = {"bandwidth", "rate", "latency"};
  }
  std::vector<Experiment> experiments = Experiments();
  for (const std::string& name : names) {
    if (std::ranges::none_of(experiments, [&](const auto& each) { return IsNamed(each, name); })) {
      return BadInput(
          fmt::format("there is no suite or figure '{}'. There are:\n{}", name, ListSuites()));
    }
    const auto fits = [&](const auto& each) { return IsNamed(each, name) && each.run_on_device; };
    if (on_device && std::ranges::none_of(experiments, fits)) {
      return BadInput(fmt::format("'{}' needs a fabric of its own, so leave out --device", name));
    }
  }
  const auto named = [&names](const Experiment& each) {
    return std::ranges::any_of(names, [&](const auto& name) { return IsNamed(each, name); });
  };
  const auto gives_a_point = [&](const Experiment& each) {
    return named(each) && each.figures.front().place;
  };
  if (!(options.plot_path.empty() && options.csv_path.empty()) &&
      std::ranges::none_of(experiments, gives_a_point)) {
    names.emplace_back("sizes");
  }
  std::erase_if(experiments, [&](const Experiment& each) {
    return (on_device && !each.run_on_device) || !named(each);
  });
  return experiments;
}

class Runner {
 public:
  Runner(const BenchOptions& options, const FabricPlan& fabric, FigureReport& report)
      : options_(options), fabric_(fabric), report_(report) {}

  // A capture, a waveform or statistics hold one fabric: the shared one if any experiment runs on
  // it, and otherwise the first.
  Result<void> Run(const std::vector<Experiment>& experiments) {
    if (std::ranges::all_of(experiments, [](const auto& each) { return !!each.change_platform; })) {
      return RunEach(experiments, nullptr);
    }
    return Testbed::Run(fabric_, [&](Testbed& shared) {
      StopRecording();
      return RunEach(experiments, &shared);
    });
  }

 private:
  void StopRecording() {
    fabric_.pcap_path.clear();
    fabric_.wave = {};
    fabric_.timeline_path.clear();
    fabric_.record_path.clear();
    fabric_.stats_path.clear();
  }

  Result<void> RunEach(const std::vector<Experiment>& experiments, Testbed* shared) {
    for (const Experiment& experiment : experiments) {
      if (!experiment.change_platform) {
        SKERRY_RETURN_IF_ERROR(RunOn(*shared, experiment));
        continue;
      }
      FabricPlan own = fabric_;
      experiment.change_platform(own);
      StopRecording();
      SKERRY_RETURN_IF_ERROR(
          Testbed::Run(own, [&](Testbed& testbed) { return RunOn(testbed, experiment); }));
    }
    return {};
  }

  // The counters are read even if nobody asked, so that asking does not change the run.
  Result<void> RunOn(Testbed& testbed, const Experiment& experiment) {
    const std::string_view name = experiment.figures.front().name;
    std::array<CounterChange, 2> counters{{{testbed.node(0).name}, {testbed.node(1).name}}};
    for (const int nic : {0, 1}) {
      SKERRY_ASSIGN_OR_RETURN(counters[nic].before, testbed.node(nic).device.ReadCounters());
    }
    StatusLine status;
    status.ShowBar(0, name);
    const auto values = experiment.run(testbed, [&](double done) { status.ShowBar(done, name); });
    status.Erase();
    const std::optional<Limits> limits = Limits::Of(testbed);
    for (std::size_t i = 0; values && i < values->size(); ++i) {
      const Figure& figure = experiment.figures[i];
      report_.Add(experiment.suite, experiment.suite == "simulator" ? "" : "simulated", figure,
                  (*values)[i],
                  limits && figure.limit ? std::optional(figure.limit(*limits)) : std::nullopt);
    }
    const auto first = testbed.node(0).device.ReadCounters();
    const auto second = testbed.node(1).device.ReadCounters();
    if (options_.counters && first && second) {
      counters[0].after = *first;
      counters[1].after = *second;
      report_.AddCounters(counters);
    }
    if (!values) {
      return Failed(fmt::format("{}: {}", name, values.error().message()));
    }
    return {};
  }

  const BenchOptions& options_;
  FabricPlan fabric_;
  FigureReport& report_;
};

}  // namespace

Result<void> Bench(const BenchOptions& options, const FabricPlan& fabric) {
  SKERRY_RETURN_IF_ERROR(RequireTwoNics(fabric, "bench"));
  const bool on_device = !options.device.name.empty();
  SKERRY_ASSIGN_OR_RETURN(const auto experiments, Choose(options, on_device));
  const FileArgument plot_file{"--plot", options.plot_path};
  const FileArgument table_file{"--csv", options.csv_path};
  SKERRY_RETURN_IF_ERROR(CheckFiles(fabric, {plot_file, table_file}));
  SKERRY_ASSIGN_OR_RETURN(OutputFile plot, OutputFile::Open(plot_file));
  SKERRY_ASSIGN_OR_RETURN(OutputFile table, OutputFile::Open(table_file));
  FigureReport report(options.json);
  SKERRY_RETURN_IF_ERROR(on_device ? BenchOnDevice(options, experiments, report)
                                   : Runner(options, fabric, report).Run(experiments));
  if (plot.wanted()) {
    SKERRY_RETURN_IF_ERROR(plot.Write(report.curves().ToSvg(fabric.title)));
  }
  if (table.wanted()) {
    SKERRY_RETURN_IF_ERROR(table.Write(report.curves().ToCsv()));
  }
  report.Finish();
  return {};
}

std::string SuiteNames() {
  std::string names;
  for (const Experiment& experiment : Experiments()) {
    if (!names.ends_with(experiment.suite)) {
      names += fmt::format("{}{}", names.empty() ? "" : "|", experiment.suite);
    }
  }
  return names;
}

std::string ListSuites() {
  std::string text;
  std::string_view suite;
  for (const Experiment& experiment : Experiments()) {
    if (experiment.suite != suite) {
      suite = experiment.suite;
      text += fmt::format("{}  {:<10}", text.empty() ? "" : "\n", suite);
    }
    for (const Figure& figure : experiment.figures) {
      if (text.size() - text.rfind('\n') + figure.name.size() > kListColumns) {
        text += fmt::format("\n  {:<10}", "");
      }
      text += fmt::format(" {}", figure.name);
    }
  }
  return text;
}

}  // namespace skerry::cli
