#pragma once

#include <string>
#include <vector>

#include "driver/result.h"

namespace skerry::cli {

struct CsvRow {
  int line = 0;                    // On which it begins, counted from 1.
  std::vector<std::string> cells;  // Trimmed. The last is not empty.
};

struct CsvTable {
  char separator = ',';
  std::vector<CsvRow> rows;  // Without the empty ones, and those that begin with "# ".
};

// Reads what a spreadsheet saves: UTF-8 or UTF-16, any line ending, and commas, semicolons, tabs or
// bars between the cells. An error begins with "line N: " if one line is at fault.
Result<CsvTable> ParseCsv(std::string bytes);

// For writing: in quotes if it needs them.
std::string CsvCell(const std::string& text);

}  // namespace skerry::cli
