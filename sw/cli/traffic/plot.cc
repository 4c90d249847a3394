#include "sw/cli/traffic/plot.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "sw/cli/report/chart.h"
#include "sw/cli/report/markup.h"

namespace skerry::cli {
namespace {

using report::Panel;
using report::RoundedUp;

constexpr int kMostTicks = 8;

// A value for each interval.
struct Series {
  std::string_view colour;
  std::vector<double> values;
};

class TimeAxis {
 public:
  TimeAxis(const Curves& curves, sim::Time warm_up) : curves_(curves), warm_up_(warm_up) {}

  Panel PanelOf(std::string heading, std::span<const Series> all) const {
    const double peak = PeakFrom(all, sim::Time{0});
    const double settled = PeakFrom(all, warm_up_);
    Panel panel{.heading = std::move(heading),
                .scale = RoundedUp(settled > 0 ? settled : std::max(peak, 1.0)),
                .ticks = Ticks(),
                .shaded_until = X(static_cast<double>(warm_up_.count()))};
    if (warm_up_.count() > 0) {
      panel.remark = "shaded: warm-up";
      panel.remark += peak > panel.scale ? fmt::format(", with a peak of {:.0f}", peak) : "";
    }
    for (const Series& series : all) {
      panel.lines.push_back(LineOf(series));
    }
    return panel;
  }

 private:
  double X(double time_ns) const { return time_ns / static_cast<double>(curves_.end.count()); }

  double PeakFrom(std::span<const Series> all, sim::Time time) const {
    double peak = 0;
    for (const Series& series : all) {
      for (std::size_t point = time / curves_.interval; point < series.values.size(); ++point) {
        peak = std::max(peak, series.values[point]);
      }
    }
    return peak;
  }

  std::vector<Panel::Tick> Ticks() const {
    const auto end = static_cast<double>(curves_.end.count());
    const double step = RoundedUp(end / kMostTicks);
    const bool in_ms = end >= 2e6;
    std::vector<Panel::Tick> ticks;
    for (int tick = 0; tick * step <= end; ++tick) {
      ticks.push_back({X(tick * step), fmt::format("{:g} {}", tick * step / (in_ms ? 1e6 : 1e3),
                                                   in_ms ? "ms" : "µs")});
    }
    return ticks;
  }

  // From just before the first value that is not zero, until just after the last.
  Panel::Line LineOf(const Series& series) const {
    std::span<const double> values = series.values;
    std::size_t point = 0;
    while (values.size() > 2 && values.back() == 0 && values[values.size() - 2] == 0) {
      values = values.first(values.size() - 1);
    }
    while (point + 2 < values.size() && values[point] == 0 && values[point + 1] == 0) {
      ++point;
    }
    Panel::Line line{series.colour};
    for (; point < values.size(); ++point) {
      line.points.push_back(
          {X((static_cast<double>(point) + 0.5) * static_cast<double>(curves_.interval.count())),
           values[point]});
    }
    return line;
  }

  const Curves& curves_;
  sim::Time warm_up_;
};

}  // namespace

std::string Plot(const Curves& curves, const std::string& title, sim::Time warm_up) {
  std::vector<Series> rates;
  std::vector<std::string> key;
  for (const Curves::Flow& flow : curves.flows) {
    rates.push_back({report::ColourOf(rates.size()), flow.gbps});
    key.push_back(flow.name);
  }
  Series queue{report::kChartInk, {}};
  for (const std::uint64_t bytes : curves.queue_bytes) {
    queue.values.push_back(static_cast<double>(bytes) / 1000);
  }
  const TimeAxis axis(curves, warm_up);
  return report::DrawChart(
      title, axis.PanelOf("Payload that each flow sends, Gb/s", rates),
      axis.PanelOf(fmt::format("Queue of {}, KB", curves.queue_name), {&queue, 1}), key);
}

}  // namespace skerry::cli
