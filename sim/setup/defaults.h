#pragma once

#include <optional>
#include <vector>

#include "sim/identity.h"
#include "sim/options.h"

// What FabricOptions leaves unsaid.
namespace skerry::sim {

inline constexpr const char* kOnlySwitchName = "switch";

// The NIC's own setup, or an empty one.
const NicSetup& SetupOf(const FabricOptions& options, int nic);

// Of the switches that have no options of their own. None for a fabric without a switch.
std::optional<SwitchOptions> SwitchOf(const FabricOptions& options);

std::vector<NicIdentity> IdentitiesOf(const FabricOptions& options);

}  // namespace skerry::sim
