#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"

// What Linux says of PCI functions, and what it lacks for VFIO. Nothing here touches a device.
namespace skerry::vfio {

struct FunctionInfo {
  std::string address;
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
  std::string driver;  // Empty if none is bound.
  std::string group;   // Its IOMMU group's number. Empty if it has none.
};

struct Obstacle {
  std::string kind;  // For programs: "no_iommu", "not_bound", and so on.
  std::string what;
  std::string remedy;
};

class Host {
 public:
  // `root` holds sys/ and dev/.
  explicit Host(std::string root = "") : root_(std::move(root)) {}

  // In the order of their addresses.
  std::vector<FunctionInfo> Functions() const;
  Result<FunctionInfo> Find(const std::string& address) const;

  // What keeps this user from opening the function, in the order in which to mend it.
  std::vector<Obstacle> Obstacles(const FunctionInfo& function) const;

  std::string ContainerPath() const { return root_ + "/dev/vfio/vfio"; }
  std::string GroupPath(const FunctionInfo& function) const {
    return root_ + "/dev/vfio/" + function.group;
  }

 private:
  std::string root_;
};

// How many bytes this process may map for DMA. Empty if there is no limit.
std::optional<std::uint64_t> LockedMemoryLimit();
Obstacle LockedMemoryObstacle(std::uint64_t limit);

}  // namespace skerry::vfio
