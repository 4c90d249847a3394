#include "sw/cli/base/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;  // As in Linux.

bool SameInode(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool SameFile(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  if (stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0) {
    return SameInode(first, second) && !S_ISCHR(first.st_mode);  // /dev/null may serve twice.
  }
  return FollowLinks(one) == FollowLinks(other);
}

}  // namespace

Result<void> EnterUsersDirectory() {
  const char* directory = std::getenv("BUILD_WORKING_DIRECTORY");
  std::error_code ignored;
  // A script that Bazel runs passes the variable on, but may have chosen a directory of its own.
  const bool among_runfiles = fs::current_path(ignored).parent_path().extension() == ".runfiles";
  if (directory != nullptr && among_runfiles && chdir(directory) != 0) {
    return BadInput(Cannot("enter", directory, errno));
  }
  return {};
}

std::string FollowLinks(const std::string& path) {
  std::error_code error;
  fs::path place = fs::absolute(path, error);
  for (int links = 0; links < kMaxLinks && fs::is_symlink(place, error); ++links) {
    place = place.parent_path() / fs::read_symlink(place, error);
  }
  const fs::path directory = fs::canonical(place.parent_path(), error);
  return error ? place : directory / place.filename();
}

bool IsOpenAs(const std::string& path, int descriptor) {
  struct stat named {};
  struct stat opened {};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
         SameInode(named, opened) && !S_ISCHR(named.st_mode);
}

Result<void> RequireDistinct(const std::vector<FileArgument>& files) {
  for (auto one = files.begin(); one != files.end(); ++one) {
    for (auto other = one + 1; other != files.end(); ++other) {
      if (!one->path.empty() && !other->path.empty() && SameFile(one->path, other->path)) {
        return BadInput(one->role + " '" + one->path + "' and " + other->role + " '" + other->path +
                        "' are the same file");
      }
    }
  }
  return {};
}

}  // namespace skerry::cli
