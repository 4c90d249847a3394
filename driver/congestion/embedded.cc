#include <array>

#include "driver/congestion/shipped.h"
#include "sw/firmware/algorithms/dcqcn.elf.h"
#include "sw/firmware/algorithms/rtt.elf.h"
#include "sw/firmware/algorithms/timely.elf.h"

namespace skerry::internal {

std::span<const ShippedAlgorithm> ShippedAlgorithms() {
  static const std::array<ShippedAlgorithm, 3> kAlgorithms{{
      {kBuiltInName, firmware::Dcqcn()},
      {"timely", firmware::Timely()},
      {"rtt", firmware::Rtt()},
  }};
  return kAlgorithms;
}

}  // namespace skerry::internal
