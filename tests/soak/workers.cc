#include "tests/soak/workers.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <sstream>
#include <system_error>
#include <utility>

namespace skerry::soak {
namespace {

// A pipe holds this much, so a worker ends without a reader.
constexpr std::size_t kLongestReport = 4096;

sigset_t AwaitedSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) {
    sigaddset(&signals, signal);
  }
  return signals;
}

// It reports the counts and exits with 0, or the failure and exits with 1.
[[noreturn]] void Work(const RoundOptions& options, int pipe) {
  std::string report;
  int code = 0;
  try {
    for (const auto& [name, count] : RunRound(options)) {
      report += name + " " + std::to_string(count) + "\n";
    }
  } catch (const std::exception& error) {
    report = std::string(error.what()).substr(0, kLongestReport);
    code = 1;
  }
  _exit(write(pipe, report.data(), report.size()) == std::ssize(report) ? code : 1);
}

}  // namespace

Workers::Workers(std::chrono::seconds deadline) : deadline_(deadline) {
  // Workers inherit this, so that Ctrl-C does not pass for their failure.
  const sigset_t signals = AwaitedSignals();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
}

Workers::~Workers() {
  for (const auto& [process, worker] : running_) {
    kill(process, SIGKILL);
    waitpid(process, nullptr, 0);
    close(worker.report);
  }
}

void Workers::Start(const RoundOptions& options) {
  std::array<int, 2> ends{};
  const pid_t process = pipe(ends.data()) == 0 ? fork() : -1;
  if (process < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start a round");
  }
  if (process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO);  // The model prints there when an assertion fails.
    alarm(deadline_.count());
    Work(options, ends[1]);
  }
  close(ends[1]);
  running_[process] = {options.seed, ends[0]};
}

std::optional<Outcome> Workers::Await() {
  const sigset_t signals = AwaitedSignals();
  for (int signal = SIGCHLD; signal == SIGCHLD; sigwait(&signals, &signal)) {
    int status = 0;
    if (const pid_t process = waitpid(-1, &status, WNOHANG); running_.contains(process)) {
      return Collect(process, status);
    }
  }
  return std::nullopt;
}

Outcome Workers::Collect(pid_t process, int status) {
  const Worker worker = running_.extract(process).mapped();
  std::string report(kLongestReport, '\0');
  report.resize(std::max<ssize_t>(read(worker.report, report.data(), report.size()), 0));
  close(worker.report);

  Outcome outcome{.seed = worker.seed};
  if (WIFSIGNALED(status)) {
    outcome.failure = WTERMSIG(status) == SIGALRM
                          ? "it had not ended after " + std::to_string(deadline_.count()) + " s"
                          : std::string("it died: ") + strsignal(WTERMSIG(status));
  } else if (WEXITSTATUS(status) != 0) {
    outcome.failure = report;
  } else {
    std::istringstream lines(report);
    for (std::string name; lines >> name;) {
      lines >> outcome.counts[name];
    }
  }
  return outcome;
}

}  // namespace skerry::soak
