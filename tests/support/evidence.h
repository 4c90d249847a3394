#pragma once

#include <memory>
#include <string>

#include "sim/options.h"

namespace skerry::cosim {

// "Suite.Test", fit to be a file's name.
std::string TestName();

// What a failing test leaves in Bazel's test outputs. Each fabric is recorded there as it runs, so
// even a test that crashes or hangs leaves its recording.
class Evidence {
 public:
  Evidence();

  // Records into the outputs, and under --config=waves also writes the capture and the waves live.
  void Configure(sim::FabricOptions& options) const;
  // For each fabric in turn.
  sim::FabricOptions Watch(sim::FabricOptions options);

  // Waves start no earlier: powering up takes long, and is the same in every test.
  void Begin(sim::Time now) { begun_at_ = now; }

  // Both need the last fabric to be gone. Keep makes the files and prints the command that repeats
  // the test, once. It is false if there has been no fabric.
  bool Keep();
  void Discard() const;

 private:
  class FailureClock;

  std::string stem_;
  std::shared_ptr<FailureClock> clock_;
  sim::FabricOptions last_;
  sim::Time begun_at_{0};
  bool kept_ = false;
};

}  // namespace skerry::cosim
