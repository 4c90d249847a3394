#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skerry::cli::report {

inline constexpr std::string_view kChartInk = "#1b2430";

// That of the key's entry with this index. After ten they repeat.
std::string_view ColourOf(std::size_t index);

// Each x is a share of the panel's width, from 0 to 1.
struct Panel {
  struct Tick {
    double x = 0;
    std::string label;
  };
  struct Point {
    double x = 0;
    double value = 0;
  };
  struct Line {
    std::string_view colour;
    std::vector<Point> points{};
    bool dashed = false;
    bool dotted_points = false;
  };

  std::string heading;
  double scale = 1;  // The value at the top, where higher ones are drawn too.
  std::vector<Tick> ticks{};
  std::vector<Line> lines{};
  double shaded_until = 0;
  std::string remark{};  // Opposite the heading.
};

// An SVG file with two panels. `title` is the command line that simulated them.
std::string DrawChart(const std::string& title, const Panel& upper, const Panel& lower,
                      std::span<const std::string> key);

}  // namespace skerry::cli::report
