#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <span>

namespace skerry::cosim {

// Zeros, of which only the pages that have been written take room.
class SparseMemory {
 public:
  explicit SparseMemory(std::size_t size) {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
      throw std::bad_alloc();
    }
    madvise(pages, size, MADV_NOHUGEPAGE);
    bytes_ = {static_cast<std::byte*>(pages), size};
  }
  SparseMemory(const SparseMemory&) = delete;
  SparseMemory& operator=(const SparseMemory&) = delete;
  ~SparseMemory() { munmap(bytes_.data(), bytes_.size()); }

  std::span<std::byte> bytes() const { return bytes_; }
  // Makes whole pages zero again.
  static void Discard(std::span<std::byte> pages) {
    madvise(pages.data(), pages.size(), MADV_DONTNEED);
  }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace skerry::cosim
