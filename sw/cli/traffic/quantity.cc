#include "sw/cli/traffic/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/flags.h"

namespace skerry::cli {
namespace {

constexpr auto kByteUnits = std::to_array<Unit>({{"b", 1},
                                                 {"bytes", 1},
                                                 {"kb", 1e3},
                                                 {"mb", 1e6},
                                                 {"gb", 1e9},
                                                 {"kib", 1 << 10},
                                                 {"mib", 1 << 20},
                                                 {"gib", 1 << 30}});
constexpr auto kTimeUnits = std::to_array<Unit>({{"ns", 1},
                                                 {"us", 1e3},
                                                 {"µs", 1e3},
                                                 {"μs", 1e3},
                                                 {"\xB5s", 1e3},
                                                 {"ms", 1e6},
                                                 {"s", 1e9},
                                                 {"nanoseconds", 1},
                                                 {"microseconds", 1e3},
                                                 {"milliseconds", 1e6},
                                                 {"seconds", 1e9}});

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kGroup = 3;

struct Parts {
  std::string mantissa;  // Digits, points, commas, and a space for any other mark between groups.
  std::string exponent;
  std::string unit;
};

Parts Dissect(std::string_view cell) {
  std::string text = Lowered(cell.substr(cell.starts_with('+') ? 1 : 0));
  for (const std::string_view gap : {"\xC2\xA0", "\xE2\x80\xAF", "\xA0", "’", "'", "_"}) {
    for (std::size_t at = text.find(gap); at != std::string::npos; at = text.find(gap)) {
      text.replace(at, gap.size(), " ");
    }
  }
  const std::size_t end = std::min(text.find_first_not_of("0123456789., "), text.size());
  std::size_t unit = end;
  if (text[end] == 'e') {
    unit = std::min(text.find_first_not_of("0123456789+-", end + 1), text.size());
  }
  Parts parts{text.substr(0, end), text.substr(end, unit - end), text.substr(unit)};
  parts.mantissa.erase(parts.mantissa.find_last_not_of(' ') + 1);
  parts.mantissa.erase(0, parts.mantissa.find_first_not_of(' '));
  std::erase(parts.unit, ' ');
  return parts;
}

// Whether any marks in it stand between thousands.
bool IsGrouped(std::string_view whole) {
  const std::size_t first = whole.find_first_not_of(kDigits);
  if (first == std::string_view::npos) {
    return true;
  }
  if (first == 0 || first > kGroup || whole[0] == '0' ||
      (whole.size() - first) % (kGroup + 1) != 0) {
    return false;
  }
  for (std::size_t at = first; at < whole.size(); ++at) {
    if ((at - first) % (kGroup + 1) == 0 ? whole[at] != whole[first]
                                         : std::isdigit(whole[at]) == 0) {
      return false;
    }
  }
  return true;
}

std::optional<double> ValueOf(const Parts& parts, char decimal_mark) {
  const std::size_t point = std::min(parts.mantissa.find(decimal_mark), parts.mantissa.size());
  std::string text = parts.mantissa.substr(0, point);
  if (!IsGrouped(text) ||
      (!parts.exponent.empty() && text.find_first_of(".,") != std::string::npos)) {
    return std::nullopt;
  }
  std::erase_if(text, [](char next) { return std::isdigit(next) == 0; });
  if (point < parts.mantissa.size()) {
    text += '.' + parts.mantissa.substr(point + 1);
  }
  return ParseNumber<double>(text + parts.exponent);
}

}  // namespace

std::span<const Unit> ByteUnits() { return kByteUnits; }
std::span<const Unit> TimeUnits() { return kTimeUnits; }

std::optional<double> ScaleOf(std::string_view name, std::span<const Unit> units) {
  const auto unit = std::ranges::find(units, name, &Unit::name);
  return unit == units.end() ? std::nullopt : std::optional(unit->scale);
}

std::optional<char> DecimalMarkOf(std::string_view cell) {
  const Parts parts = Dissect(cell);
  const bool point = ValueOf(parts, '.').has_value();
  if (point == ValueOf(parts, ',').has_value()) {
    return std::nullopt;
  }
  return point ? '.' : ',';
}

Result<Quantity> ParseQuantity(std::string_view cell, std::span<const Unit> units,
                               std::optional<char> decimal_mark) {
  if (cell.starts_with('-')) {
    return BadInput("is negative");
  }
  const Parts parts = Dissect(cell);
  const std::optional<double> with_point = ValueOf(parts, '.');
  const std::optional<double> with_comma = ValueOf(parts, ',');
  const std::optional<double> scale = ScaleOf(parts.unit, units);
  if ((!with_point && !with_comma) || (!parts.unit.empty() && units.empty())) {
    return BadInput("is not a number");
  }
  if (!parts.unit.empty() && !scale) {
    return BadInput(fmt::format("has a unit that is not known here: '{}'", parts.unit));
  }
  if (with_point && with_comma && *with_point != *with_comma && !decimal_mark) {
    return BadInput(fmt::format("may be {} or {}: write the one that is meant",
                                std::min(*with_point, *with_comma),
                                std::max(*with_point, *with_comma)));
  }
  return Quantity{with_comma && (!with_point || decimal_mark == ',') ? *with_comma : *with_point,
                  scale};
}

std::string Lowered(std::string_view text) {
  std::string lowered(text);
  for (char& next : lowered) {
    next = static_cast<char>(std::tolower(static_cast<unsigned char>(next)));
  }
  return lowered;
}

}  // namespace skerry::cli
