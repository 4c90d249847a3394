// The calls of libc that lead to a kernel driver's files. They run in every process, so for any
// other file they only compare a few bytes, and are as safe in a signal handler as libc's own.

#undef _FORTIFY_SOURCE  // It defines some of them inline.

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "sw/verbs/next.h"
#include "sw/verbs/rdma_cm/device_file.h"
#include "sw/verbs/redirect.h"

namespace skerry::verbs {
namespace {

// Lasts until the end of the statement that hands it to libc.
class Redirected {
 public:
  explicit Redirected(const char* path) : path_(Redirect(path, room_)) {}

  operator const char*() const { return path_; }  // NOLINT

 private:
  PathRoom room_;
  const char* path_;
};

bool TakesMode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

int OpenOr(const char* path, int flags, auto open_file) {
  return rdma_cm::IsDevicePath(path) ? rdma_cm::Open(flags) : open_file();
}

int Disguised(int outcome, auto* status) {
  if (outcome == 0) {
    rdma_cm::Disguise(status->st_dev, status->st_mode, status->st_rdev);
  }
  return outcome;
}

}  // namespace

#define SKERRY_TAKE_MODE(mode, flags) \
  mode_t mode = 0;                    \
  if (TakesMode(flags)) {             \
    va_list rest;                     \
    va_start(rest, flags);            \
    mode = va_arg(rest, mode_t);      \
    va_end(rest);                     \
  }

}  // namespace skerry::verbs

using namespace skerry::verbs;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int open(const char* path, int flags, ...) {
  SKERRY_TAKE_MODE(mode, flags)
  return OpenOr(path, flags, [&] { return SKERRY_NEXT(open)(Redirected(path), flags, mode); });
}

int open64(const char* path, int flags, ...) {
  SKERRY_TAKE_MODE(mode, flags)
  return OpenOr(path, flags, [&] { return SKERRY_NEXT(open64)(Redirected(path), flags, mode); });
}

int openat(int folder, const char* path, int flags, ...) {
  SKERRY_TAKE_MODE(mode, flags)
  return OpenOr(path, flags,
                [&] { return SKERRY_NEXT(openat)(folder, Redirected(path), flags, mode); });
}

int openat64(int folder, const char* path, int flags, ...) {
  SKERRY_TAKE_MODE(mode, flags)
  return OpenOr(path, flags,
                [&] { return SKERRY_NEXT(openat64)(folder, Redirected(path), flags, mode); });
}

// What a program that was built with _FORTIFY_SOURCE calls for the four above.
int __open_2(const char* path, int flags) {
  return OpenOr(path, flags, [&] { return SKERRY_NEXT(__open_2)(Redirected(path), flags); });
}

int __open64_2(const char* path, int flags) {
  return OpenOr(path, flags, [&] { return SKERRY_NEXT(__open64_2)(Redirected(path), flags); });
}

int __openat_2(int folder, const char* path, int flags) {
  return OpenOr(path, flags,
                [&] { return SKERRY_NEXT(__openat_2)(folder, Redirected(path), flags); });
}

int __openat64_2(int folder, const char* path, int flags) {
  return OpenOr(path, flags,
                [&] { return SKERRY_NEXT(__openat64_2)(folder, Redirected(path), flags); });
}

FILE* fopen(const char* path, const char* mode) {
  return SKERRY_NEXT(fopen)(Redirected(path), mode);
}

FILE* fopen64(const char* path, const char* mode) {
  return SKERRY_NEXT(fopen64)(Redirected(path), mode);
}

DIR* opendir(const char* path) { return SKERRY_NEXT(opendir)(Redirected(path)); }

int scandir(const char* path, dirent*** entries, int (*filter)(const dirent*),
            int (*compare)(const dirent**, const dirent**)) {
  return SKERRY_NEXT(scandir)(Redirected(path), entries, filter, compare);
}

int scandir64(const char* path, dirent64*** entries, int (*filter)(const dirent64*),
              int (*compare)(const dirent64**, const dirent64**)) {
  return SKERRY_NEXT(scandir64)(Redirected(path), entries, filter, compare);
}

int stat(const char* path, struct stat* status) noexcept {
  return SKERRY_NEXT(stat)(Redirected(path), status);
}

int stat64(const char* path, struct stat64* status) noexcept {
  return SKERRY_NEXT(stat64)(Redirected(path), status);
}

int lstat(const char* path, struct stat* status) noexcept {
  return SKERRY_NEXT(lstat)(Redirected(path), status);
}

int lstat64(const char* path, struct stat64* status) noexcept {
  return SKERRY_NEXT(lstat64)(Redirected(path), status);
}

int fstat(int descriptor, struct stat* status) noexcept {
  return Disguised(SKERRY_NEXT(fstat)(descriptor, status), status);
}

int fstat64(int descriptor, struct stat64* status) noexcept {
  return Disguised(SKERRY_NEXT(fstat64)(descriptor, status), status);
}

int fstatat(int folder, const char* path, struct stat* status, int flags) noexcept {
  return Disguised(SKERRY_NEXT(fstatat)(folder, Redirected(path), status, flags), status);
}

int fstatat64(int folder, const char* path, struct stat64* status, int flags) noexcept {
  return Disguised(SKERRY_NEXT(fstatat64)(folder, Redirected(path), status, flags), status);
}

int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) noexcept {
  return SKERRY_NEXT(statx)(folder, Redirected(path), flags, mask, status);
}

int access(const char* path, int mode) noexcept {
  return SKERRY_NEXT(access)(Redirected(path), mode);
}

int faccessat(int folder, const char* path, int mode, int flags) noexcept {
  return SKERRY_NEXT(faccessat)(folder, Redirected(path), mode, flags);
}

int euidaccess(const char* path, int mode) noexcept {
  return SKERRY_NEXT(euidaccess)(Redirected(path), mode);
}

int chdir(const char* path) noexcept { return SKERRY_NEXT(chdir)(Redirected(path)); }

ssize_t getxattr(const char* path, const char* name, void* value, size_t size) noexcept {
  return SKERRY_NEXT(getxattr)(Redirected(path), name, value, size);
}

ssize_t lgetxattr(const char* path, const char* name, void* value, size_t size) noexcept {
  return SKERRY_NEXT(lgetxattr)(Redirected(path), name, value, size);
}

ssize_t readlink(const char* path, char* target, size_t size) noexcept {
  return SKERRY_NEXT(readlink)(Redirected(path), target, size);
}

char* realpath(const char* path, char* resolved) noexcept {
  return SKERRY_NEXT(realpath)(Redirected(path), resolved);
}

char* __realpath_chk(const char* path, char* resolved, size_t size) noexcept {
  return SKERRY_NEXT(__realpath_chk)(Redirected(path), resolved, size);
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  const ssize_t written = SKERRY_NEXT(write)(descriptor, bytes, size);
  return written < 0 && errno == EBADF && rdma_cm::IsChannel(descriptor)
             ? rdma_cm::Write(descriptor, bytes, size)
             : written;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
