#pragma once

#include <string>
#include <string_view>

#include "driver/result.h"
#include "sim/options.h"

// Fabric files, which docs/fabric-file.md describes.
namespace skerry::sim {

// Fails with kInvalidArgument: "PATH:LINE: key: cause", or "PATH: cause" if it cannot be read.
Result<FabricOptions> LoadFabricFile(const std::string& path);

// The same for a file's contents. `path` is only for messages.
Result<FabricOptions> ParseFabricFile(std::string_view text, const std::string& path);

}  // namespace skerry::sim
