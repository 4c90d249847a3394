#pragma once

#include <cstdint>

#include "sim/options.h"
#include "tests/cosim/workload/traffic.h"

namespace skerry::soak {

// What a round runs on, and with which mix.
struct Conditions {
  const char* name;
  sim::FabricOptions platform;
  cosim::WorkloadOptions workload;
};

// Any four seeds in a row have every kind of fault, the switch and the hostile host among them.
Conditions ConditionsOf(std::uint64_t seed, cosim::Random& random);

}  // namespace skerry::soak
