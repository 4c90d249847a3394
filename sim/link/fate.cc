#include "sim/link/fate.h"

#include <cstdint>

namespace skerry::sim {

Fate DrawFate(const LinkFaults& faults, std::size_t frame_bytes, Random& random) {
  Random dice(random.Next());
  const bool lost = dice.Chance(faults.loss);
  const bool corrupted = dice.Chance(faults.corruption);
  const bool duplicated = dice.Chance(faults.duplication);
  const bool reordered = dice.Chance(faults.reordering);
  const bool delayed = dice.Chance(faults.delay);
  if (lost) {
    return {.lost = true};
  }

  Fate fate{.duplicates = duplicated ? 1 : 0};
  if (corrupted) {
    fate.flipped_bit = dice.Below(8 * frame_bytes);
    fate.bad_fcs = dice.Chance(0.5);
  }
  if (reordered || delayed) {
    fate.delay = Time(1 + dice.Below(static_cast<std::uint64_t>(faults.max_delay.count())));
    fate.keeps_order = !reordered;
  }
  return fate;
}

}  // namespace skerry::sim
