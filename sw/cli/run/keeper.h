#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/remote/descriptor.h"

// The keeper is the process between `run` and its command. It adopts the command's orphans, and
// ends them with the command, or with `run`, however that dies.
namespace skerry::cli {

// What `run` sends the keeper. The keeper sends back one message, the command's wait status.
struct SignalOrder {
  int number = 0;
  bool sent_to_group = false;  // The terminal gave it to the whole process group of `run`.
};

// Becomes the keeper. The command's process waits at `gate` for a message before it executes, and
// sends errno there if it cannot. `folder` is removed once they have all ended.
[[noreturn]] void Keep(const std::vector<std::string>& command, const std::filesystem::path& folder,
                       remote::Descriptor orders, remote::Descriptor gate);

}  // namespace skerry::cli
