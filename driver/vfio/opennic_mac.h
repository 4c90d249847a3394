#pragma once

#include "driver/result.h"
#include "driver/vfio/name.h"
#include "driver/vfio/pci_function.h"

// `shell` maps the BAR from its start to the end of the MACs.
namespace skerry::vfio::opennic {

// Leaves a MAC alone that already runs with these settings, so that its link stays up.
Result<void> EnableMac(const Window& shell, const BusSettings& settings);

bool LinkIsUp(const Window& shell, std::uint32_t port);

}  // namespace skerry::vfio::opennic
