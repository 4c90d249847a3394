#pragma once

#include <cstdint>
#include <sstream>

#include "driver/result.h"

namespace skerry::onesided::internal {

// An error whose message is the parts in a row.
template <typename... Parts>
[[gnu::cold, gnu::noinline]] Error MakeError(ErrorCode code, Parts... parts) {
  std::ostringstream message;
  (message << ... << parts);
  return {code, message.str()};
}

template <typename... Parts>
Error Invalid(Parts... parts) {
  return MakeError(ErrorCode::kInvalidArgument, parts...);
}

inline Result<void> CheckRange(const char* name, std::uint64_t value, std::uint64_t least,
                               std::uint64_t most) {
  if (value < least || value > most) {
    return Invalid(name, " is ", value, ", and must be from ", least, " to ", most);
  }
  return {};
}

}  // namespace skerry::onesided::internal
