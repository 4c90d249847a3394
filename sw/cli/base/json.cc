#include "sw/cli/base/json.h"

#include <nlohmann/json.hpp>

#include "sw/cli/base/output.h"

namespace skerry::cli {
namespace {

using Json = nlohmann::ordered_json;

// NOLINTBEGIN(misc-no-recursion): as deep as the caller's own lists.
Json ToJson(const JsonMembers& members);

Json ToJson(const JsonList& list) {
  Json array = Json::array();
  for (const JsonObject& object : list) {
    array.push_back(ToJson(object.members));
  }
  return array;
}

template <typename Scalar>
Json ToJson(const Scalar& value) {
  return value;
}

Json ToJson(const JsonMembers& members) {
  Json object = Json::object();
  for (const auto& [name, value] : members) {
    object[name] = std::visit([](const auto& held) { return ToJson(held); }, value);
  }
  return object;
}
// NOLINTEND(misc-no-recursion)

}  // namespace

void PrintJson(const JsonMembers& members) {
  // A message may quote a file name that is not UTF-8.
  PrintLine(stdout, "{}", ToJson(members).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace skerry::cli
