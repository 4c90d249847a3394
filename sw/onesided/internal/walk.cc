#include "sw/onesided/internal/walk.h"

#include <algorithm>

#include "sw/onesided/internal/errors.h"

namespace skerry::onesided::internal {

Walk Walk::Contiguous(std::uint64_t bytes) {
  return {Layout::Strided(bytes, bytes, 1), bytes, bytes};
}

Result<Walk> Walk::Over(const Layout& layout, std::uint64_t contiguous_bytes) {
  if (layout.kind_ == Layout::Kind::kContiguous) {
    return Contiguous(contiguous_bytes);
  }
  std::uint64_t bytes = 0;
  std::uint64_t reach = 0;
  bool overflow = false;
  if (layout.kind_ == Layout::Kind::kVector) {
    for (const Extent& extent : layout.extents_) {
      std::uint64_t end = 0;
      overflow |= __builtin_add_overflow(extent.offset, extent.bytes, &end);
      overflow |= __builtin_add_overflow(bytes, extent.bytes, &bytes);
      reach = std::max(reach, end);
    }
  } else if (layout.blocks_ > 0 && layout.block_bytes_ > 0) {
    if (layout.blocks_ > 1 && layout.stride_ < layout.block_bytes_) {
      return Invalid("blocks of ", layout.block_bytes_, " bytes overlap at a stride of ",
                     layout.stride_);
    }
    overflow = __builtin_mul_overflow(layout.stride_, layout.blocks_ - 1, &reach) ||
               __builtin_add_overflow(reach, layout.block_bytes_, &reach);
    bytes = layout.block_bytes_ * layout.blocks_;  // At most `reach`.
  }
  if (overflow) {
    return Invalid("the layout's offsets and sizes add up to more than 64 bits hold");
  }
  const bool gapless = layout.kind_ == Layout::Kind::kStrided && bytes == reach;
  return gapless ? Contiguous(bytes) : Walk(layout, bytes, reach);
}

Extent Walk::Take(std::uint64_t most) {
  for (; rest_.bytes == 0; ++next_piece_) {
    rest_ = layout_.kind_ == Layout::Kind::kVector
                ? layout_.extents_[next_piece_]
                : Extent{next_piece_ * layout_.stride_, layout_.block_bytes_};
  }
  const Extent taken{rest_.offset, std::min(rest_.bytes, most)};
  rest_ = {rest_.offset + taken.bytes, rest_.bytes - taken.bytes};
  left_ -= taken.bytes;
  return taken;
}

}  // namespace skerry::onesided::internal
