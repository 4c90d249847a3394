#include "sw/verbs/rdma_cm/device_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "sw/verbs/errors.h"
#include "sw/verbs/next.h"
#include "sw/verbs/rdma_cm/cancellation.h"
#include "sw/verbs/rdma_cm/commands.h"
#include "sw/verbs/rdma_cm/manager.h"

namespace skerry::verbs::rdma_cm {
namespace {

// A mode that no other pipe has marks a channel, which can then be known without a lock.
constexpr mode_t kPermissions = 0666;
constexpr mode_t kMark = S_ISVTX | kPermissions;

std::atomic<dev_t> pipe_file_system = 0;  // 0 until a channel has been opened.
std::atomic<dev_t> device_number = 0;

bool IsMarked(dev_t file_system, mode_t mode) {
  return mode == (S_IFIFO | kMark) && file_system == pipe_file_system;
}

// Where the kernel has the device too, librdmacm learns its number by netlink, and takes no other.
dev_t KernelsDeviceNumber() {
  constexpr unsigned kMiscellaneous = 10;
  unsigned major = kMiscellaneous;
  unsigned minor = 0;
  if (FILE* file = SKERRY_NEXT(fopen)("/sys/class/misc/rdma_cm/dev", "re")) {
    (void)std::fscanf(file, "%u:%u", &major, &minor);
    (void)std::fclose(file);
  }
  return makedev(major, minor);
}

}  // namespace

bool IsDevicePath(const char* path) noexcept {
  return path != nullptr && std::strcmp(path, "/dev/infiniband/rdma_cm") == 0;
}

bool IsChannel(int descriptor) noexcept {
  if (pipe_file_system == 0) {
    return false;
  }
  const int error = errno;
  struct stat status {};
  const bool is_open = SKERRY_NEXT(fstat)(descriptor, &status) == 0;
  errno = error;
  return is_open && IsMarked(status.st_dev, status.st_mode);
}

void Disguise(dev_t file_system, mode_t& mode, dev_t& device) noexcept {
  if (IsMarked(file_system, mode)) {
    mode = S_IFCHR | kPermissions;
    device = device_number;
  }
}

int Open(int flags) {
  int opened = -1;
  ErrnoOf("opening rdma_cm", [&] {
    const Cancellation never(PTHREAD_CANCEL_DISABLE);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | (flags & O_NONBLOCK)) != 0) {
      Refuse(errno, "making a pipe");
    }
    Descriptor reader(ends[0]);
    Descriptor writer(ends[1]);
    struct stat status {};
    if (SKERRY_NEXT(fstat)(reader.get(), &status) != 0 || fchmod(reader.get(), kMark) != 0 ||
        ((flags & O_CLOEXEC) == 0 && fcntl(reader.get(), F_SETFD, 0) != 0)) {
      Refuse(errno, "marking a pipe");
    }
    if (pipe_file_system == 0) {
      device_number = KernelsDeviceNumber();
      pipe_file_system = status.st_dev;
    }
    Manager& manager = Manager::OfThisProcess();
    const std::lock_guard lock(manager.mutex());
    manager.AddChannel(std::move(writer));
    opened = reader.Release();
  });
  return opened;
}

ssize_t Write(int channel, const void* command, std::size_t size) {
  const int status = StatusOf("rdma_cm", [&] {
    Execute(channel, {static_cast<const std::byte*>(command), size});
  });
  return status == 0 ? static_cast<ssize_t>(size) : -1;
}

}  // namespace skerry::verbs::rdma_cm
