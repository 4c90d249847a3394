#pragma once

#include <string>

#include "driver/result.h"

namespace skerry::cli {

struct ReportOptions {
  std::string recording;
  std::string out;
};

// Replays a recording and draws it. False if the run differs from its recording, or fails where
// that did not; the page then ends there, and says so.
Result<bool> Report(const ReportOptions& options);

}  // namespace skerry::cli
