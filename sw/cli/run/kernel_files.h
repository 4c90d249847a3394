#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/result.h"

// A folder with the files that a kernel driver would have under /dev and /sys. The verbs library
// sends programs there.
namespace skerry::cli {

// Makes it, empty, and names it in this process's environment. The caller removes it.
Result<std::filesystem::path> MakeKernelFolder();

Result<void> WriteKernelFiles(const std::filesystem::path& folder,
                              const std::vector<std::string>& nics);

}  // namespace skerry::cli
