#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include "driver/result.h"

namespace skerry::remote {

// An open file descriptor, or none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    Descriptor taken(std::move(other));
    std::swap(number_, taken.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) {
      close(number_);
    }
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// Such as "cannot open 'a': Permission denied", from errno.
inline Error SystemError(const std::string& action, ErrorCode code = ErrorCode::kIo) {
  const int cause = errno;
  const bool exhausted = cause == ENOMEM || cause == EMFILE || cause == ENFILE;
  return {exhausted ? ErrorCode::kOutOfMemory : code,
          "cannot " + action + ": " + std::strerror(cause)};
}

}  // namespace skerry::remote
