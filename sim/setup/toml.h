#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "driver/result.h"

namespace skerry::sim {

// A parsed TOML value, free of the library's slow headers.
struct TomlValue {
  enum class Type { kTable, kArray, kString, kInteger, kFloat, kBoolean, kDateOrTime };

  Type type = Type::kTable;
  std::uint32_t line = 1;
  std::string key{};  // If it is in a table.
  std::string text{};
  std::int64_t integer = 0;           // Also a boolean.
  double number = 0;                  // Also an integer.
  std::vector<TomlValue> children{};  // In the order of the file.

  // Null if this table lacks the key.
  const TomlValue* Find(std::string_view name) const;
};

// "PATH:LINE: key: cause"
Error FileError(const std::string& path, std::uint32_t line, std::string_view key,
                std::string_view cause);

Result<TomlValue> ParseToml(std::string_view text, const std::string& path);

}  // namespace skerry::sim
