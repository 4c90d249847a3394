#pragma once

#include <charconv>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace skerry::cli {

// Takes an argument's text, and says whether it was valid.
using Parser = std::function<bool(const std::string&)>;

struct OptionText {
  std::string name;
  std::string placeholder;
  std::string expected;  // Completes "NAME must be ...".
  std::string help;
  bool repeats = false;  // Every use counts, and not only the last.
};

// An option that takes a value, described without the parser library's slow headers.
struct Flag {
  OptionText text;
  Parser parser;
};

// CLI11's own conversions read 010 as octal, and let nan through a range check.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

// Each stores into `target`, which must outlive it.
template <typename Number>
Parser InRange(std::optional<Number>& target, Number least, Number most) {
  return [&target, least, most](const std::string& text) {
    target = ParseNumber<Number>(text);
    return target && *target >= least && *target <= most;
  };
}
Parser Whole(std::uint64_t& target);
Parser Path(std::string& target);
// Refuses a name that starts with a dash: that is the next option, and the name is missing.
Parser OutputPath(std::string& target);

}  // namespace skerry::cli
