#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/cm/manager.h"
#include "driver/completion_queue.h"
#include "driver/device.h"
#include "driver/memory.h"
#include "driver/queue_pair.h"
#include "driver/result.h"

namespace skerry::cm {

inline constexpr QpNumber kManagementQp{1};
inline constexpr std::uint32_t kManagementQkey = 0x8001'0000;

// QP 1 with its buffers. Its completion queue is always armed, so an event tells of a datagram, or
// of room to send one.
class ManagementQueue {
 public:
  static constexpr std::uint32_t kReceiveDepth = 128;
  static constexpr std::uint32_t kSendDepth = 32;

  // `device` is that of the device's own owner, and its next queue pair has index 1.
  static Result<std::unique_ptr<ManagementQueue>> Open(Device device);

  ManagementQueue(Device device, MemoryRegion buffers, CompletionQueue completions, QueuePair qp);

  // Gives the manager what has come, at most kReceiveDepth datagrams, so that a flood cannot hold
  // the caller. A queue pair that has failed is started again.
  Result<void> ReceiveFor(Manager& manager);
  // Takes the manager's datagrams for as long as there is room.
  Result<void> SendFor(Manager& manager);

 private:
  Result<void> Start();
  ReceiveRequest ReceiveInto(std::size_t buffer) const;
  void Deliver(const Completion& completion, Manager& manager) const;

  Device device_;
  MemoryRegion buffers_;  // Those for receives, then those for sends.
  CompletionQueue completions_;
  QueuePair qp_;
  std::array<Completion, kReceiveDepth + kSendDepth> polled_;
  std::size_t sent_ = 0;
};

}  // namespace skerry::cm
