#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "sim/base/picos.h"

namespace skerry::sim {

// One direction of a PCIe link: transactions take turns, first come first served.
class PcieLane {
 public:
  static constexpr std::size_t kOverheadBytes = 24;

  explicit PcieLane(double gbps) : picos_per_byte_(8000 / gbps) {}

  // When a transaction that is ready at `time` would start.
  Picos StartOf(Picos time) const { return std::max(time, free_at_); }

  // Takes the link for a transaction, and returns when its last byte is on it.
  Picos Send(Picos time, std::size_t payload_bytes) {
    const double length = static_cast<double>(payload_bytes + kOverheadBytes) * picos_per_byte_;
    free_at_ = StartOf(time) + std::chrono::ceil<Picos>(FractionalPicos(length));
    return free_at_;
  }

 private:
  using FractionalPicos = std::chrono::duration<double, std::pico>;

  double picos_per_byte_;
  Picos free_at_{0};
};

}  // namespace skerry::sim
