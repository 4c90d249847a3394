#pragma once

#include <memory>
#include <vector>

#include "driver/internal/local_device.h"
#include "sw/daemon/backend.h"
#include "sw/daemon/shared_memory.h"

namespace skerry::daemon {

// What all the clients of a server have in common.
struct SharedNics {
  Backend& backend;
  std::vector<std::shared_ptr<internal::LocalDevice>> devices;  // One for each NIC.
  std::unique_ptr<SignOfLife> sign_of_life;
};

}  // namespace skerry::daemon
