#include "sim/link/fate.h"

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

namespace skerry::sim {

Result<void> Validate(const LinkFaults& faults) {
  for (const auto& [name, chance] : {std::pair{"loss", faults.loss},
                                     {"corruption", faults.corruption},
                                     {"duplication", faults.duplication},
                                     {"reordering", faults.reordering},
                                     {"delay", faults.delay}}) {
    if (!(chance >= 0 && chance <= 1)) {
      return Error(ErrorCode::kInvalidArgument, std::string(name) + " must be from 0 to 1");
    }
  }
  if (faults.max_delay < Time{1} || faults.max_delay > std::chrono::seconds{1}) {
    return Error(ErrorCode::kInvalidArgument, "max_delay must be from 1 ns to 1 s");
  }
  return {};
}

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
