#pragma once

#include <optional>
#include <string>

#include "driver/result.h"
#include "driver/types.h"
#include "driver/work.h"
#include "sw/cli/base/fabric_flags.h"

namespace skerry::cli {

struct CopyOptions {
  std::string source;
  std::string destination;
  Opcode opcode = Opcode::kWrite;
  std::optional<Mtu> mtu;  // None: the largest that both ports take.
  bool json = false;
};

// `skerry copy`
Result<void> Copy(const CopyOptions& options, const FabricPlan& fabric);

}  // namespace skerry::cli
