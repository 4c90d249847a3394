#pragma once

#include <memory>
#include <vector>

#include "driver/device.h"
#include "driver/internal/local_device.h"
#include "sw/daemon/backend.h"
#include "sw/daemon/shared_memory.h"

namespace skerry::daemon {

// What all the clients of a server have in common.
struct SharedNics {
  // The backend's, and what only the NICs' counters know.
  remote::Report Report() const;

  Backend& backend;
  std::vector<std::shared_ptr<internal::LocalDevice>> devices;  // One for each NIC.
  std::unique_ptr<SignOfLife> sign_of_life;
  std::vector<Device> own_devices;  // The server's own use of each NIC.
};

}  // namespace skerry::daemon
