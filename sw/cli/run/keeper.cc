#include "sw/cli/run/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "sw/cli/run/orphans.h"
#include "sw/cli/serve/signal_file.h"

namespace skerry::cli {
namespace {

using namespace std::chrono_literals;
using remote::Descriptor;

constexpr std::chrono::milliseconds kOrphanGrace = 1s;

[[noreturn]] void Execute(const std::vector<std::string>& command, const Descriptor& gate) {
  std::vector<char*> words;
  for (const std::string& word : command) {
    words.push_back(const_cast<char*>(word.c_str()));
  }
  words.push_back(nullptr);
  if (char go = 0; TEMP_FAILURE_RETRY(recv(gate.get(), &go, sizeof go, 0)) > 0) {
    execvp(words[0], words.data());
    const int cause = errno;
    send(gate.get(), &cause, sizeof cause, MSG_NOSIGNAL);
  }
  _exit(EXIT_FAILURE);
}

// The command's wait status. Empty if `run` went first.
std::optional<int> AwaitCommand(pid_t command, pid_t run_group, const Descriptor& orders) {
  const Result<Descriptor> deaths = DivertSignals(std::array{SIGCHLD});
  while (deaths) {
    signalfd_siginfo ignored{};
    (void)!read(deaths->get(), &ignored, sizeof ignored);
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child == command) {
        return status;
      }
    }
    std::array<pollfd, 2> watched{{{orders.get(), POLLIN}, {deaths->get(), POLLIN}}};
    if (poll(watched.data(), watched.size(), -1) <= 0 || watched[0].revents == 0) {
      continue;
    }
    SignalOrder order;
    if (recv(orders.get(), &order, sizeof order, 0) != sizeof order) {
      break;
    }
    if (!order.sent_to_group || getpgid(command) != run_group) {
      kill(command, order.number);
    }
  }
  return std::nullopt;
}

}  // namespace

void Keep(const std::vector<std::string>& command, const std::filesystem::path& folder,
          Descriptor orders, Descriptor gate) {
  sigset_t all;
  sigset_t users_mask;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &users_mask);
  const auto users_child_handler = std::signal(SIGCHLD, SIG_DFL);
  const pid_t run_group = getpgrp();
  const bool has_terminal = Descriptor(open("/dev/tty", O_RDONLY | O_NONBLOCK)).get() >= 0;
  AdoptOrphans();

  const pid_t child = fork();
  if (child == 0) {
    // To use a terminal, the command must stay in the job's process group. Without one it leaves,
    // so that a signal sent to the group reaches it once, through `run`.
    if (!has_terminal) {
      setpgid(0, 0);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)std::signal(SIGCHLD, users_child_handler);
    sigprocmask(SIG_SETMASK, &users_mask, nullptr);
    Execute(command, gate);
  }
  gate = Descriptor();
  setpgid(0, 0);  // It must outlive a SIGKILL to the whole job.
  prctl(PR_SET_NAME, "skerry-keeper");

  const std::optional<int> status =
      child < 0 ? std::nullopt : AwaitCommand(child, run_group, orders);
  EndChildren(status ? kOrphanGrace : 0s);
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  if (status) {
    send(orders.get(), &*status, sizeof *status, MSG_NOSIGNAL);
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace skerry::cli
