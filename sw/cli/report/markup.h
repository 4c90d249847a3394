#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/options.h"

namespace skerry::cli::report {

using sim::Time;

// The stations' names, escaped already.
using Names = std::vector<std::string>;

template <typename... Args>
void Put(std::string& page, fmt::format_string<Args...> format, Args&&... args) {
  page += fmt::format(format, std::forward<Args>(args)...);
  page += '\n';
}

// Every text that a user chose goes through this. The result is safe in an element or an attribute.
std::string Escaped(std::string_view text);

std::string Grouped(std::uint64_t number);                       // "1,024"
std::string Count(std::uint64_t number, std::string_view noun);  // "1 frame", "1,024 frames"
std::string Duration(Time time);                                 // "512 ns", "2.31 µs"
std::string Moment(Time time);                                   // "1,234.567": microseconds

// For an axis: up to 1, 2 or 5 times a power of ten.
double RoundedUp(double value);

}  // namespace skerry::cli::report
