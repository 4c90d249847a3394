#include "driver/internal/pages.h"

#include <sys/mman.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace skerry::internal {

Result<Pages> Pages::Allocate(std::size_t size) {
  Pages pages;
  if (size == 0) {
    return pages;
  }
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    const std::string cause = std::generic_category().message(errno);
    return Error(ErrorCode::kOutOfMemory,
                 "cannot allocate " + std::to_string(size) + " bytes: " + cause);
  }
  pages.bytes_ = {static_cast<std::byte*>(start), size};
  return pages;
}

Pages& Pages::operator=(Pages&& other) noexcept {
  Pages taken(std::move(other));
  std::swap(bytes_, taken.bytes_);
  return *this;
}

Pages::~Pages() {
  if (!bytes_.empty()) {
    munmap(bytes_.data(), bytes_.size());
  }
}

}  // namespace skerry::internal
