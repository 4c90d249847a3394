#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "driver/internal/control_plane.h"
#include "driver/internal/window_log.h"

namespace skerry::internal {

// A protection domain's number, which stays taken while anything that was made in it lives.
class Domain {
 public:
  Domain(std::shared_ptr<ControlPlane> control, std::uint32_t number)
      : control_(std::move(control)), number_(number), windows_(control_->info().key_indices) {}
  Domain(const Domain&) = delete;
  Domain& operator=(const Domain&) = delete;
  ~Domain() { control_->DestroyDomain(number_); }

  ControlPlane& control() const { return *control_; }
  std::uint32_t number() const { return number_; }
  WindowLog& windows() { return windows_; }

 private:
  std::shared_ptr<ControlPlane> control_;
  std::uint32_t number_;
  WindowLog windows_;
};

}  // namespace skerry::internal
