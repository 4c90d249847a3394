#include "sw/cli/traffic/plot.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "sw/cli/report/markup.h"

namespace skerry::cli {
namespace {

using report::Escaped;
using report::Put;
using report::RoundedUp;

constexpr auto kColours =
    std::to_array<std::string_view>({"#2563c9", "#ee8f26", "#1a9674", "#de3c4b", "#8e6bd8",
                                     "#8a5a3c", "#d48ad6", "#7a8594", "#b0a81e", "#3fb5bf"});
constexpr std::string_view kInk = "#1b2430";
constexpr std::string_view kStyle =
    "text{font:12px sans-serif;fill:#5d6978}.title{font-size:14px;font-weight:700;fill:#1b2430}"
    ".end{text-anchor:end}.middle{text-anchor:middle}.grid{stroke:#dde2e9}"
    "polyline{fill:none;stroke-width:1.2;stroke-linejoin:round}";

// In pixels.
constexpr double kLeft = 60;
constexpr double kWidth = 700;
constexpr double kHeight = 200;
constexpr double kRatesTop = 64;
constexpr double kQueueTop = 324;
constexpr double kKeyPitch = 17;

constexpr int kRows = 5;
constexpr int kMostTicks = 8;

struct Line {
  std::string_view colour;
  std::vector<double> values;
};

class Chart {
 public:
  Chart(const Curves& curves, sim::Time warm_up, std::string& svg)
      : curves_(curves), warm_up_(warm_up), svg_(svg) {}

  void DrawPanel(double top, const std::string& heading, std::span<const Line> lines) {
    const double peak = PeakFrom(lines, sim::Time{0});
    const double settled = PeakFrom(lines, warm_up_);
    const double scale = RoundedUp(settled > 0 ? settled : std::max(peak, 1.0));
    Put(svg_, R"(<text class="title" x="{}" y="{}">{}</text>)", kLeft, top - 10, Escaped(heading));
    if (warm_up_.count() > 0) {
      Put(svg_, R"(<rect x="{}" y="{}" width="{:.1f}" height="{}" fill="#f3f5f8"/>)", kLeft, top,
          X(static_cast<double>(warm_up_.count())) - kLeft, kHeight);
      Put(svg_, R"(<text class="end" x="{}" y="{}">shaded: warm-up{}</text>)", kLeft + kWidth,
          top - 10, peak > scale ? fmt::format(", with a peak of {:.0f}", peak) : "");
    }
    DrawAxes(top, scale);
    for (const Line& line : lines) {
      DrawLine(top, scale, line);
    }
  }

  void DrawKey() {
    const std::size_t shown = std::min(curves_.flows.size(), kColours.size());
    double y = kRatesTop + 6;
    for (std::size_t flow = 0; flow < shown; ++flow, y += kKeyPitch) {
      Put(svg_,
          R"(<path d="M{} {}h14" stroke="{}" stroke-width="3"/><text x="{}" y="{}">{}</text>)",
          kLeft + kWidth + 12, y, kColours[flow], kLeft + kWidth + 32, y + 4,
          Escaped(curves_.flows[flow].name));
    }
    if (shown < curves_.flows.size()) {
      Put(svg_, R"(<text x="{}" y="{}">and {} more</text>)", kLeft + kWidth + 32, y + 4,
          curves_.flows.size() - shown);
    }
  }

 private:
  double X(double time_ns) const {
    return kLeft + kWidth * std::min(1.0, time_ns / static_cast<double>(curves_.end.count()));
  }

  double PeakFrom(std::span<const Line> lines, sim::Time time) const {
    double peak = 0;
    for (const Line& line : lines) {
      for (std::size_t point = time / curves_.interval; point < line.values.size(); ++point) {
        peak = std::max(peak, line.values[point]);
      }
    }
    return peak;
  }

  void DrawAxes(double top, double scale) {
    for (int row = 0; row <= kRows; ++row) {
      const double y = top + kHeight - row * kHeight / kRows;
      Put(svg_, R"(<path class="grid" d="M{} {}h{}"/><text class="end" x="{}" y="{}">{:g}</text>)",
          kLeft, y, kWidth, kLeft - 8, y + 4, row * scale / kRows);
    }
    const auto end = static_cast<double>(curves_.end.count());
    const double step = RoundedUp(end / kMostTicks);
    const bool in_ms = end >= 2e6;
    for (int tick = 0; tick * step <= end; ++tick) {
      Put(svg_,
          R"(<path class="grid" d="M{0:.1f} {1}v{2}"/>)"
          R"(<text class="middle" x="{0:.1f}" y="{3}">{4:g} {5}</text>)",
          X(tick * step), top, kHeight + 4, top + kHeight + 18, tick * step / (in_ms ? 1e6 : 1e3),
          in_ms ? "ms" : "µs");
    }
  }

  // From just before the first value that is not zero, until just after the last.
  void DrawLine(double top, double scale, const Line& line) {
    std::span<const double> values = line.values;
    std::size_t point = 0;
    while (values.size() > 2 && values.back() == 0 && values[values.size() - 2] == 0) {
      values = values.first(values.size() - 1);
    }
    while (point + 2 < values.size() && values[point] == 0 && values[point + 1] == 0) {
      ++point;
    }
    std::string points;
    for (; point < values.size(); ++point) {
      points += fmt::format(
          "{:.1f},{:.1f} ",
          X((static_cast<double>(point) + 0.5) * static_cast<double>(curves_.interval.count())),
          top + kHeight * (1 - std::min(1.0, values[point] / scale)));
    }
    Put(svg_, R"(<polyline stroke="{}" points="{}"/>)", line.colour, points);
  }

  const Curves& curves_;
  sim::Time warm_up_;
  std::string& svg_;
};

// A command line may hold any bytes, and XML only valid ones.
std::string InAscii(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char code) { return code > '~'; }, '?');
  return text;
}

}  // namespace

std::string Plot(const Curves& curves, const std::string& title, sim::Time warm_up) {
  std::vector<Line> rates;
  rates.reserve(curves.flows.size());
  for (const Curves::Flow& flow : curves.flows) {
    rates.push_back({kColours[rates.size() % kColours.size()], flow.gbps});
  }
  Line queue{kInk, {}};
  for (const std::uint64_t bytes : curves.queue_bytes) {
    queue.values.push_back(static_cast<double>(bytes) / 1000);
  }

  std::string svg;
  Put(svg,
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="960" height="560" viewBox="0 0 960 560">)");
  Put(svg, R"(<style>{}</style><rect width="960" height="560" fill="#fff"/>)", kStyle);
  Put(svg, R"(<text x="{}" y="24">Simulated: {}</text>)", kLeft, Escaped(InAscii(title)));
  Chart chart(curves, warm_up, svg);
  chart.DrawPanel(kRatesTop, "Payload that each flow sends, Gb/s", rates);
  chart.DrawPanel(kQueueTop, fmt::format("Queue of {}, KB", curves.queue_name), {&queue, 1});
  chart.DrawKey();
  return svg + "</svg>\n";
}

}  // namespace skerry::cli
