#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace skerry::internal {

constexpr std::uint64_t AlignUp(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

// The free parts of a range of addresses. Not thread-safe.
class Heap {
 public:
  Heap() = default;
  Heap(std::uint32_t start, std::uint32_t size) { Give(start, size); }

  // The lowest place that fits, or the highest. `size` is not 0.
  std::optional<std::uint32_t> TakeLowest(std::uint64_t size, std::uint32_t alignment);
  std::optional<std::uint32_t> TakeHighest(std::uint64_t size, std::uint32_t alignment);
  void Give(std::uint32_t start, std::uint32_t size);

  std::uint32_t largest() const;
  std::uint32_t FreeFrom(std::uint32_t start) const;

 private:
  using Gaps = std::map<std::uint32_t, std::uint32_t>;  // From start to end.

  std::uint32_t Cut(Gaps::iterator gap, std::uint64_t start, std::uint64_t size);

  Gaps gaps_;
};

}  // namespace skerry::internal
