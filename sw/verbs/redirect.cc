// The kernel's files for RDMA devices are found under the folder that SKERRY_ROOT names.

#include "sw/verbs/redirect.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace skerry::verbs {
namespace {

constexpr std::array<std::string_view, 4> kFolders{
    "/dev/infiniband",
    "/sys/class/infiniband",
    "/sys/class/infiniband_verbs",
    "/sys/class/misc/rdma_cm",
};

bool IsWithin(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace

const char* Redirect(const char* path, PathRoom& room) noexcept {
  if (path == nullptr || path[0] != '/' || (path[1] != 'd' && path[1] != 's')) {
    return path;
  }
  const std::string_view rest = path;
  if (std::ranges::none_of(kFolders, [&](auto folder) { return IsWithin(rest, folder); })) {
    return path;
  }
  const char* variable = std::getenv("SKERRY_ROOT");
  const std::string_view root = variable != nullptr ? variable : "";
  if (root.empty() || root.size() + rest.size() >= room.size()) {
    return path;
  }
  *std::ranges::copy(rest, std::ranges::copy(root, room.begin()).out).out = '\0';
  return room.data();
}

}  // namespace skerry::verbs
