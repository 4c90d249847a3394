#include "sw/cli/run/job.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <utility>

#include "driver/remote/socket.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/run/keeper.h"
#include "sw/cli/run/orphans.h"
#include "sw/cli/serve/signal_file.h"

namespace skerry::cli {
namespace {

using remote::Descriptor;

constexpr std::array kPassedOn = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

constexpr int kExitNotExecutable = 126;
constexpr int kExitNotFound = 127;
constexpr int kExitSignalled = 128;

bool SentToGroup(const signalfd_siginfo& signal) {
  // A terminal that hangs up tells only the leader of its session. An alarm was set before exec.
  const bool for_us_alone =
      signal.ssi_signo == SIGALRM || (signal.ssi_signo == SIGHUP && getsid(0) == getpid());
  return signal.ssi_code == SI_KERNEL && !for_us_alone;
}

}  // namespace

Result<std::unique_ptr<Job>> Job::Prepare(const std::vector<std::string>& command,
                                          const std::filesystem::path& folder) {
  std::unique_ptr<Job> job(new Job);
  job->folder_ = folder;
  SKERRY_ASSIGN_OR_RETURN(auto orders, remote::SocketPair());
  SKERRY_ASSIGN_OR_RETURN(auto gate, remote::SocketPair());
  job->older_children_ = Children();
  job->keeper_ = fork();
  if (job->keeper_ < 0) {
    return remote::SystemError("start a process");
  }
  if (job->keeper_ == 0) {
    orders.first = Descriptor();
    gate.first = Descriptor();
    Keep(command, folder, std::move(orders.second), std::move(gate.second));
  }
  job->orders_ = std::move(orders.first);
  job->gate_ = std::move(gate.first);
  AdoptOrphans();  // In case the keeper is killed.
  (void)std::signal(SIGCHLD, SIG_DFL);
  // A write then fails instead.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  return job;
}

Job::~Job() {
  int keeper_status = 0;
  if (keeper_ >= 0) {
    orders_ = Descriptor();
    TEMP_FAILURE_RETRY(waitpid(keeper_, &keeper_status, 0));
  }
  if (keeper_status != 0) {
    EndChildren(std::chrono::milliseconds(0), older_children_);
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Result<void> Job::Start() {
  SKERRY_ASSIGN_OR_RETURN(signals_, DivertSignals(kPassedOn));
  remote::SendToken(gate_);
  // A successful exec closes the gate.
  TEMP_FAILURE_RETRY(recv(gate_.get(), &start_errno_, sizeof start_errno_, 0));
  return {};
}

Result<bool> Job::Attend() {
  for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) {
    const SignalOrder order{static_cast<int>(signal.ssi_signo), SentToGroup(signal)};
    signals_seen_.insert(order.number);
    (void)remote::Send(orders_, std::as_bytes(std::span(&order, 1)));
  }
  int status = 0;
  ssize_t size = recv(orders_.get(), &status, sizeof status, MSG_DONTWAIT);
  if (size < 0 && errno == ECONNRESET) {  // It left an order unread, and the status comes next.
    size = recv(orders_.get(), &status, sizeof status, MSG_DONTWAIT);
  }
  if (size < 0 && errno == EAGAIN) {
    return false;
  }
  if (size != sizeof status) {
    return Failed("the process that watched over the command has ended");
  }
  status_ = status;
  return true;
}

int Job::exit_code() const {
  if (start_errno_ != 0) {
    return start_errno_ == ENOENT ? kExitNotFound : kExitNotExecutable;
  }
  return WIFSIGNALED(*status_) ? kExitSignalled + WTERMSIG(*status_) : WEXITSTATUS(*status_);
}

std::optional<int> Job::shared_signal() const {
  const bool shared = WIFSIGNALED(*status_) && signals_seen_.contains(WTERMSIG(*status_));
  return shared ? std::optional(WTERMSIG(*status_)) : std::nullopt;
}

}  // namespace skerry::cli
