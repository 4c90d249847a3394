#pragma once

#include <cstddef>
#include <vector>

#include "sw/onesided/internal/wire.h"

namespace skerry::onesided::internal {

struct Arrival {
  Rank sender = 0;
  Message message{};
};

// What has come in one lane and has not been taken, oldest first. Credits keep it from overflowing.
class Inbox {
 public:
  explicit Inbox(std::size_t capacity) : ring_(capacity) {}

  bool empty() const { return popped_ == pushed_; }
  void Push(const Arrival& arrival) { ring_[pushed_++ % ring_.size()] = arrival; }
  Arrival Pop() { return ring_[popped_++ % ring_.size()]; }

 private:
  std::vector<Arrival> ring_;
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
};

}  // namespace skerry::onesided::internal
