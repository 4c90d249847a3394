#include "driver/internal/window_log.h"

#include "driver/internal/common.h"

namespace skerry::internal {

Result<void> WindowLog::Add(std::uint32_t key) {
  const std::lock_guard lock(mutex_);
  if (pages_.bytes().empty()) {
    SKERRY_ASSIGN_OR_RETURN(pages_, Pages::Allocate(sizeof(std::uint64_t) * key_indices_));
    entries_ = reinterpret_cast<std::uint64_t*>(pages_.bytes().data());
  }
  indices_.insert(KeyIndex(key));
  EntryAt(KeyIndex(key)).store(key);
  return {};
}

std::uint32_t WindowLog::Remove(std::uint32_t key) {
  const std::lock_guard lock(mutex_);
  indices_.erase(KeyIndex(key));
  return static_cast<std::uint32_t>(EntryAt(KeyIndex(key)).load());
}

void WindowLog::Note(const Binding& binding) {
  const std::uint32_t index = KeyIndex(Raw(binding.key));
  if (index < key_indices_ && entries_.load(std::memory_order_acquire) != nullptr) {
    EntryAt(index).store(std::uint64_t{Raw(binding.region)} << 32 | Raw(binding.key),
                         std::memory_order_relaxed);
  }
}

std::vector<std::uint32_t> WindowLog::WindowsOf(std::uint32_t region) {
  const std::lock_guard lock(mutex_);
  std::vector<std::uint32_t> keys;
  for (const std::uint32_t index : indices_) {
    if (const std::uint64_t entry = EntryAt(index).load(); entry >> 32 == region) {
      keys.push_back(static_cast<std::uint32_t>(entry));
    }
  }
  return keys;
}

}  // namespace skerry::internal
