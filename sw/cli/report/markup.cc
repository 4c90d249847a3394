#include "sw/cli/report/markup.h"

#include <array>
#include <cmath>

namespace skerry::cli::report {

std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char next : text) {
    const auto code = static_cast<unsigned char>(next);
    if (std::string_view("<>&\"'").find(next) != std::string_view::npos) {
      escaped += fmt::format("&#{};", code);
    } else if (code < ' ' && next != '\n') {
      escaped += fmt::format("&#{};", 0x2400 + code);  // The picture of a control character.
    } else {
      escaped += next;
    }
  }
  return escaped;
}

std::string Grouped(std::uint64_t number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{},{:03}", Grouped(number / 1000), number % 1000);
}

std::string Count(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(number), noun, number == 1 ? "" : "s");
}

std::string Duration(Time time) {
  constexpr std::array<std::string_view, 4> kUnits = {"ns", "µs", "ms", "s"};
  auto value = static_cast<double>(time.count());
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < kUnits.size(); ++unit) {
    value /= 1000;
  }
  const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, kUnits[unit]);
}

std::string Moment(Time time) {
  return fmt::format("{}.{:03}", Grouped(time.count() / 1000), time.count() % 1000);
}

double RoundedUp(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double step : {1, 2, 5}) {
    if (value <= step * power * 1.005) {
      return step * power;
    }
  }
  return 10 * power;
}

}  // namespace skerry::cli::report
