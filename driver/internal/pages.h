#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "driver/result.h"

namespace skerry::internal {

// Zeroed, page-aligned memory that shares no page with anything else, and costs nothing until it
// is touched.
class Pages {
 public:
  static Result<Pages> Allocate(std::size_t size);

  Pages() = default;
  // Takes back what was abandoned.
  explicit Pages(std::span<std::byte> bytes) : bytes_(bytes) {}
  Pages(Pages&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  std::span<std::byte> bytes() const { return bytes_; }

  // Leaks memory that a device may still write, so that it is never used for something else.
  std::span<std::byte> Abandon() { return std::exchange(bytes_, {}); }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace skerry::internal
