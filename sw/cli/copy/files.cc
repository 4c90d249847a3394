#include "sw/cli/copy/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/paths.h"
#include "sw/cli/base/signals.h"

namespace skerry::cli {
namespace {

constexpr std::size_t kPourBytes = 1 << 16;
constexpr int kTickMilliseconds = 100;

// On failure, errno has the cause.
bool WriteAll(int descriptor, std::span<const std::byte> bytes) {
  while (!bytes.empty() && !StopRequested()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0) {
      return false;
    }
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  errno = EINTR;
  return bytes.empty();
}

std::string UnusedName(const std::string& directory) {
  std::uint64_t number = 0;
  std::ignore = getrandom(&number, sizeof number, 0);
  return directory + "/.skerry-" + std::to_string(number);
}

std::string NameInProc(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

void CloseIfOpen(int descriptor) {
  if (descriptor >= 0) {
    close(descriptor);
  }
}

}  // namespace

Result<std::unique_ptr<Source>> Source::Open(const std::string& path) {
  std::unique_ptr<Source> source(new Source(path));
  source->descriptor_ = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status {};
  if (source->descriptor_ < 0 || fstat(source->descriptor_, &status) != 0) {
    return BadInput(Cannot("read", path, errno));
  }
  if (S_ISDIR(status.st_mode)) {
    return BadInput(Cannot("read", path, EISDIR));
  }
  if (S_ISREG(status.st_mode)) {
    source->expected_size_ = status.st_size;
    source->permissions_ = status.st_mode & ACCESSPERMS;
  }
  return source;
}

Source::~Source() { CloseIfOpen(descriptor_); }

Result<std::size_t> Source::Read(std::span<std::byte> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    SKERRY_RETURN_IF_ERROR(CheckNotStopped());
    // A signal that came just after that check would not end a blocked read.
    if (pollfd wanted{descriptor_, POLLIN}; poll(&wanted, 1, kTickMilliseconds) <= 0) {
      continue;
    }
    const ssize_t count = read(descriptor_, &buffer[filled], buffer.size() - filled);
    if (count < 0) {
      return BadInput(Cannot("read", path_, errno));
    }
    if (count == 0) {
      break;
    }
    filled += static_cast<std::size_t>(count);
  }
  return filled;
}

Result<std::unique_ptr<Destination>> Destination::Open(const std::string& path,
                                                       mode_t permissions) {
  std::unique_ptr<Destination> destination(new Destination(path));
  destination->is_standard_output_ = path == "-" || IsOpenAs(path, STDOUT_FILENO);
  struct stat status {};
  const bool is_stream = destination->is_standard_output_ ||
                         (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
  SKERRY_RETURN_IF_ERROR(is_stream ? destination->OpenStream()
                                   : destination->OpenFile(permissions));
  return destination;
}

Destination::~Destination() {
  CloseIfOpen(stream_);
  CloseIfOpen(draft_);
  if (!draft_name_.empty()) {
    unlink(draft_name_.c_str());
  }
}

Result<void> Destination::OpenStream() {
  stream_ = is_standard_output_ ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  if (stream_ < 0) {
    const int cause = errno;
    return BadInput(Cannot("write", path_, cause) + (cause == EISDIR ? "; name a file in it" : ""));
  }
  const char* chosen = std::getenv("TMPDIR");
  const std::string directory = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  if (!CreateDraft(directory, S_IRUSR | S_IWUSR)) {
    return Failed(Cannot("create a temporary file in", directory, errno));
  }
  return {};
}

Result<void> Destination::OpenFile(mode_t permissions) {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  // Renaming would replace even a write-protected file.
  if (exists ? access(path_.c_str(), W_OK) != 0 : errno != ENOENT) {
    return BadInput(Cannot("write", path_, errno));
  }
  target_ = FollowLinks(path_);
  const std::string directory = target_.substr(0, target_.rfind('/') + 1);
  if (!CreateDraft(directory, exists ? S_IRUSR | S_IWUSR : permissions)) {
    return BadInput(Cannot("write", path_, errno));
  }
  is_new_file_ = !exists;
  if (exists) {
    // Not every user may give a file away, and not every file system has owners or modes.
    std::ignore = fchown(draft_, old.st_uid, old.st_gid);
    std::ignore = fchmod(draft_, old.st_mode & ACCESSPERMS);
  }
  return {};
}

// A draft without a name vanishes even on SIGKILL. Naming it later takes /proc, and some file
// systems have no such files.
bool Destination::CreateDraft(const std::string& directory, mode_t permissions) {
  draft_directory_ = directory;
  draft_ = open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, permissions);
  if (draft_ >= 0 && access(NameInProc(draft_).c_str(), F_OK) == 0) {
    return true;
  }
  CloseIfOpen(draft_);
  const std::string name = UnusedName(directory);
  draft_ = open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, permissions);
  if (draft_ >= 0) {
    draft_name_ = name;
  }
  return draft_ >= 0;
}

void Destination::LimitPermissions(mode_t permissions) {
  if (struct stat status{}; is_new_file_ && fstat(draft_, &status) == 0) {
    std::ignore = fchmod(draft_, status.st_mode & permissions);
  }
}

Result<void> Destination::Append(std::span<const std::byte> bytes) {
  if (!WriteAll(draft_, bytes)) {
    return Failed(stream_ >= 0 ? Cannot("write a temporary file in", draft_directory_, errno)
                               : Cannot("write", path_, errno));
  }
  return {};
}

Result<void> Destination::Commit() {
  SKERRY_RETURN_IF_ERROR(CheckNotStopped());
  return stream_ >= 0 ? PourIntoStream() : ReplaceFile();
}

Result<void> Destination::PourIntoStream() {
  std::vector<std::byte> buffer(kPourBytes);
  for (off_t offset = 0;;) {
    const ssize_t count = pread(draft_, buffer.data(), buffer.size(), offset);
    if (count == 0) {
      return {};
    }
    if (count < 0 || !WriteAll(stream_, std::span(buffer).first(static_cast<std::size_t>(count)))) {
      return Failed(Cannot("write", path_, errno));
    }
    offset += count;
  }
}

Result<void> Destination::ReplaceFile() {
  if (fsync(draft_) != 0) {
    return Failed(Cannot("write", path_, errno));
  }
  if (draft_name_.empty()) {
    const std::string name = UnusedName(draft_directory_);
    if (linkat(AT_FDCWD, NameInProc(draft_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) !=
        0) {
      return Failed(Cannot("write", path_, errno));
    }
    draft_name_ = name;
  }
  if (std::rename(draft_name_.c_str(), target_.c_str()) != 0) {
    return Failed(Cannot("replace", path_, errno));
  }
  draft_name_.clear();
  return {};
}

}  // namespace skerry::cli
