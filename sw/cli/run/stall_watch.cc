#include "sw/cli/run/stall_watch.h"

#include <csignal>
#include <utility>

#include "driver/remote/connection.h"
#include "driver/remote/inspection_calls.h"
#include "driver/status/stall_detector.h"
#include "sw/cli/base/output.h"

namespace skerry::cli {
namespace {

Result<std::uint64_t> SumOver(const std::vector<DeviceListing>& devices, remote::Connection& daemon,
                              abi::Counter counter) {
  std::uint64_t sum = 0;
  for (const DeviceListing& device : devices) {
    SKERRY_ASSIGN_OR_RETURN(const std::uint64_t count,
                            daemon.Ask(remote::inspection_call::kCounter, device.name, counter));
    sum += count;
  }
  return sum;
}

void Tell(const Status& status, const std::string& socket_path,
          std::chrono::duration<double> delay) {
  constexpr std::size_t kMostLines = 20;
  const std::vector<std::string> lines = status.Lines();
  std::string text = fmt::format("skerry: nothing has moved for {} s:", delay.count());
  for (std::size_t line = 0; line < lines.size() && line < kMostLines; ++line) {
    text += "\n  " + lines[line];
  }
  if (lines.size() > kMostLines) {
    text += fmt::format("\n  and {} more: see 'skerry status --socket {}'",
                        lines.size() - kMostLines, socket_path);
  }
  PrintLine(stderr, "{}", text);
}

}  // namespace

StallWatch::StallWatch(std::string socket_path, std::chrono::duration<double> delay)
    : socket_path_(std::move(socket_path)), delay_(delay) {
  // Signals are the job's, and must not find a thread that takes them.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  thread_ = std::thread(&StallWatch::Watch, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

StallWatch::~StallWatch() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    if (daemon_ != nullptr) {
      daemon_->Sever();
    }
  }
  stopped_.notify_one();
  thread_.join();
}

bool StallWatch::Rest() {
  std::unique_lock lock(mutex_);
  return !stopped_.wait_for(lock, delay_ / status::StallDetector::kLooks,
                            [this] { return stopping_; });
}

// The daemon may not listen yet. If it fails, the job hears of that by itself.
void StallWatch::Watch() {
  while (Rest()) {
    const auto daemon = remote::Connection::Open(socket_path_);
    std::unique_lock lock(mutex_);
    if (daemon && !stopping_) {
      daemon_ = daemon->get();
      lock.unlock();
      LookUntilStopped(**daemon);
      lock.lock();
      daemon_ = nullptr;
    }
  }
}

void StallWatch::LookUntilStopped(remote::Connection& daemon) {
  const Result<std::vector<DeviceListing>> devices = daemon.Ask(remote::call::kList);
  if (!devices) {
    return;
  }
  status::StallDetector detector(
      {.count = [&](abi::Counter counter) { return SumOver(*devices, daemon, counter); },
       .inspect = [&] { return status::Inspect(daemon); }});
  do {
    const Result<std::optional<Status>> stall = detector.Look();
    if (!stall) {
      return;
    }
    if (const std::optional<Status>& status = *stall) {
      Tell(*status, socket_path_, delay_);
    }
  } while (Rest());
}

}  // namespace skerry::cli
