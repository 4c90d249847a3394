#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "driver/result.h"

// Numbers as spreadsheets write them: 1000000, "1,000,000", 1.000.000, 1,00E+06 or 1.5 MB.
namespace skerry::cli {

struct Unit {
  std::string_view name;  // In lower case.
  double scale;
};

std::span<const Unit> ByteUnits();  // In bytes.
std::span<const Unit> TimeUnits();  // In nanoseconds.
std::optional<double> ScaleOf(std::string_view name, std::span<const Unit> units);

// The decimal mark that a cell gives away, if it does: 1,5 and 1.000.000 do, and 1,500 does not.
std::optional<char> DecimalMarkOf(std::string_view cell);

struct Quantity {
  double value = 0;               // Not negative.
  std::optional<double> scale{};  // Of the unit behind it, if there is one.
};

// An error completes the sentence "The cell ...". Without a `decimal_mark`, 1.500 is an error.
Result<Quantity> ParseQuantity(std::string_view cell, std::span<const Unit> units,
                               std::optional<char> decimal_mark);

std::string Lowered(std::string_view text);

}  // namespace skerry::cli
