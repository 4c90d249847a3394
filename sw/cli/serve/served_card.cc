#include "sw/cli/serve/served_card.h"

#include <utility>
#include <vector>

#include "driver/vfio/vfio_bus.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/stats.h"
#include "sw/cli/serve/log.h"
#include "sw/cli/serve/summary.h"
#include "sw/daemon/card_backend.h"

namespace skerry::cli {
namespace {

constexpr const char* kDeviceName = "skerry0";

Stats StatsOf(const Device& device, const Result<void>& outcome) {
  Result<std::vector<Counter>> counters = device.ReadCounters();
  return {.nics = {{device.name(), counters ? std::optional(std::move(*counters)) : std::nullopt}},
          .error = outcome ? "" : outcome.error().message()};
}

}  // namespace

Result<remote::Report> ServeCard(const vfio::CardName& card, const std::string& stats_path,
                                 const remote::Descriptor& listener,
                                 const std::function<Result<void>(daemon::Server&)>& work) {
  // The card comes first: a second daemon must not overwrite the first one's statistics.
  SKERRY_ASSIGN_OR_RETURN(const auto bus, vfio::VfioBus::Open(card.bus));
  DeviceOptions options = card.device;
  options.name = kDeviceName;
  daemon::CardBackend backend(*bus, options);
  SKERRY_ASSIGN_OR_RETURN(const auto server,
                          daemon::Server::Create(backend, listener, LogIfThereIsRoom));
  if (!stats_path.empty()) {
    SKERRY_RETURN_IF_ERROR(CreateStatsFile(stats_path));
  }
  if (!bus->LinkIsUp()) {
    PrintLine(stderr, "skerry: the link of {} is down; until it is up, only loopback works",
              card.bus.address);
  }

  const remote::Report start = server->Report();
  const Result<void> outcome = work(*server);
  const Result<void> written = stats_path.empty()
                                   ? Result<void>()
                                   : WriteStats(stats_path, StatsOf(server->device(0), outcome));
  SKERRY_RETURN_IF_ERROR(outcome);
  SKERRY_RETURN_IF_ERROR(written);
  return Since(start, server->Report());
}

}  // namespace skerry::cli
