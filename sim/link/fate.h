#pragma once

#include <cstddef>

#include "sim/base/random.h"
#include "sim/events.h"
#include "sim/options.h"

namespace skerry::sim {

// Takes one draw from `random` whatever the faults are, so that turning one fault on does not move
// the others to different frames.
Fate DrawFate(const LinkFaults& faults, std::size_t frame_bytes, Random& random);

}  // namespace skerry::sim
