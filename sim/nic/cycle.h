#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "sim/base/picos.h"
#include "sim/nic/pins.h"

namespace skerry::sim {

enum class Channel {
  kControlAw,
  kControlW,
  kControlB,
  kControlAr,
  kControlR,
  kAw,
  kW,
  kB,
  kAr,
  kR,
  kTx,
  kRx,
  kCount,
};

// One clock cycle, as the engine's neighbours see it. The outputs stand until the edge, so each
// neighbour sets its inputs and takes the handshakes that result in one step.
struct Cycle {
  Picos time{};  // Of the edge.
  Outputs out;
  Inputs in;
  std::uint32_t stalls = 0;  // A bit for each channel that is to hold back in this cycle.
  std::uint64_t choice = 0;  // Random and non-zero when responses may be reordered.
  std::string violation;     // The first rule that the engine broke.

  bool Stalls(Channel channel) const { return ((stalls >> static_cast<int>(channel)) & 1) != 0; }

  void Violate(std::string rule) {
    if (violation.empty()) {
      violation = std::move(rule);
    }
  }
};

}  // namespace skerry::sim
