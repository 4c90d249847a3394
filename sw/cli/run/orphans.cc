#include "sw/cli/run/orphans.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

namespace skerry::cli {
namespace {

using namespace std::chrono_literals;

// A process that outlasts SIGKILL by this much is stuck in the kernel, or is another user's.
constexpr auto kKillPatience = 10s;
constexpr auto kPause = 5ms;

pid_t ParentOf(const std::filesystem::path& process) {
  std::ostringstream text;
  text << std::ifstream(process / "stat").rdbuf();
  // "PID (NAME) STATE PARENT ...", where the name may hold anything.
  std::istringstream fields(text.str().substr(text.str().rfind(')') + 1));
  char state = 0;
  pid_t parent = 0;
  fields >> state >> parent;
  return parent;
}

bool HasChildren() {
  siginfo_t ignored{};
  return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

void AdoptOrphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::set<pid_t> Children() {
  std::set<pid_t> children;
  if (!HasChildren()) {
    return children;
  }
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end;
       entry.increment(error)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    if (pid > 0 && ParentOf(entry->path()) == getpid()) {
      children.insert(pid);
    }
  }
  return children;
}

void EndChildren(std::chrono::milliseconds grace, const std::set<pid_t>& spared) {
  const auto kill_at = std::chrono::steady_clock::now() + grace;
  std::set<pid_t> asked;
  while (std::chrono::steady_clock::now() < kill_at + kKillPatience) {
    std::set<pid_t> children = Children();
    std::erase_if(children, [&spared](pid_t child) { return spared.contains(child); });
    if (children.empty()) {
      return;
    }
    for (const pid_t child : children) {
      // Until it is reaped here, its pid cannot become another process's.
      if (waitpid(child, nullptr, WNOHANG) != 0) {
        asked.erase(child);
      } else if (std::chrono::steady_clock::now() >= kill_at) {
        kill(child, SIGKILL);
      } else if (asked.insert(child).second) {
        kill(child, SIGTERM);
      }
    }
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace skerry::cli
