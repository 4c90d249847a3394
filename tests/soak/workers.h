#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tests/soak/round.h"

namespace skerry::soak {

struct Outcome {
  std::uint64_t seed = 0;
  Counts counts{};
  std::optional<std::string> failure{};
};

// Runs each round in a process of its own, so that a crash or an endless loop costs one seed, and
// no memory is carried over. Destruction kills those that still run.
class Workers {
 public:
  // From now on SIGINT and SIGTERM end Await instead of the process.
  explicit Workers(std::chrono::seconds deadline);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  std::size_t running() const { return running_.size(); }
  void Start(const RoundOptions& options);
  // The next round to end. Nothing if one of those signals came first.
  std::optional<Outcome> Await();

 private:
  struct Worker {
    std::uint64_t seed;
    int report;  // The reading end of its pipe.
  };

  Outcome Collect(pid_t process, int status);

  std::chrono::seconds deadline_;
  std::map<pid_t, Worker> running_;
};

}  // namespace skerry::soak
