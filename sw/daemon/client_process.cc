#include "sw/daemon/client_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "driver/internal/common.h"
#include "driver/remote/socket.h"

namespace skerry::daemon {
namespace {

using remote::Descriptor;
using remote::SystemError;

constexpr int kPeerPidfdOption = 77;  // SO_PEERPIDFD, since Linux 6.5.
constexpr std::size_t kWordBytes = 8;
constexpr int kAttempts = 4;  // Threads may come and go while they are tried.

Descriptor OpenHandle(const Descriptor& connection, pid_t pid) {
  int handle = -1;
  socklen_t size = sizeof handle;
  if (getsockopt(connection.get(), SOL_SOCKET, kPeerPidfdOption, &handle, &size) != 0 &&
      errno == ENOPROTOOPT) {
    // Had the pid been reused by now, the connection would be closed, which Connected sees.
    handle = static_cast<int>(syscall(SYS_pidfd_open, pid, 0));
  }
  return Descriptor(handle);
}

iovec Piece(std::uint64_t address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};
}

Error BadMemory(std::uint64_t address, const char* fault) {
  return {ErrorCode::kInvalidArgument,
          "memory: the page at " + internal::Hex(address, 1) + " is not " + fault};
}

// From errno.
Error Unreachable() {
  const char* advice =
      errno == EPERM ? " (that needs the right to trace it: see kernel.yama.ptrace_scope)" : "";
  return {ErrorCode::kUnsupported,
          SystemError("reach the program's memory from the daemon").message() + advice};
}

std::filesystem::path ThreadFolder(pid_t process) {
  return "/proc/" + std::to_string(process) + "/task";
}

// Oldest first. One that has ended may still be among them.
std::vector<pid_t> ThreadsOf(pid_t process) {
  std::vector<pid_t> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(ThreadFolder(process), error), end; entry != end;
       entry.increment(error)) {
    threads.push_back(std::stoi(entry->path().filename()));
  }
  return threads;
}

Result<void> CheckMap(pid_t process, pid_t thread, std::uint64_t address, std::uint64_t size,
                      DmaAccess access) {
  std::ifstream maps(ThreadFolder(process) / std::to_string(thread) / "maps");
  if (!maps) {
    return SystemError("read the program's memory map");
  }
  std::uint64_t checked = address;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  char dash = 0;
  std::string rights;
  while (checked < address + size && maps >> std::hex >> start >> dash >> end >> rights &&
         start <= checked) {
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    if (end <= checked) {
      continue;
    }
    if (!rights.starts_with('r')) {
      return BadMemory(checked, "readable");
    }
    if (access == DmaAccess::kReadWrite && !rights.starts_with("rw")) {
      return BadMemory(checked, "writable");
    }
    checked = end;
  }
  return checked < address + size ? BadMemory(checked, "mapped") : Result<void>();
}

}  // namespace

Result<std::shared_ptr<ClientProcess>> ClientProcess::Behind(const Descriptor& connection) {
  SKERRY_ASSIGN_OR_RETURN(const pid_t pid, remote::PeerOf(connection));
  if (pid == 0) {
    return Error(ErrorCode::kUnsupported, "the client is outside the daemon's pid namespace");
  }
  Descriptor handle = OpenHandle(connection, pid);
  if (!handle) {
    return SystemError("watch the client's process");
  }
  Descriptor copy(fcntl(connection.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) {
    return SystemError("watch the client's socket");
  }
  return std::make_shared<ClientProcess>(pid, std::move(handle), std::move(copy));
}

ClientProcess::ClientProcess(pid_t pid, Descriptor handle, Descriptor connection)
    : pid_(pid), thread_(pid), handle_(std::move(handle)), connection_(std::move(connection)) {}

// An exec keeps the pid, and closes the socket.
bool ClientProcess::Connected() const {
  std::array<pollfd, 2> ends{{{handle_.get(), POLLIN}, {connection_.get(), POLLRDHUP}}};
  return TEMP_FAILURE_RETRY(poll(ends.data(), ends.size(), 0)) == 0;
}

template <typename Copy>
bool ClientProcess::ThroughAThread(std::size_t size, Copy copy) const {
  ssize_t copied = -1;
  const auto reaches = [&](pid_t thread) {
    // The id of a thread that has ended may be another process's by now.
    if ((thread != pid_ && tgkill(pid_, thread, 0) != 0) || !Connected()) {
      return false;
    }
    thread_ = thread;
    copied = copy(thread);
    return copied >= 0 || errno != ESRCH;
  };
  bool reached = reaches(thread_);
  for (int attempt = 0; !reached && attempt < kAttempts && Connected(); ++attempt) {
    reached = std::ranges::any_of(ThreadsOf(pid_), reaches);
  }
  if (!reached) {
    errno = ESRCH;
  }
  return std::cmp_equal(copied, size);
}

Result<void> ClientProcess::CheckMapped(std::uint64_t address, std::uint64_t size,
                                        DmaAccess access) const {
  if (size > std::numeric_limits<std::uint64_t>::max() - address) {
    return Error(ErrorCode::kInvalidArgument, "memory: it runs past the last address");
  }
  Result<void> verdict;
  pid_t mapped_by = 0;
  // A thread that ends cuts its map short, so a refusal stands only if the thread is still there.
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::byte probe{};
    if (!Read(address, {&probe, 1}) && errno != EFAULT) {
      return Unreachable();
    }
    if (thread_ == mapped_by) {
      break;
    }
    mapped_by = thread_;
    verdict = CheckMap(pid_, mapped_by, address, size, access);
    if (verdict) {
      break;
    }
  }
  return verdict;
}

bool ClientProcess::Read(std::uint64_t address, std::span<std::byte> data) const {
  const iovec here{data.data(), data.size()};
  const iovec there = Piece(address, data.size());
  return ThroughAThread(
      data.size(), [&](pid_t thread) { return process_vm_readv(thread, &here, 1, &there, 1, 0); });
}

bool ClientProcess::Write(std::uint64_t address, std::span<const std::byte> data) const {
  // The kernel copies the pieces in order, but the bytes of a piece in any. An aligned word stays
  // in one piece, as it may be an atomic's.
  const bool is_word = data.size() == kWordBytes && address % kWordBytes == 0;
  const std::size_t tail = is_word ? kWordBytes : 1;
  const std::size_t body = data.size() - tail;
  const iovec here{const_cast<std::byte*>(data.data()), data.size()};
  const std::array<iovec, 2> there{Piece(address, body), Piece(address + body, tail)};
  return ThroughAThread(data.size(), [&](pid_t thread) {
    return process_vm_writev(thread, &here, 1, there.data(), there.size(), 0);
  });
}

}  // namespace skerry::daemon
