#include "sw/cli/base/signals.h"

#include <csignal>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

volatile std::sig_atomic_t stop_signal = 0;

void NoteSignal(int number) { stop_signal = number; }

}  // namespace

void CatchStopSignals() {
  for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) {  // As under nohup.
      action = {};
      action.sa_handler = NoteSignal;
      sigaction(number, &action, nullptr);
    }
  }
  // A write beyond the file size limit then fails like one to a full disk.
  (void)std::signal(SIGXFSZ, SIG_IGN);
}

bool StopRequested() { return stop_signal != 0; }

Result<void> CheckNotStopped() { return StopRequested() ? Failed("interrupted") : Result<void>(); }

void DieIfStopped() {
  if (const int number = stop_signal; number != 0) {
    (void)std::signal(number, SIG_DFL);
    (void)std::raise(number);
  }
}

}  // namespace skerry::cli
