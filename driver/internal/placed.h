#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "driver/exported_queues.h"
#include "driver/internal/control_plane.h"
#include "driver/result.h"

namespace skerry::internal {

// A Placement that has been checked, and that keeps its region alive.
struct Placed {
  // The placement has a region.
  static Result<Placed> At(const Placement& placement, std::size_t size,
                           const ControlPlane& control);

  void* start = nullptr;  // As the region's owner sees it.
  RingPlace place{};
  std::shared_ptr<const void> region{};
};

inline Result<void> CheckFits(std::uint64_t offset, std::uint64_t size, std::uint64_t region_size) {
  if (offset > region_size || size > region_size - offset) {
    return Error(ErrorCode::kInvalidArgument, "the placement needs " + std::to_string(size) +
                                                  " bytes at offset " + std::to_string(offset) +
                                                  ", and its region has " +
                                                  std::to_string(region_size));
  }
  return {};
}

inline Error HoldsAQueue() { return {ErrorCode::kBusy, "a queue is placed in the region"}; }

}  // namespace skerry::internal
