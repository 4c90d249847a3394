#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "driver/address.h"
#include "driver/result.h"
#include "sw/cli/base/flags.h"

namespace skerry::cli {

struct SelftestOptions {
  std::string device;
  std::optional<IpAddress> peer;
  std::chrono::seconds timeout{10};  // For each wait.
  bool json = false;
};

// They store into `options`.
std::vector<Flag> SelftestFlags(SelftestOptions& options);

// Reports each step, up to the first that fails. True if none did.
Result<bool> Selftest(const SelftestOptions& options);

}  // namespace skerry::cli
