#include "sw/daemon/listener.h"

#include <fcntl.h>
#include <sys/file.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "driver/remote/socket.h"

namespace skerry::daemon {
namespace {

using remote::Descriptor;
using remote::SystemError;

constexpr int kLockTries = 100;
constexpr std::chrono::milliseconds kLockPause{10};

Error Refusal(const std::string& path, const std::string& cause) {
  return {ErrorCode::kInvalidArgument, "cannot listen at '" + path + "': " + cause};
}

Result<void> MakePrivateFolder(const std::string& folder) {
  struct stat status {};
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      lstat(folder.c_str(), &status) != 0) {
    return SystemError("create '" + folder + "'");
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return Error(ErrorCode::kInvalidArgument,
                 "'" + folder + "' must be a folder that only this user can open");
  }
  return {};
}

// Keeps two daemons that start together from each taking the other's socket for stale. Anybody may
// lock a shared folder, so the wait is short and the lock is not a condition.
Descriptor LockFolderOf(const std::string& path) {
  const std::string name = std::filesystem::path(path).remove_filename() / ".";
  Descriptor folder(open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (int tries = 0; tries < kLockTries; ++tries) {
    if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
      break;
    }
    std::this_thread::sleep_for(kLockPause);
  }
  return folder;
}

Result<void> RemoveIfStale(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) {
    return {};
  }
  if (!S_ISSOCK(status.st_mode)) {
    return Refusal(path, "a file that is not a socket is there");
  }
  const Result<Descriptor> connection = remote::Connect(path);
  if (connection) {
    return Refusal(path, "a daemon is listening there already");
  }
  if (connection.error().code() != ErrorCode::kNotFound) {
    return Refusal(path, "it is another program's socket, or another user's");
  }
  return unlink(path.c_str()) == 0 ? Result<void>() : SystemError("remove '" + path + "'");
}

}  // namespace

Result<std::unique_ptr<Listener>> Listener::Open(const std::string& path, remote::Carries carries) {
  std::unique_ptr<Listener> listener(new Listener(path));
  if (path == remote::DefaultSocketPath()) {
    const std::string folder = std::filesystem::path(path).parent_path();
    SKERRY_RETURN_IF_ERROR(MakePrivateFolder(folder));
    listener->private_folder_ = folder;
  }
  SKERRY_RETURN_IF_ERROR(listener->Bind(carries));
  return listener;
}

Result<void> Listener::Bind(remote::Carries carries) {
  if (remote::IsAbstract(path_)) {
    SKERRY_ASSIGN_OR_RETURN(socket_, remote::Listen(path_, carries));
    return {};
  }
  const Descriptor lock = LockFolderOf(path_);
  SKERRY_RETURN_IF_ERROR(RemoveIfStale(path_));
  SKERRY_ASSIGN_OR_RETURN(socket_, remote::Listen(path_, carries));
  lstat(path_.c_str(), &file_);
  return {};
}

Listener::~Listener() {
  if (struct stat status{}; S_ISSOCK(file_.st_mode) && lstat(path_.c_str(), &status) == 0 &&
                            status.st_dev == file_.st_dev && status.st_ino == file_.st_ino) {
    unlink(path_.c_str());
  }
  if (!private_folder_.empty()) {
    rmdir(private_folder_.c_str());  // It stays if anything else is in it.
  }
}

}  // namespace skerry::daemon
