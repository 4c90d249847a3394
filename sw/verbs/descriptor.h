#pragma once

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "sw/verbs/errors.h"

namespace skerry::verbs {

class Descriptor {
 public:
  Descriptor() = default;
  // Takes what a system call returned, and refuses with its errno if that is no descriptor.
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {
    if (descriptor < 0) {
      Refuse(errno, "opening a file descriptor");
    }
  }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Descriptor() {
    if (descriptor_ >= 0) {
      close(descriptor_);
    }
  }

  int get() const { return descriptor_; }
  int Release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_ = -1;
};

}  // namespace skerry::verbs
