#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "driver/remote/descriptor.h"
#include "driver/remote/shared_pages.h"
#include "driver/result.h"

namespace skerry::daemon {

// Zeroed memory with a file that clients can map. They cannot change its size, so no access to it
// here can fault.
class SharedMemory {
 public:
  enum class Clients { kRead, kReadAndWrite };

  // `name` shows in /proc/PID/maps.
  static Result<SharedMemory> Create(const char* name, std::size_t size,
                                     Clients clients = Clients::kReadAndWrite);

  SharedMemory(SharedMemory&& other) noexcept
      : file_(std::move(other.file_)), bytes_(std::exchange(other.bytes_, {})) {}
  ~SharedMemory();

  std::span<std::byte> bytes() const { return bytes_; }
  template <typename Page>
  Page& As() const {
    return *reinterpret_cast<Page*>(bytes_.data());
  }

  const remote::Descriptor& file() const { return file_; }
  // The memory does not need its file, and thousands of rings would use up the descriptors.
  remote::Descriptor TakeFile() { return std::move(file_); }

 private:
  SharedMemory(remote::Descriptor file, std::span<std::byte> bytes)
      : file_(std::move(file)), bytes_(bytes) {}

  remote::Descriptor file_;
  std::span<std::byte> bytes_;
};

// A LifePage that says "alive" until this is destroyed, or the thread that made it ends.
class SignOfLife {
 public:
  static Result<std::unique_ptr<SignOfLife>> Create();

  explicit SignOfLife(SharedMemory page);
  ~SignOfLife();

  Result<remote::Descriptor> CopyFile() const;
  // What clients are told once it is gone.
  void LeaveLastWords(std::string_view words);

 private:
  SharedMemory page_;
};

}  // namespace skerry::daemon
