#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <span>

#include "driver/remote/descriptor.h"
#include "driver/result.h"

namespace skerry::cli {

// From now on these signals do nothing but make the descriptor readable.
inline Result<remote::Descriptor> DivertSignals(std::span<const int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) {
    sigaddset(&set, number);
  }
  remote::Descriptor file(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!file) {
    return remote::SystemError("wait for signals");
  }
  sigprocmask(SIG_BLOCK, &set, nullptr);
  return file;
}

}  // namespace skerry::cli
