#pragma once

#include <cstdint>
#include <memory>

#include "driver/cm/manager.h"
#include "driver/device.h"
#include "driver/internal/buffered_queue.h"
#include "driver/result.h"

namespace skerry::cm {

inline constexpr QpNumber kManagementQp{1};
inline constexpr std::uint32_t kManagementQkey = 0x8001'0000;

// QP 1, which carries the manager's datagrams.
class ManagementQueue {
 public:
  // `device` is that of the device's own owner, and its next queue pair has index 1.
  static Result<std::unique_ptr<ManagementQueue>> Open(Device device);

  ManagementQueue(Device device, internal::BufferedQueue queue);

  // Gives the manager what has come.
  Result<void> ReceiveFor(Manager& manager);
  // Takes the manager's datagrams for as long as there is room.
  Result<void> SendFor(Manager& manager);

 private:
  Device device_;
  internal::BufferedQueue queue_;
};

}  // namespace skerry::cm
