#include "driver/nic/heap.h"

#include <algorithm>
#include <iterator>

namespace skerry::internal {

std::optional<std::uint32_t> Heap::TakeLowest(std::uint64_t size, std::uint32_t alignment) {
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    const std::uint64_t start = AlignUp(gap->first, alignment);
    if (start <= gap->second && size <= gap->second - start) {
      return Cut(gap, start, size);
    }
  }
  return std::nullopt;
}

std::optional<std::uint32_t> Heap::TakeHighest(std::uint64_t size, std::uint32_t alignment) {
  for (auto gap = gaps_.end(); gap != gaps_.begin();) {
    --gap;
    const std::uint64_t start = (gap->second - size) / alignment * alignment;
    if (size <= gap->second && start >= gap->first) {
      return Cut(gap, start, size);
    }
  }
  return std::nullopt;
}

std::uint32_t Heap::Cut(Gaps::iterator gap, std::uint64_t start, std::uint64_t size) {
  const auto [first, end] = *gap;
  gaps_.erase(gap);
  if (first < start) {
    gaps_[first] = static_cast<std::uint32_t>(start);
  }
  if (start + size < end) {
    gaps_[static_cast<std::uint32_t>(start + size)] = end;
  }
  return static_cast<std::uint32_t>(start);
}

void Heap::Give(std::uint32_t start, std::uint32_t size) {
  if (size == 0) {
    return;
  }
  const auto gap = gaps_.emplace(start, start + size).first;
  if (const auto next = std::next(gap); next != gaps_.end() && next->first == gap->second) {
    gap->second = next->second;
    gaps_.erase(next);
  }
  if (gap != gaps_.begin() && std::prev(gap)->second == start) {
    std::prev(gap)->second = gap->second;
    gaps_.erase(gap);
  }
}

std::uint32_t Heap::largest() const {
  std::uint32_t most = 0;
  for (const auto& [start, end] : gaps_) {
    most = std::max(most, end - start);
  }
  return most;
}

std::uint32_t Heap::FreeFrom(std::uint32_t start) const {
  const auto gap = gaps_.find(start);
  return gap == gaps_.end() ? 0 : gap->second - start;
}

}  // namespace skerry::internal
