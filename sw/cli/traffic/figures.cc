#include "sw/cli/traffic/figures.h"

#include <cmath>
#include <string>
#include <utility>

#include "sw/cli/base/output.h"

namespace skerry::cli {

void AddNetworkFigures(const LoadOutcome& outcome, std::vector<LoadFigure>& figures) {
  const Monitor::Summary& summary = outcome.summary;
  const auto mean_round_trip =
      static_cast<std::uint64_t>(std::llround(summary.round_trip_ns.Mean()));
  figures.insert(
      figures.end(),
      {{"queue_p95_bytes", summary.queue_bytes.Percentile(95),
        "the fullest port holds no more, 95% of the time"},
       {"rtt_mean_ns", mean_round_trip, "from a packet's leaving until its ACK is back"},
       {"rtt_p99_ns", summary.round_trip_ns.Percentile(99), "the 99th percentile of the same"},
       {"drops", outcome.drops, "by switches, in the whole run"},
       {"pause_frames", outcome.pause_frames, "in the whole run"},
       {"marked_frames", outcome.marked_frames, "in the whole run"}});
}

void PrintFigures(const std::vector<LoadFigure>& figures, const LoadOutcome& outcome) {
  for (const LoadFigure& figure : figures) {
    const double* real = std::get_if<double>(&figure.value);
    PrintLine(stdout, "  {:<18}{:>10}  {}", figure.name,
              real != nullptr ? fmt::format("{:.3f}", *real)
                              : std::to_string(std::get<std::uint64_t>(figure.value)),
              figure.meaning);
  }
  if (!outcome.algorithms.counters.empty()) {
    PrintLine(stdout, "counters, of all NICs together");
  }
  for (const auto& [name, value] : outcome.algorithms.counters) {
    PrintLine(stdout, "  {:<28}{:>10}", name, value);
  }
}

void PrintFiguresAsJson(const std::vector<LoadFigure>& figures, const LoadOutcome& outcome,
                        JsonList flows) {
  JsonMembers members;
  for (const LoadFigure& figure : figures) {
    if (const double* real = std::get_if<double>(&figure.value)) {
      members.emplace_back(figure.name, Rounded(*real));
    } else {
      members.emplace_back(figure.name, std::get<std::uint64_t>(figure.value));
    }
  }
  members.emplace_back("flows", std::move(flows));
  JsonList counters;
  for (const auto& [name, value] : outcome.algorithms.counters) {
    counters.push_back({{{"name", name}, {"value", value}}});
  }
  members.emplace_back("counters", std::move(counters));
  if (!outcome.algorithms.faults.empty()) {
    members.emplace_back("error", outcome.algorithms.faults.front());
  }
  PrintJson(members);
}

double Rounded(double value) { return std::round(value * 1000) / 1000; }

}  // namespace skerry::cli
