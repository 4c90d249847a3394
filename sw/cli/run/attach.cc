#include "sw/cli/run/attach.h"

#include <poll.h>

#include <array>
#include <utility>

#include "driver/remote/connection.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/stats.h"
#include "sw/cli/serve/summary.h"

namespace skerry::cli {
namespace {

using remote::Report;

Result<void> AwaitEnd(Job& job) {
  for (bool ended = false; !ended;) {
    const std::array<int, 2> descriptors = job.descriptors();
    std::array<pollfd, 2> watched{{{descriptors[0], POLLIN}, {descriptors[1], POLLIN}}};
    poll(watched.data(), watched.size(), -1);
    SKERRY_ASSIGN_OR_RETURN(ended, job.Attend());
  }
  return {};
}

Result<std::vector<Counter>> ReadCounters(const std::string& name) {
  SKERRY_ASSIGN_OR_RETURN(const Device device, Device::Open(name));
  return device.ReadCounters();
}

Stats Collect(const Result<Report>& report) {
  if (!report) {
    return {.error = report.error().message()};
  }
  Stats stats;
  if (report->simulated) {
    stats.simulated_time = sim::Time(report->simulated_ns);
  }
  for (const remote::PortReport& port : report->ports) {
    auto counters = ReadCounters(port.name);
    stats.nics.push_back(
        {port.name, counters ? std::optional(std::move(*counters)) : std::nullopt});
  }
  return stats;
}

}  // namespace

Result<Report> RunAttached(Job& job, const std::string& stats_path) {
  const auto daemon = remote::Connection::Open(remote::SocketPath());
  if (!daemon && daemon.error().code() == ErrorCode::kNotFound) {
    return Failed(daemon.error().message() + "; 'skerry serve' starts one");
  }
  SKERRY_RETURN_IF_ERROR(daemon);
  SKERRY_ASSIGN_OR_RETURN(const Report before, (*daemon)->Ask(remote::call::kReport));
  if (!stats_path.empty()) {
    SKERRY_RETURN_IF_ERROR(CreateStatsFile(stats_path));
  }

  SKERRY_RETURN_IF_ERROR(job.Start());
  SKERRY_RETURN_IF_ERROR(AwaitEnd(job));

  const Result<Report> after = (*daemon)->Ask(remote::call::kReport);
  if (!stats_path.empty()) {
    SKERRY_RETURN_IF_ERROR(WriteStats(stats_path, Collect(after)));
    SKERRY_RETURN_IF_ERROR(after);
  }
  return after ? Since(before, *after) : Report{};
}

}  // namespace skerry::cli
