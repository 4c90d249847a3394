#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace skerry::cm {

// Datagrams on QP 1. docs/connections.md describes them.
struct Counters {
  static constexpr std::array kNames{"cm_sent", "cm_resent", "cm_received", "cm_malformed",
                                     "cm_dropped"};

  std::uint64_t sent = 0;
  std::uint64_t resent = 0;
  std::uint64_t received = 0;
  std::uint64_t malformed = 0;
  std::uint64_t dropped = 0;

  // In the order of the names.
  std::vector<std::uint64_t> values() const { return {sent, resent, received, malformed, dropped}; }
};

}  // namespace skerry::cm
