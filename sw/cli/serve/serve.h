#pragma once

#include <string>
#include <vector>

#include "driver/result.h"
#include "sw/cli/base/address_flags.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

struct ServeOptions {
  std::string socket;  // Empty: where clients look for it.
  std::string device;  // A card's name. Empty: a fabric.
  AddressFlags addresses;
  std::vector<std::string> pci_sockets;  // One for each NIC that is presented to QEMU.
};

// Serves a fabric or a card until SIGINT, SIGTERM or SIGHUP.
Result<void> Serve(const ServeOptions& options, const FabricPlan& plan);

}  // namespace skerry::cli
