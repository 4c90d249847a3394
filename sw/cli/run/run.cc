#include "sw/cli/run/run.h"

#include <sys/prctl.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <random>

#include "driver/remote/socket.h"
#include "sim/setup/defaults.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/output.h"
#include "sw/cli/run/attach.h"
#include "sw/cli/run/job.h"
#include "sw/cli/run/kernel_files.h"
#include "sw/cli/run/preload.h"
#include "sw/cli/run/stacks.h"
#include "sw/cli/run/stall_watch.h"
#include "sw/cli/serve/served_fabric.h"
#include "sw/cli/serve/summary.h"

namespace skerry::cli {
namespace {

std::string ChooseSocket(const RunOptions& options) {
  if (!options.attach) {
    // An abstract socket has no file to leave behind, however this process ends.
    std::random_device random;
    return fmt::format("@skerry-{}-{:08x}{:08x}", getpid(), random(), random());
  }
  const std::string path = options.socket.empty() ? remote::SocketPath() : options.socket;
  std::error_code ignored;
  // The command may change its directory.
  return remote::IsAbstract(path) ? path : std::filesystem::absolute(path, ignored).string();
}

// Empty if there is no daemon to attach to, which is reported later.
std::vector<std::string> NicNames(const RunOptions& options, const FabricPlan& plan) {
  std::vector<std::string> names;
  if (!options.attach) {
    for (const sim::NicIdentity& nic : sim::IdentitiesOf(plan)) {
      names.push_back(nic.name);
    }
  } else if (const Result<std::vector<DeviceListing>> devices = Device::List()) {
    for (const DeviceListing& device : *devices) {
      names.push_back(device.name);
    }
  }
  return names;
}

Result<remote::Report> RunOnOwnFabric(Job& job, const FabricPlan& plan) {
  SKERRY_ASSIGN_OR_RETURN(const remote::Descriptor listener, remote::Listen(remote::SocketPath()));
  return ServeFabric(plan, listener, [&job](daemon::Server& server) -> Result<void> {
    SKERRY_RETURN_IF_ERROR(job.Start());
    for (bool ended = false; !ended;) {
      SKERRY_RETURN_IF_ERROR(server.ServeUntilReadable(job.descriptors()));
      SKERRY_ASSIGN_OR_RETURN(ended, job.Attend());
    }
    return {};
  });
}

// A shell stops its script only if the interrupted program dies of the signal.
void DieOf(int number) {
  prctl(PR_SET_DUMPABLE, 0);  // The core that matters is the command's.
  (void)std::signal(number, SIG_DFL);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  (void)std::raise(number);
}

}  // namespace

Result<int> RunCommand(const RunOptions& options, const FabricPlan& plan) {
  const auto start = std::chrono::steady_clock::now();
  SKERRY_RETURN_IF_ERROR(CheckFiles(plan));
  SKERRY_ASSIGN_OR_RETURN(const remote::Descriptor library, PreloadVerbsLibrary());
  setenv(remote::kSocketVariable, ChooseSocket(options).c_str(), 1);
  ConfigureStacks();
  SKERRY_ASSIGN_OR_RETURN(const std::filesystem::path folder, MakeKernelFolder());
  SKERRY_ASSIGN_OR_RETURN(auto job, Job::Prepare(options.command, folder));
  SKERRY_RETURN_IF_ERROR(WriteKernelFiles(folder, NicNames(options, plan)));
  std::optional<StallWatch> watch;
  if (options.stall_seconds > 0) {
    watch.emplace(remote::SocketPath(), std::chrono::duration<double>(options.stall_seconds));
  }
  SKERRY_ASSIGN_OR_RETURN(const remote::Report report, options.attach
                                                           ? RunAttached(*job, plan.stats_path)
                                                           : RunOnOwnFabric(*job, plan));
  watch.reset();

  if (job->start_errno() != 0) {
    PrintLine(stderr, "skerry: {}", Cannot("run", options.command.front(), job->start_errno()));
  } else if (report.ports.empty()) {
    PrintLine(stderr, "skerry: the daemon ended before the command did");
  } else {
    PrintSummary(report, std::chrono::steady_clock::now() - start);
  }
  const int code = job->exit_code();
  if (const std::optional<int> number = job->shared_signal()) {
    job.reset();
    DieOf(*number);
  }
  return code;
}

}  // namespace skerry::cli
