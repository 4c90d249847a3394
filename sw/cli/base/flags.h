#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace skerry::cli {

// Takes an argument's text, and says whether it was valid.
using Parser = std::function<bool(const std::string&)>;

struct OptionText {
  std::string name;
  std::string placeholder;
  std::string expected;  // Completes "NAME must be ...".
  std::string help;
};

// An option that takes a value, described without the parser library's slow headers.
struct Flag {
  OptionText text;
  Parser parser;
};

// Each stores into `target`, which must outlive it.
Parser Whole(std::uint64_t& target);
Parser Path(std::string& target);
// Refuses a name that starts with a dash: that is the next option, and the name is missing.
Parser OutputPath(std::string& target);

}  // namespace skerry::cli
