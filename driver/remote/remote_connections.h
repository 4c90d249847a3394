#pragma once

#include <memory>
#include <string>

#include "driver/cm/connections.h"
#include "driver/result.h"

namespace skerry::remote {

// A new owner of the connection manager of a daemon's device, with a line of its own.
Result<std::shared_ptr<cm::Connections>> OpenConnections(const std::string& socket_path,
                                                         const std::string& device);

}  // namespace skerry::remote
