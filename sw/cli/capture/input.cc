#include "sw/cli/capture/input.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace skerry::capture {

Result<std::unique_ptr<Input>> Input::Open(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return Error(ErrorCode::kIo, std::strerror(errno));
  }
  gzFile file = gzdopen(descriptor, "rb");
  if (file == nullptr) {
    close(descriptor);
    return Error(ErrorCode::kOutOfMemory, "out of memory");
  }
  auto input = std::make_unique<Input>(file);
  input->magic_.resize(4);
  SKERRY_ASSIGN_OR_RETURN(const auto size, input->ReadFile(input->magic_.data(), 4));
  input->magic_.resize(size);
  return input;
}

Input::~Input() { gzclose(file_); }

Result<std::size_t> Input::Read(std::span<std::byte> buffer) {
  const std::size_t replayed = std::min(buffer.size(), magic_.size() - magic_taken_);
  std::ranges::copy(std::as_bytes(std::span(magic_)).subspan(magic_taken_, replayed),
                    buffer.begin());
  magic_taken_ += replayed;
  const auto rest = buffer.subspan(replayed);
  SKERRY_ASSIGN_OR_RETURN(const auto size, ReadFile(rest.data(), rest.size()));
  return replayed + size;
}

Result<std::size_t> Input::ReadFile(void* buffer, std::size_t size) {
  const std::size_t count = gzfread(buffer, 1, size, file_);
  if (count == size) {
    return count;
  }
  const int cause = errno;
  int status = Z_OK;
  gzerror(file_, &status);
  switch (status) {
    case Z_OK:
      return count;
    case Z_ERRNO:
      return Error(ErrorCode::kIo, std::strerror(cause));
    case Z_BUF_ERROR:
      return Error(ErrorCode::kInvalidArgument, "the gzip stream is truncated");
    default:
      return Error(ErrorCode::kInvalidArgument, "the gzip stream is damaged");
  }
}

}  // namespace skerry::capture
