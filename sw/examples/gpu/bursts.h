#pragma once

// The kernel of the timed example, and of `skerry demo timed-send`.

#include <cstdint>

#include "sw/examples/gpu/frames.h"
#include "sw/gpu/kernel.h"

namespace skerry::gpu::examples {

struct Schedule {
  std::uint32_t bursts = 0;
  std::int64_t first_ns = 0;  // On the NIC's clock.
  std::int64_t interval_ns = 0;
};

// A burst has a frame of each thread. They are all posted at once, and the NIC keeps the time.
static SKERRY_KERNEL void SendBursts(Scope scope, SendQueue queue, Local frames, Schedule schedule,
                                     Status* statuses) {
  Posted last;
  for (std::uint32_t burst = 0; burst < schedule.bursts && last.status == Status::kOk; ++burst) {
    last = SendAt(scope, queue, schedule.first_ns + burst * schedule.interval_ns,
                  NthFrame(frames, ThreadIndex()), {.notify = burst + 1 == schedule.bursts});
  }
  // A scope's last thread has its last ticket.
  const bool waits = last.status == Status::kOk && RankIn(scope) + 1 == ThreadsOf(scope);
  statuses[ThreadIndex()] = waits ? Wait(queue, last.ticket) : last.status;
}

}  // namespace skerry::gpu::examples
