#pragma once

#include <functional>
#include <string>

#include "driver/remote/descriptor.h"
#include "driver/remote/protocol.h"
#include "driver/result.h"
#include "driver/vfio/name.h"
#include "sw/daemon/server.h"

namespace skerry::cli {

// As ServeFabric, for a card, which clients know as skerry0. An empty `stats_path` is none.
Result<remote::Report> ServeCard(const vfio::CardName& card, const std::string& stats_path,
                                 const remote::Descriptor& listener,
                                 const std::function<Result<void>(daemon::Server&)>& work);

}  // namespace skerry::cli
