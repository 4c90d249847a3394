#include "sw/cli/bench/report.h"

#include <cmath>
#include <cstdint>

#include "sw/cli/base/output.h"

namespace skerry::cli {

void FigureReport::Add(std::string_view suite, std::string_view kind, const Figure& figure,
                       double value, std::optional<double> limit) {
  const double scale = std::pow(10, figure.decimals);
  figures_.emplace_back(figure.name, std::round(value * scale) / scale);
  if (figure.place) {
    curves_.Add(*figure.place, value, limit);
  }
  if (json_) {
    return;
  }
  if (suite_ != suite) {
    suite_ = suite;
    PrintLine(stdout, "{}{}", suite, kind.empty() ? "" : fmt::format(" ({})", kind));
  }
  PrintLine(stdout, "  {:<20}{:>8.{}f} {:<10} {}{}", figure.name, value, figure.decimals,
            figure.unit, limit ? fmt::format("limit {:<8.{}f} ", *limit, figure.decimals) : "",
            figure.meaning);
  (void)std::fflush(stdout);
}

void FigureReport::AddCounters(std::span<const CounterChange> nics) const {
  std::FILE* stream = json_ ? stderr : stdout;
  std::string heading;
  for (const CounterChange& each : nics) {
    heading += fmt::format("{:>12}", each.nic);
  }
  PrintLine(stream, "    {:<26}{}", "", heading);
  for (std::size_t i = 0; i < nics.front().after.size(); ++i) {
    std::string row;
    bool moved = false;
    for (const CounterChange& each : nics) {
      const std::uint64_t change = each.after[i].value - each.before[i].value;
      row += fmt::format("{:>12}", change);
      moved |= change != 0;
    }
    if (moved) {
      PrintLine(stream, "    {:<26}{}", nics.front().after[i].name, row);
    }
  }
  (void)std::fflush(stream);
}

void FigureReport::Finish() const {
  if (json_) {
    PrintJson(figures_);
  }
}

}  // namespace skerry::cli
