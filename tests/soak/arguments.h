#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tests/soak/round.h"

namespace skerry::soak {

struct Arguments {
  RoundOptions round{};  // Its seed is the first of the whole run, over all shards.
  std::uint64_t rounds = 0;
  std::uint64_t shard = 0;  // From 0.
  std::uint64_t shards = 1;
  bool only_one = false;
  std::uint64_t jobs = 1;
  std::uint64_t deadline_seconds = 1800;
  std::string journal{};
  bool json = false;
};

// Nothing if it has printed the help. Throws std::invalid_argument for bad usage.
std::optional<Arguments> ParseArguments(int argc, char** argv);

}  // namespace skerry::soak
