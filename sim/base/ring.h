#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

namespace skerry::sim {

// A queue that, unlike std::deque, allocates only when it is longer than it has ever been.
template <typename T>
class Ring {
 public:
  explicit Ring(std::size_t capacity = 4)
      : slots_(std::bit_ceil(capacity)), mask_(slots_.size() - 1) {}

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  T& front() { return slots_[head_]; }
  const T& front() const { return slots_[head_]; }
  T& operator[](std::size_t index) { return slots_[(head_ + index) & mask_]; }

  // The new last slot still holds an old element, whose buffers can serve again.
  T& Push() {
    if (size_ > mask_) {
      Grow();
    }
    return slots_[(head_ + size_++) & mask_];
  }

  void Pop() {
    head_ = (head_ + 1) & mask_;
    --size_;
  }

 private:
  void Grow() {
    std::rotate(slots_.begin(), slots_.begin() + static_cast<std::ptrdiff_t>(head_), slots_.end());
    head_ = 0;
    slots_.resize(2 * slots_.size());
    mask_ = slots_.size() - 1;
  }

  std::vector<T> slots_;
  std::size_t mask_;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
};

}  // namespace skerry::sim
