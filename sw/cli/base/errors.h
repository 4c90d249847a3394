#pragma once

#include <cstring>
#include <string>
#include <utility>

#include "driver/result.h"

namespace skerry::cli {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadInput = 2;

// The user's arguments or files are at fault.
inline Error BadInput(std::string message) {
  return {ErrorCode::kInvalidArgument, std::move(message)};
}

// They were fine, and the work failed.
inline Error Failed(std::string message) { return {ErrorCode::kDeviceFailure, std::move(message)}; }

inline int ExitCodeOf(const Error& error) {
  return error.code() == ErrorCode::kInvalidArgument ? kExitBadInput : kExitFailed;
}

// Such as "cannot read 'a': Permission denied".
inline std::string Cannot(const std::string& verb, const std::string& path, int error_number) {
  return "cannot " + verb + " '" + path + "': " + std::strerror(error_number);
}

}  // namespace skerry::cli
