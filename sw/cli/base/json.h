#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace skerry::cli {

struct JsonObject;
using JsonList = std::vector<JsonObject>;
using JsonMembers = std::vector<
    std::pair<std::string, std::variant<std::uint64_t, double, std::string, bool, JsonList>>>;

struct JsonObject {
  JsonMembers members;
};

// Prints one object on one line of standard output.
void PrintJson(const JsonMembers& members);

}  // namespace skerry::cli
