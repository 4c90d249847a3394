#pragma once

#include <poll.h>
#include <unistd.h>

#include <string>

#include "sw/cli/base/output.h"

namespace skerry::cli {

// Clients cause these lines, and must not be able to stop the daemon by filling a pipe with them.
inline void LogIfThereIsRoom(const std::string& line) {
  if (pollfd output{STDERR_FILENO, POLLOUT}; poll(&output, 1, 0) > 0) {
    PrintLine(stderr, "skerry: {}", line);
  }
}

}  // namespace skerry::cli
