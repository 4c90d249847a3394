#pragma once

#include <cstdint>
#include <span>

namespace skerry::onesided {

namespace internal {
class Walk;
}

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

// Where the bytes of a put or get lie at one of its ends, counted from that end's start. The two
// ends may differ in layout, and must hold as many bytes.
class Layout {
 public:
  // Contiguous.
  constexpr Layout() = default;

  // Equal blocks that start `stride` bytes apart and do not overlap, such as a matrix's column.
  static constexpr Layout Strided(std::uint64_t block_bytes, std::uint64_t stride,
                                  std::uint64_t blocks) {
    Layout layout;
    layout.kind_ = Kind::kStrided;
    layout.block_bytes_ = block_bytes;
    layout.stride_ = stride;
    layout.blocks_ = blocks;
    return layout;
  }

  // Any pieces, in the order given. The list must last until the put or get has been started.
  static constexpr Layout Vector(std::span<const Extent> extents) {
    Layout layout;
    layout.kind_ = Kind::kVector;
    layout.extents_ = extents;
    return layout;
  }

 private:
  friend class internal::Walk;

  enum class Kind { kContiguous, kStrided, kVector };

  Kind kind_ = Kind::kContiguous;
  std::uint64_t block_bytes_ = 0;
  std::uint64_t stride_ = 0;
  std::uint64_t blocks_ = 0;
  std::span<const Extent> extents_;
};

}  // namespace skerry::onesided
