#include "sw/cli/report/chart.h"

#include <algorithm>
#include <array>

#include "sw/cli/report/markup.h"

namespace skerry::cli::report {
namespace {

constexpr auto kColours =
    std::to_array<std::string_view>({"#2563c9", "#ee8f26", "#1a9674", "#de3c4b", "#8e6bd8",
                                     "#8a5a3c", "#d48ad6", "#7a8594", "#b0a81e", "#3fb5bf"});
constexpr std::string_view kStyle =
    "text{font:12px sans-serif;fill:#5d6978}.title{font-size:14px;font-weight:700;fill:#1b2430}"
    ".end{text-anchor:end}.middle{text-anchor:middle}.grid{stroke:#dde2e9}"
    "polyline{fill:none;stroke-width:1.2;stroke-linejoin:round}";

// In pixels.
constexpr double kLeft = 60;
constexpr double kWidth = 700;
constexpr double kHeight = 200;
constexpr double kUpperTop = 64;
constexpr double kLowerTop = 324;
constexpr double kKeyPitch = 17;

constexpr int kRows = 5;

double X(double share) { return kLeft + kWidth * std::min(1.0, share); }

void DrawAxes(std::string& svg, double top, const Panel& panel) {
  for (int row = 0; row <= kRows; ++row) {
    const double y = top + kHeight - row * kHeight / kRows;
    Put(svg, R"(<path class="grid" d="M{} {}h{}"/><text class="end" x="{}" y="{}">{:g}</text>)",
        kLeft, y, kWidth, kLeft - 8, y + 4, row * panel.scale / kRows);
  }
  for (const Panel::Tick& tick : panel.ticks) {
    Put(svg,
        R"(<path class="grid" d="M{0:.1f} {1}v{2}"/>)"
        R"(<text class="middle" x="{0:.1f}" y="{3}">{4}</text>)",
        X(tick.x), top, kHeight + 4, top + kHeight + 18, Escaped(tick.label));
  }
}

void DrawLine(std::string& svg, double top, double scale, const Panel::Line& line) {
  std::string points;
  for (const Panel::Point& point : line.points) {
    const double y = top + kHeight * (1 - std::min(1.0, point.value / scale));
    points += fmt::format("{:.1f},{:.1f} ", X(point.x), y);
    if (line.dotted_points) {
      Put(svg, R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="{}"/>)", X(point.x), y,
          line.colour);
    }
  }
  Put(svg, R"(<polyline stroke="{}"{} points="{}"/>)", line.colour,
      line.dashed ? R"( stroke-dasharray="4 4")" : "", points);
}

void DrawPanel(std::string& svg, double top, const Panel& panel) {
  Put(svg, R"(<text class="title" x="{}" y="{}">{}</text>)", kLeft, top - 10,
      Escaped(panel.heading));
  if (panel.shaded_until > 0) {
    Put(svg, R"(<rect x="{}" y="{}" width="{:.1f}" height="{}" fill="#f3f5f8"/>)", kLeft, top,
        X(panel.shaded_until) - kLeft, kHeight);
  }
  if (!panel.remark.empty()) {
    Put(svg, R"(<text class="end" x="{}" y="{}">{}</text>)", kLeft + kWidth, top - 10,
        Escaped(panel.remark));
  }
  DrawAxes(svg, top, panel);
  for (const Panel::Line& line : panel.lines) {
    DrawLine(svg, top, panel.scale, line);
  }
}

void DrawKey(std::string& svg, std::span<const std::string> key) {
  const std::size_t shown = std::min(key.size(), kColours.size());
  double y = kUpperTop + 6;
  for (std::size_t entry = 0; entry < shown; ++entry, y += kKeyPitch) {
    Put(svg, R"(<path d="M{} {}h14" stroke="{}" stroke-width="3"/><text x="{}" y="{}">{}</text>)",
        kLeft + kWidth + 12, y, kColours[entry], kLeft + kWidth + 32, y + 4, Escaped(key[entry]));
  }
  if (shown < key.size()) {
    Put(svg, R"(<text x="{}" y="{}">and {} more</text>)", kLeft + kWidth + 32, y + 4,
        key.size() - shown);
  }
}

// A command line may hold any bytes, and XML only valid ones.
std::string InAscii(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char code) { return code > '~'; }, '?');
  return text;
}

}  // namespace

std::string_view ColourOf(std::size_t index) { return kColours[index % kColours.size()]; }

std::string DrawChart(const std::string& title, const Panel& upper, const Panel& lower,
                      std::span<const std::string> key) {
  std::string svg;
  Put(svg,
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="960" height="560" viewBox="0 0 960 560">)");
  Put(svg, R"(<style>{}</style><rect width="960" height="560" fill="#fff"/>)", kStyle);
  Put(svg, R"(<text x="{}" y="24">Simulated: {}</text>)", kLeft, Escaped(InAscii(title)));
  DrawPanel(svg, kUpperTop, upper);
  DrawPanel(svg, kLowerTop, lower);
  DrawKey(svg, key);
  return svg + "</svg>\n";
}

}  // namespace skerry::cli::report
