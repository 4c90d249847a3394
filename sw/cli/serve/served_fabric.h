#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/remote/descriptor.h"
#include "driver/remote/protocol.h"
#include "driver/result.h"
#include "sw/cli/base/fabric_flags.h"
#include "sw/daemon/server.h"

namespace skerry::cli {

// Starts a fabric and its server, and gives that to `work`. Whatever the outcome, it then completes
// the recordings and the statistics. Returns what the NICs did during `work`. The fabric's last
// NICs are not the server's, but are presented to QEMU at `pci_sockets`.
Result<remote::Report> ServeFabric(const FabricPlan& plan, const remote::Descriptor& listener,
                                   const std::function<Result<void>(daemon::Server&)>& work,
                                   const std::vector<std::string>& pci_sockets = {});

}  // namespace skerry::cli
