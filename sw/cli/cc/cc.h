#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"

namespace skerry::cli {

struct CcOptions {
  enum class Action { kList, kLoad, kUse, kUnload, kGet, kSet, kCounters, kPort };

  Action action = Action::kList;
  std::vector<std::string> words;  // Behind the action.
  std::string socket;              // Empty: where clients look for it.
  std::string device;              // Empty: all.
  std::optional<std::uint32_t> slot;
  bool clear = false;
  bool json = false;
};

// Shows or changes the congestion control of a running daemon's devices.
Result<void> ControlCongestion(const CcOptions& options);

}  // namespace skerry::cli
