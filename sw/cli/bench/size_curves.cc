#include "sw/cli/bench/size_curves.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "sw/cli/report/chart.h"
#include "sw/cli/report/markup.h"

namespace skerry::cli {
namespace {

using report::Panel;

double Mops(double gbps, std::size_t message_bytes) {
  return 1000 * gbps / (8 * static_cast<double>(message_bytes));
}

// On a logarithmic axis from the least size to the greatest.
double X(const std::set<std::size_t>& sizes, std::size_t bytes) {
  const double least = std::log2(*sizes.begin());
  const double span = std::log2(*sizes.rbegin()) - least;
  return span > 0 ? (std::log2(bytes) - least) / span : 0.5;
}

Panel EmptyPanel(std::string heading, const std::set<std::size_t>& sizes, std::size_t operations) {
  Panel panel{.heading = std::move(heading), .scale = 0};
  for (const std::size_t bytes : sizes) {
    panel.ticks.push_back({X(sizes, bytes), bytes < 1024 ? fmt::format("{} B", bytes)
                                                         : fmt::format("{} KiB", bytes / 1024)});
  }
  for (std::size_t operation = 0; operation < operations; ++operation) {
    panel.lines.push_back({.colour = report::ColourOf(operation), .dotted_points = true});
    panel.lines.push_back({.colour = report::ColourOf(operation), .dashed = true});
  }
  return panel;
}

void Extend(Panel& panel, std::size_t line, double x, double value) {
  panel.lines[line].points.push_back({x, value});
  panel.scale = std::max(panel.scale, report::RoundedUp(value));
}

}  // namespace

void SizeCurves::Add(const Place& place, double gbps, std::optional<double> limit_gbps) {
  points_.push_back({place, gbps, limit_gbps});
}

std::string SizeCurves::ToCsv() const {
  std::string text = "operation,message_bytes,gbps,mops,limit_gbps,limit_mops\n";
  for (const auto& [place, gbps, limit] : points_) {
    const auto cells = [bytes = place.message_bytes](double rate) {
      return fmt::format("{:.4f},{:.4f}", rate, Mops(rate, bytes));
    };
    text += fmt::format("{},{},{},{}\n", place.operation, place.message_bytes, cells(gbps),
                        limit ? cells(*limit) : ",");
  }
  return text;
}

std::string SizeCurves::ToSvg(const std::string& title) const {
  std::set<std::size_t> sizes;
  std::vector<std::string> key;
  for (const Point& point : points_) {
    sizes.insert(point.place.message_bytes);
    if (std::ranges::count(key, point.place.operation) == 0) {
      key.emplace_back(point.place.operation);
    }
  }
  Panel payload = EmptyPanel("Payload by message size, Gb/s", sizes, key.size());
  Panel messages = EmptyPanel("Messages, million/s", sizes, key.size());
  for (const auto& [place, gbps, limit] : points_) {
    const auto extend = [&, bytes = place.message_bytes](std::size_t line, double rate) {
      Extend(payload, line, X(sizes, bytes), rate);
      Extend(messages, line, X(sizes, bytes), Mops(rate, bytes));
    };
    const std::size_t line = 2 * (std::ranges::find(key, place.operation) - key.begin());
    extend(line, gbps);
    if (limit) {
      extend(line + 1, *limit);
      payload.remark = "dashed: the platform's limit";
    }
  }
  return report::DrawChart(title, payload, messages, key);
}

}  // namespace skerry::cli
