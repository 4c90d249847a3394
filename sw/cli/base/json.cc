#include "sw/cli/base/json.h"

#include <nlohmann/json.hpp>

#include "sw/cli/base/output.h"

namespace skerry::cli {

void PrintJson(const JsonMembers& members) {
  using Json = nlohmann::ordered_json;
  Json object = Json::object();
  for (const auto& member : members) {
    std::visit([&](const auto& value) { object[member.first] = value; }, member.second);
  }
  // A message may quote a file name that is not UTF-8.
  PrintLine(stdout, "{}", object.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace skerry::cli
