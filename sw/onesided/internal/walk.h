#pragma once

#include <cstdint>

#include "driver/result.h"
#include "sw/onesided/layout.h"

namespace skerry::onesided::internal {

// Goes through the bytes of a layout in order.
class Walk {
 public:
  // A contiguous layout gets `contiguous_bytes`. Fails if blocks overlap or a sum overflows.
  static Result<Walk> Over(const Layout& layout, std::uint64_t contiguous_bytes);

  // The offset behind the farthest byte.
  std::uint64_t reach() const { return reach_; }
  std::uint64_t left() const { return left_; }

  // The next bytes that are contiguous, up to `most`. Some must be left.
  Extent Take(std::uint64_t most);

 private:
  Walk(const Layout& layout, std::uint64_t bytes, std::uint64_t reach)
      : layout_(layout), reach_(reach), left_(bytes) {}

  static Walk Contiguous(std::uint64_t bytes);

  Layout layout_;  // Strided, or a vector.
  std::uint64_t reach_;
  std::uint64_t left_;
  std::uint64_t next_piece_ = 0;
  Extent rest_{};  // Of the piece before that one.
};

}  // namespace skerry::onesided::internal
