#pragma once

#include <string>
#include <vector>

#include "driver/result.h"

namespace skerry::cli {

// `bazel run` starts a program among its runfiles. This returns to where the user was.
Result<void> EnterUsersDirectory();

// Where a file created at `path` would be, with symbolic links followed even if they dangle.
std::string FollowLinks(const std::string& path);

// Whether `path` is the file that is open as `descriptor`.
bool IsOpenAs(const std::string& path, int descriptor);

struct FileArgument {
  std::string role;  // Such as "SRC" or "--pcap".
  std::string path;  // Empty if not given.
};

// Refuses two arguments that name one file, under any names, before either can overwrite the other.
Result<void> RequireDistinct(const std::vector<FileArgument>& files);

}  // namespace skerry::cli
