#include "sw/cli/serve/served_fabric.h"

#include <poll.h>
#include <unistd.h>

#include <string>

#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/output.h"
#include "sw/cli/serve/summary.h"
#include "sw/daemon/simulated_backend.h"

namespace skerry::cli {
namespace {

// Clients cause these lines, and must not be able to stop the daemon by filling a pipe with them.
void LogIfThereIsRoom(const std::string& line) {
  if (pollfd output{STDERR_FILENO, POLLOUT}; poll(&output, 1, 0) > 0) {
    PrintLine(stderr, "skerry: {}", line);
  }
}

}  // namespace

Result<remote::Report> ServeFabric(const FabricPlan& plan, const remote::Descriptor& listener,
                                   const std::function<Result<void>(daemon::Server&)>& work) {
  SKERRY_ASSIGN_OR_RETURN(auto fabric, StartFabric(plan));
  daemon::SimulatedBackend backend(*fabric);
  const auto server = daemon::Server::Create(backend, listener, LogIfThereIsRoom);
  const remote::Report start = backend.Report();
  const Result<void> outcome = server ? work(**server) : server.error();
  remote::Report report = Since(start, backend.Report());
  const auto read_counters = [&server](int nic) -> Result<std::vector<Counter>> {
    return server ? (*server)->device(nic).ReadCounters() : server.error();
  };
  const Result<void> finished = FinishFabric(plan, *fabric, read_counters, outcome);
  fabric
      .reset();  // Before the server, which then need not destroy its clients' objects one by one.
  SKERRY_RETURN_IF_ERROR(finished);
  return report;
}

}  // namespace skerry::cli
