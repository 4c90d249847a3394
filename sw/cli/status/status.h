#pragma once

#include <string>

#include "driver/result.h"

namespace skerry::cli {

struct StatusOptions {
  std::string socket;  // Empty: where clients look for it.
  std::string device;  // Empty: all.
  bool json = false;
};

// Prints what a running daemon's devices are doing, and why their work waits.
Result<void> PrintStatus(const StatusOptions& options);

}  // namespace skerry::cli
