#include "sw/cli/bench/on_device.h"

#include <algorithm>
#include <string>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/hosts/host.h"

namespace skerry::cli {
namespace {

Result<void> RunAndReport(Host& host, const Experiment& experiment, const BenchOptions& options,
                          FigureReport& report) {
  Figure figure = experiment.figures.front();
  figure.meaning = experiment.meaning_on_device.value_or(figure.meaning);
  CounterChange counters{host.device().name()};
  if (options.counters) {
    SKERRY_ASSIGN_OR_RETURN(counters.before, host.device().ReadCounters());
  }
  StatusLine status;
  status.ShowBar(0, figure.name);
  const Result<double> value =
      experiment.run_on_device(host, [&](double done) { status.ShowBar(done, figure.name); });
  status.Erase();
  if (value) {
    const std::string kind = std::string(host.route().simulated ? "simulated, " : "") +
                             "by the NIC's clock" + (host.route().loopback ? ", in loopback" : "");
    report.Add(experiment.suite, kind, figure, *value);
  }
  if (options.counters) {
    if (const auto after = host.device().ReadCounters()) {
      counters.after = *after;
      report.AddCounters({&counters, 1});
    }
  }
  if (!value) {
    return Failed(fmt::format("{}: {}", figure.name, value.error().message()));
  }
  return {};
}

}  // namespace

Result<void> BenchOnDevice(const BenchOptions& options, const std::vector<Experiment>& experiments,
                           FigureReport& report) {
  const auto name_of = [](const Experiment& each) { return each.figures.front().name; };
  const auto announce = [&options](const Host& host) {
    if (options.json && host.reports() && host.route().simulated) {
      PrintLine(stderr, "skerry: these figures are simulated");
    }
  };
  const auto lead = [&](Host& host) -> Result<void> {
    announce(host);
    for (const Experiment& experiment : experiments) {
      host.peer().Send({.kind = Kind::kFigure, .text = std::string(name_of(experiment))});
      SKERRY_RETURN_IF_ERROR(RunAndReport(host, experiment, options, report));
    }
    host.peer().Send({Kind::kFigure});
    return {};
  };
  const auto follow = [&](Host& host) -> Result<void> {
    announce(host);
    for (auto next = experiments.begin(); true; ++next) {
      SKERRY_ASSIGN_OR_RETURN(const Message order, host.Receive(Kind::kFigure));
      if (order.text.empty()) {
        return {};
      }
      next = std::ranges::find(next, experiments.end(), order.text, name_of);
      if (next == experiments.end()) {
        return Failed(fmt::format("the listener has no figure '{}'", Printable(order.text)));
      }
      if (host.reports()) {
        SKERRY_RETURN_IF_ERROR(RunAndReport(host, *next, options, report));
      } else {
        SKERRY_RETURN_IF_ERROR(next->run_on_device(host, [](double /*done*/) {}));
      }
    }
  };
  return Host::Meet(options.device, "bench", lead, follow);
}

}  // namespace skerry::cli
