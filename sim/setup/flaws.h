#pragma once

#include <optional>
#include <string>

#include "driver/result.h"
#include "sim/options.h"

// The rules for a fabric's options, whether a program or a file gave them.
namespace skerry::sim {

struct Flaw {
  std::string field;  // As C++ names it: "setups[1].link.gbps".
  std::string cause;  // Follows the field's name: "must be from 0.1 to 100".
};

std::optional<Flaw> FindFlaw(const FabricOptions& options);

// Both fail with kInvalidArgument, naming the field.
Result<void> Validate(const FabricOptions& options);
Result<void> Validate(const LinkFaults& faults);

}  // namespace skerry::sim
