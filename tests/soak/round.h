#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace skerry::soak {

// How often each thing has happened, by a name such as "reliable.write".
using Counts = std::map<std::string, std::uint64_t>;

struct RoundOptions {
  std::uint64_t seed = 1;
  std::uint64_t requests = 50'000;  // At least so many succeed.
  std::string pcap_path{};
  std::string record_path{};
};

// Powers a fabric up, loads it, destroys objects under that load, and lets the rest finish. The
// seed and the size decide everything. Throws at the first thing that is wrong.
Counts RunRound(const RoundOptions& options);

}  // namespace skerry::soak
