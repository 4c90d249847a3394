#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "driver/memory.h"
#include "sw/onesided/group.h"
#include "sw/onesided/internal/description.h"
#include "sw/onesided/internal/engine.h"

namespace skerry::onesided {

// Destroyed from the bottom up, so the queue pairs go before the memory that they use.
struct Group::State {
  State(Device& nic, const GroupOptions& chosen, ProtectionDomain own)
      : device(nic), options(chosen), domain(std::move(own)) {}

  Device& device;  // For Join alone.
  GroupOptions options;
  ProtectionDomain domain;
  internal::Member self;
  Description description;
  std::atomic<bool> joined = false;

  // Both are taken before the engine's lock, and held across its waits.
  std::mutex setup_mutex;  // For joining, and for `domain` and changes to `windows`.
  std::mutex barrier_mutex;
  std::uint64_t barriers_passed = 0;

  std::vector<std::optional<MemoryRegion>> windows;  // Changed only with the engine's lock too.
  std::unique_ptr<internal::Engine> engine;

  // These need `setup_mutex`.
  Result<void> CheckFree(WindowId window, std::size_t size) const;
  Result<void> Open(WindowId window, MemoryRegion region);
  Result<void> Announce(WindowId window, const internal::Listing& listing);
};

}  // namespace skerry::onesided
