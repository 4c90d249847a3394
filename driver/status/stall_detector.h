#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "driver/result.h"
#include "driver/status/status.h"
#include "driver/status/view.h"

namespace skerry::status {

// Notices when work is outstanding and nothing has moved for kLooks intervals between looks. While
// traffic flows, or nothing happens, a look reads only a few counters.
class StallDetector {
 public:
  static constexpr int kLooks = 4;

  struct Source {
    std::function<Result<std::uint64_t>(abi::Counter)> count;  // The sum over all NICs.
    std::function<Result<std::vector<Nic>>()> inspect;
  };

  explicit StallDetector(Source source) : source_(std::move(source)) {}

  // Gives the status once for each stall.
  Result<std::optional<Status>> Look();

 private:
  Result<std::uint64_t> Sum(std::initializer_list<abi::Counter> counters) const;
  Result<std::optional<Status>> LookClosely();

  Source source_;
  std::uint64_t progress_ = 0;
  std::optional<std::uint64_t> attempts_;  // At the last close look, unless there was progress.
  // Each names a piece of work, and the place where it stands.
  std::set<std::string> suspects_;
  std::set<std::string> told_;
  int looks_ = 0;  // Since the suspects were seen.
};

}  // namespace skerry::status
