#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/bus.h"
#include "driver/remote/descriptor.h"
#include "driver/result.h"

namespace skerry::daemon {

// The process that made a connection, and its memory. No access reaches a later process with the
// same pid, or the program that it goes on to execute.
class ClientProcess {
 public:
  // Fails if the process is another user's, or cannot be seen from here.
  static Result<std::shared_ptr<ClientProcess>> Behind(const remote::Descriptor& connection);

  ClientProcess(pid_t pid, remote::Descriptor handle, remote::Descriptor connection);

  pid_t pid() const { return pid_; }
  // Turns readable when the process ends, whoever holds its socket.
  const remote::Descriptor& handle() const { return handle_; }

  // Fails, and says why, unless all of the range is mapped and allows the access.
  Result<void> CheckMapped(std::uint64_t address, std::uint64_t size, DmaAccess access) const;

  // False if the memory, or the process, is not there.
  bool Read(std::uint64_t address, std::span<std::byte> data) const;
  // The last byte lands last.
  bool Write(std::uint64_t address, std::span<const std::byte> data) const;

 private:
  bool Connected() const;
  // Calls `copy` with a live thread's id, and says whether it copied `size` bytes.
  template <typename Copy>
  bool ThroughAThread(std::size_t size, Copy copy) const;

  pid_t pid_;
  // The kernel finds memory through a thread, and the main one may end before the others.
  mutable pid_t thread_;
  remote::Descriptor handle_;
  remote::Descriptor connection_;
};

}  // namespace skerry::daemon
