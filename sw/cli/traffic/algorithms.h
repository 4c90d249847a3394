#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "driver/congestion.h"
#include "driver/result.h"
#include "sw/cli/base/testbed.h"

namespace skerry::cli {

// The algorithms of a run, each in the same slot of every NIC.
class Algorithms {
 public:
  struct Choice {
    std::string name;
    std::uint32_t slot = kNoSlot;
  };

  struct Account {
    // Such as "dcqcn.cnps", summed over the NICs.
    std::vector<std::pair<std::string, std::uint64_t>> counters;
    std::vector<std::string> faults;  // Of each algorithm, on the first NIC where it failed.
  };

  explicit Algorithms(Testbed& testbed);

  // Takes what --cc does, and loads it if need be. Empty is that of --cc.
  Result<Choice> Choose(const std::string& written);
  // In each chosen algorithm that has the parameter, or in the one that is named before a dot.
  Result<void> Set(const std::vector<ParameterSetting>& settings);
  Result<Account> Read();

 private:
  Result<std::uint32_t> Load(const std::string& name);
  Result<void> AwaitRunningCallbacks();

  Testbed& testbed_;
  std::vector<CongestionControl> nics_;
  std::map<std::string, std::uint32_t> slots_;  // By what was chosen.
  std::set<std::uint32_t> chosen_;
};

}  // namespace skerry::cli
