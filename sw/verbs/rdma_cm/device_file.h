// /dev/infiniband/rdma_cm, as librdmacm knows it: each open is a channel for events, and each write
// a command of <rdma/rdma_user_cm.h>.
//
// The descriptor is a pipe's reading end. So the kernel does poll, dup and close, and refuses a
// write with EBADF: only after that refusal need anybody ask whether it was meant for a channel.

#pragma once

#include <sys/types.h>

#include <cstddef>

namespace skerry::verbs::rdma_cm {

// These three are safe in a signal handler, and leave errno alone.
bool IsDevicePath(const char* path) noexcept;
bool IsChannel(int descriptor) noexcept;
// Makes a channel's status that of a character device, and leaves any other as it is.
void Disguise(dev_t file_system, mode_t& mode, dev_t& device) noexcept;

// As open and write.
int Open(int flags);
ssize_t Write(int channel, const void* command, std::size_t size);

}  // namespace skerry::verbs::rdma_cm
