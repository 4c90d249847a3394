#include "sw/cli/serve/served_fabric.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/output.h"
#include "sw/daemon/simulated_backend.h"

namespace skerry::cli {
namespace {

using std::chrono::nanoseconds;

// Clients cause these lines, and must not be able to stop the daemon by filling a pipe with them.
void LogIfThereIsRoom(const std::string& line) {
  if (pollfd output{STDERR_FILENO, POLLOUT}; poll(&output, 1, 0) > 0) {
    PrintLine(stderr, "skerry: {}", line);
  }
}

std::string Describe(std::uint64_t frames, std::uint64_t bytes, nanoseconds busy) {
  return fmt::format("{} ({}, {:.2f} Gb/s)", FormatCount(frames, "frame"), FormatBytes(bytes),
                     GigabitsPerSecond(bytes, std::max(busy, nanoseconds(1))));
}

}  // namespace

Result<remote::Report> ServeFabric(const FabricPlan& plan, const remote::Descriptor& listener,
                                   const std::function<Result<void>(daemon::Server&)>& work) {
  SKERRY_ASSIGN_OR_RETURN(const auto fabric, StartFabric(plan));
  daemon::SimulatedBackend backend(*fabric);
  const auto server = daemon::Server::Create(backend, listener, LogIfThereIsRoom);
  const Result<void> outcome = server ? work(**server) : server.error();
  remote::Report report = backend.Report();
  const auto read_counters = [&server](int nic) -> Result<std::vector<Counter>> {
    return server ? (*server)->device(nic).ReadCounters() : server.error();
  };
  SKERRY_RETURN_IF_ERROR(FinishFabric(plan, *fabric, read_counters, outcome));
  return report;
}

void PrintSummary(const remote::Report& report, nanoseconds wall_time) {
  PrintLine(stderr, "skerry: {} of simulated time passed in {}; idle time follows the wall clock",
            FormatTime(nanoseconds(report.simulated_ns)), FormatTime(wall_time));
  for (const remote::PortReport& port : report.ports) {
    const nanoseconds busy(port.busy_ns);
    PrintLine(stderr, "  {}: busy for {}, sent {}, received {}", port.name, FormatTime(busy),
              Describe(port.frames_sent, port.bytes_sent, busy),
              Describe(port.frames_received, port.bytes_received, busy));
  }
  PrintLine(stderr,
            "  These rates are simulated, over each NIC's busy time. A program's own clock shows "
            "the simulator's speed.");
}

}  // namespace skerry::cli
