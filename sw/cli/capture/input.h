#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "driver/result.h"

struct gzFile_s;

namespace skerry::capture {

// The bytes of a file or pipe, unpacked if they are gzipped.
class Input {
 public:
  // "-" is standard input.
  static Result<std::unique_ptr<Input>> Open(const std::string& path);

  explicit Input(gzFile_s* file) : file_(file) {}
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  // The first four bytes, or fewer of a shorter file. Read still returns them.
  std::string_view magic() const { return magic_; }

  // Fills `buffer`, unless the file ends first. Returns the number of bytes.
  Result<std::size_t> Read(std::span<std::byte> buffer);

 private:
  Result<std::size_t> ReadFile(void* buffer, std::size_t size);

  gzFile_s* file_;
  std::string magic_;
  std::size_t magic_taken_ = 0;
};

}  // namespace skerry::capture
