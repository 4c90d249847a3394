#include "sw/verbs/visible_devices.h"

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <optional>

namespace skerry::verbs {
namespace {

// Among the ranks on this machine, as Open MPI and MPICH say it.
std::optional<std::size_t> LocalRank() {
  for (const char* variable : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}) {
    const char* text = std::getenv(variable);
    std::size_t rank = 0;
    if (text != nullptr &&
        std::from_chars(text, text + std::strlen(text), rank).ec == std::errc()) {
      return rank;
    }
  }
  return std::nullopt;
}

}  // namespace

Result<std::vector<DeviceListing>> VisibleDevices() {
  SKERRY_ASSIGN_OR_RETURN(std::vector<DeviceListing> devices, Device::List());
  if (const std::optional<std::size_t> rank = LocalRank(); rank && !devices.empty()) {
    return std::vector{devices[*rank % devices.size()]};
  }
  return devices;
}

}  // namespace skerry::verbs
