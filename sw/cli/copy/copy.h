#pragma once

#include <string>

#include "driver/result.h"
#include "driver/work.h"
#include "sw/cli/base/fabric_flags.h"
#include "sw/cli/hosts/device_flags.h"

namespace skerry::cli {

struct CopyOptions {
  std::string source;       // Empty with --listen.
  std::string destination;  // Empty with --peer.
  Opcode opcode = Opcode::kWrite;
  DeviceFlags device;  // Its MTU counts on a fabric too. None: the largest that both ports take.
  bool json = false;
};

// `skerry copy`
Result<void> Copy(const CopyOptions& options, const FabricPlan& fabric);

}  // namespace skerry::cli
