#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "driver/remote/descriptor.h"
#include "driver/result.h"

// What a client holds of a daemon, in a form that a forked child does not inherit. The child finds
// zeros for the memory and a dead socket for the descriptor. So the daemon looks dead to its copies
// of the parent's objects, and nothing that it does to them reaches the parent's.
namespace skerry::remote {

class UninheritedMemory {
 public:
  // Maps the whole of a file that the daemon sent.
  static Result<UninheritedMemory> Map(const Descriptor& file, bool writable = true);
  // Maps a part, which starts on a page boundary.
  static Result<UninheritedMemory> MapPart(const Descriptor& file, std::uint64_t offset,
                                           std::size_t size, bool writable = true);

  UninheritedMemory() = default;
  UninheritedMemory(UninheritedMemory&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  UninheritedMemory& operator=(UninheritedMemory&& other) noexcept;
  ~UninheritedMemory();

  std::span<std::byte> bytes() const { return bytes_; }

  // Lets go of the file, and leaves zeros in its place for threads that still come by.
  void Blank();

 private:
  std::span<std::byte> bytes_;
};

class UninheritedSocket {
 public:
  explicit UninheritedSocket(Descriptor socket);
  UninheritedSocket(const UninheritedSocket&) = delete;
  UninheritedSocket& operator=(const UninheritedSocket&) = delete;
  ~UninheritedSocket();

  const Descriptor& operator*() const { return socket_; }
  const Descriptor* operator->() const { return &socket_; }

 private:
  Descriptor socket_;
};

}  // namespace skerry::remote
