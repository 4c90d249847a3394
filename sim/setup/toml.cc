#include "sim/setup/toml.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cstddef>

namespace skerry::sim {
namespace {

using Type = TomlValue::Type;

// The parser recurses for each part of a dotted key, without a limit of its own.
constexpr std::ptrdiff_t kMaxDotsInALine = 2000;

TomlValue Convert(const toml::node& node) {
  TomlValue value{.type = Type::kDateOrTime, .line = node.source().begin.line};
  if (const auto* table = node.as_table()) {
    value.type = Type::kTable;
    for (const auto& [key, child] : *table) {
      value.children.push_back(Convert(child));
      value.children.back().key = key.str();
      value.children.back().line = key.source().begin.line;
    }
    std::ranges::stable_sort(value.children, {}, &TomlValue::line);
  } else if (const auto* array = node.as_array()) {
    value.type = Type::kArray;
    for (const toml::node& child : *array) {
      value.children.push_back(Convert(child));
    }
  } else if (const auto* string = node.as_string()) {
    value.type = Type::kString;
    value.text = string->get();
  } else if (const auto* integer = node.as_integer()) {
    value.type = Type::kInteger;
    value.integer = integer->get();
    value.number = static_cast<double>(value.integer);
  } else if (const auto* number = node.as_floating_point()) {
    value.type = Type::kFloat;
    value.number = number->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value.type = Type::kBoolean;
    value.integer = boolean->get() ? 1 : 0;
  }
  return value;
}

std::vector<std::string_view> LinesOf(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    lines.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return lines;
}

// The key that a line sets, if it plainly sets one.
std::string_view KeyIn(std::string_view line) {
  constexpr std::string_view kKeyCharacters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  const std::string_view key = line.substr(0, line.find_first_not_of(kKeyCharacters));
  const std::size_t next = line.find_first_not_of(" \t", key.size());
  return !key.empty() && next != std::string_view::npos && line[next] == '=' ? key : "syntax";
}

}  // namespace

const TomlValue* TomlValue::Find(std::string_view name) const {
  const auto child = std::ranges::find(children, name, &TomlValue::key);
  return child == children.end() ? nullptr : &*child;
}

Error FileError(const std::string& path, std::uint32_t line, std::string_view key,
                std::string_view cause) {
  return {ErrorCode::kInvalidArgument,
          path + ":" + std::to_string(line) + ": " + std::string(key) + ": " + std::string(cause)};
}

Result<TomlValue> ParseToml(std::string_view text, const std::string& path) {
  if (text.find('\0') != std::string_view::npos) {
    return FileError(path, 1, "encoding", "the file is UTF-16, or not text; save it as UTF-8");
  }
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
      text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
  }
  const std::vector<std::string_view> lines = LinesOf(text);
  for (std::uint32_t line = 0; line < lines.size(); ++line) {
    if (std::ranges::count(lines[line], '.') > kMaxDotsInALine) {
      return FileError(path, line + 1, "syntax", "the line is too long");
    }
  }
  try {
    return Convert(toml::parse(text));
  } catch (const toml::parse_error& error) {
    const auto line = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
    return FileError(path, static_cast<std::uint32_t>(line), KeyIn(lines[line - 1]),
                     error.description());
  }
}

}  // namespace skerry::sim
