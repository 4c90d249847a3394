#include "sw/cli/bench/bench.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/json.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/bench/figures.h"

namespace skerry::cli {
namespace {

bool IsNamed(const Experiment& experiment, const std::string& name) {
  return experiment.suite == name ||
         std::ranges::find(experiment.figures, name, &Figure::name) != experiment.figures.end();
}

Result<std::vector<Experiment>> Choose(std::vector<std::string> names) {
  if (names.empty()) {
    names = {"bandwidth", "rate", "latency"};
  }
  std::vector<Experiment> experiments = Experiments();
  for (const std::string& name : names) {
    if (std::ranges::none_of(experiments, [&](const auto& each) { return IsNamed(each, name); })) {
      return BadInput(
          fmt::format("there is no suite or figure '{}'. There are:\n{}", name, ListSuites()));
    }
  }
  std::erase_if(experiments, [&names](const Experiment& each) {
    return std::ranges::none_of(names, [&](const auto& name) { return IsNamed(each, name); });
  });
  return experiments;
}

// Each counter of the first NIC, then each of the second.
Result<std::vector<Counter>> ReadCounters(Testbed& testbed) {
  SKERRY_ASSIGN_OR_RETURN(auto counters, testbed.node(0).device.ReadCounters());
  SKERRY_ASSIGN_OR_RETURN(const auto more, testbed.node(1).device.ReadCounters());
  counters.insert(counters.end(), more.begin(), more.end());
  return counters;
}

class Runner {
 public:
  Runner(const BenchOptions& options, const FabricPlan& fabric)
      : options_(options), fabric_(fabric) {}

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

  const JsonMembers& figures() const { return figures_; }

 private:
  void StopRecording() {
    fabric_.pcap_path.clear();
    fabric_.wave.path.clear();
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
    SKERRY_ASSIGN_OR_RETURN(const auto before, ReadCounters(testbed));
    StatusLine status;
    status.ShowBar(0, name);
    const auto values = experiment.run(testbed, [&](double done) { status.ShowBar(done, name); });
    status.Erase();
    if (values) {
      Report(experiment, *values);
    }
    const auto after = ReadCounters(testbed);
    if (options_.counters && after) {
      ReportCounters(testbed, before, *after);
    }
    (void)std::fflush(stdout);
    if (!values) {
      return Failed(fmt::format("{}: {}", name, values.error().message()));
    }
    return {};
  }

  void Report(const Experiment& experiment, const std::vector<double>& values) {
    if (!options_.json && suite_ != experiment.suite) {
      suite_ = experiment.suite;
      PrintLine(stdout, "{}{}", suite_, suite_ == "simulator" ? "" : " (simulated)");
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Figure& figure = experiment.figures[i];
      const double scale = std::pow(10, figure.decimals);
      figures_.emplace_back(figure.name, std::round(values[i] * scale) / scale);
      if (!options_.json) {
        PrintLine(stdout, "  {:<20}{:>8.{}f} {:<10} {}", figure.name, values[i], figure.decimals,
                  figure.unit, figure.meaning);
      }
    }
  }

  void ReportCounters(Testbed& testbed, const std::vector<Counter>& before,
                      const std::vector<Counter>& after) const {
    std::FILE* stream = options_.json ? stderr : stdout;
    PrintLine(stream, "    {:<26}{:>12}{:>12}", "", testbed.node(0).name, testbed.node(1).name);
    const std::size_t count = after.size() / 2;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t first = after[i].value - before[i].value;
      const std::uint64_t second = after[count + i].value - before[count + i].value;
      if (first != 0 || second != 0) {
        PrintLine(stream, "    {:<26}{:>12}{:>12}", after[i].name, first, second);
      }
    }
  }

  const BenchOptions& options_;
  FabricPlan fabric_;
  std::string_view suite_;  // The last one whose heading was printed.
  JsonMembers figures_;
};

}  // namespace

Result<void> Bench(const BenchOptions& options, const FabricPlan& fabric) {
  SKERRY_RETURN_IF_ERROR(RequireTwoNics(fabric, "bench"));
  SKERRY_ASSIGN_OR_RETURN(const auto experiments, Choose(options.names));
  Runner runner(options, fabric);
  SKERRY_RETURN_IF_ERROR(runner.Run(experiments));
  if (options.json) {
    PrintJson(runner.figures());
  }
  return {};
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
      text += fmt::format(" {}", figure.name);
    }
  }
  return text;
}

}  // namespace skerry::cli
