#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"
#include "sw/cli/base/flags.h"

namespace skerry::cli {

struct DevicesOptions {
  std::optional<std::uint16_t> vendor;  // By default, that of the OpenNIC shell.
  std::string root;                     // Holds sys/ and dev/.
  bool json = false;
};

// They store into `options`.
std::vector<Flag> DevicesFlags(DevicesOptions& options);

// Lists the cards with what each lacks, and a running daemon's devices. It opens no card.
Result<void> ListDevices(const DevicesOptions& options);

}  // namespace skerry::cli
