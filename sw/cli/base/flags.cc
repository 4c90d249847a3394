#include "sw/cli/base/flags.h"

namespace skerry::cli {

Parser Whole(std::uint64_t& target) {
  return [&target](const std::string& text) {
    const auto value = ParseNumber<std::uint64_t>(text);
    target = value.value_or(0);
    return value.has_value();
  };
}

Parser Path(std::string& target) {
  return [&target](const std::string& text) {
    target = text;
    return !text.empty();
  };
}

Parser OutputPath(std::string& target) {
  return [&target](const std::string& text) { return Path(target)(text) && text.front() != '-'; };
}

}  // namespace skerry::cli
