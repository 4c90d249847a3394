#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>
#include <vector>

#include "driver/internal/pages.h"
#include "driver/result.h"
#include "driver/work.h"

namespace skerry::internal {

// A domain's windows, each with the last bind that was posted for it. The device does not say which
// windows hold a region, and a bind may fail, so this is a good guess and no more. Thread-safe.
class WindowLog {
 public:
  explicit WindowLog(std::uint32_t key_indices) : key_indices_(key_indices) {}

  Result<void> Add(std::uint32_t key);
  // Gives the window's latest key.
  std::uint32_t Remove(std::uint32_t key);

  // For the data path: takes no lock.
  void Note(const Binding& binding);

  // The latest keys of the windows that were last bound to it.
  std::vector<std::uint32_t> WindowsOf(std::uint32_t region);

 private:
  // The region's key above the window's.
  std::atomic_ref<std::uint64_t> EntryAt(std::uint32_t index) const {
    return std::atomic_ref(entries_.load(std::memory_order_acquire)[index]);
  }

  const std::uint32_t key_indices_;
  std::atomic<std::uint64_t*> entries_{nullptr};  // By key index, from the first window on.

  std::mutex mutex_;
  Pages pages_;
  std::set<std::uint32_t> indices_;
};

}  // namespace skerry::internal
