#pragma once

#include <cstdint>

#include "sim/base/random.h"
#include "sim/nic/cycle.h"

namespace skerry::sim {

// The hostile mode at the engine's pins. Every draw is a function of the seed and the cycle's time,
// so skipping idle cycles changes none of them.
class Hostility {
 public:
  explicit Hostility(std::uint64_t seed) : random_(seed) {}

  // Before the neighbours take their step.
  void ChooseStalls(Cycle& cycle) const;

  // After it: fills every input that carries no meaning in this cycle with noise.
  void AddNoise(Cycle& cycle) const;

 private:
  Random random_;
};

}  // namespace skerry::sim
