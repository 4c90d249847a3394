#include "sw/cli/run/preload.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibrary = "libskerry_verbs.so";
constexpr const char* kVariable = "LD_PRELOAD";

Result<std::string> FindLibrary() {
  std::error_code ignored;
  const fs::path top = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  // Installed, the program is in bin. Among Bazel's outputs, it is in sw/cli.
  for (const char* folder : {"lib", "verbs"}) {
    if (const fs::path path = top / folder / kLibrary; access(path.c_str(), R_OK) == 0) {
      return path.string();
    }
  }
  return Failed(fmt::format("cannot find the verbs library '{}'; install Skerry again",
                            (top / "lib" / kLibrary).string()));
}

}  // namespace

Result<remote::Descriptor> PreloadVerbsLibrary() {
  SKERRY_ASSIGN_OR_RETURN(std::string path, FindLibrary());
  remote::Descriptor library(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!library) {
    return Failed(Cannot("read", path, errno));
  }
  // The loader splits the variable at the first two, and expands the third. It has no quoting.
  if (path.find_first_of(" :$") != std::string::npos) {
    path = fmt::format("/proc/{}/fd/{}", getpid(), library.get());
  }
  const char* others = std::getenv(kVariable);
  const bool alone = others == nullptr || others[0] == '\0';
  setenv(kVariable, (alone ? path : fmt::format("{}:{}", others, path)).c_str(), 1);
  return library;
}

}  // namespace skerry::cli
