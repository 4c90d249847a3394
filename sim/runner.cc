#include "sim/runner.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "sim/base/transport.h"
#include "sim/base/turn_lock.h"

namespace skerry::sim {
namespace {

// One for the process, because SystemC's state is global.
TurnLock& SystemCLock() {
  static TurnLock lock;
  return lock;
}

[[noreturn]] void Abort(const std::string& message) {
  std::cerr << "skerry: the simulation failed: " << message << '\n';
  std::abort();
}

}  // namespace

Runner::Turn::Turn(const Runner& runner) : runner_(runner) { Take(); }

Runner::Turn::~Turn() { Give(); }

void Runner::Turn::Take() {
  SystemCLock().Lock();
  scope_.emplace(*runner_.kernel_);
}

void Runner::Turn::Give() {
  scope_.reset();
  SystemCLock().Unlock();
}

Runner::Runner(const FabricOptions& options)
    : on_failure_(options.on_failure), grace_(options.thread_grace) {
  SystemCLock().Lock();
  kernel_ = std::make_unique<Kernel>();
  SystemCLock().Unlock();
}

Runner::~Runner() {
  SystemCLock().Lock();
  {
    const Kernel::Scope scope(*kernel_);
    platform_.reset();
  }
  kernel_.reset();
  SystemCLock().Unlock();
}

Result<void> Runner::Build(const FabricOptions& options, const std::vector<NicIdentity>& identities,
                           const Playback& playback) {
  const Turn turn(*this);
  SKERRY_ASSIGN_OR_RETURN(platform_, Platform::Create(options, identities, playback));
  return {};
}

Time Runner::After(Time duration) const {
  return Now() + std::clamp(duration, Time{0}, Nanos(kNever));
}

bool Runner::Wait(Turn& turn, Time deadline, unsigned wanted, const std::function<bool()>& done,
                  Picos step) {
  const Picos end = SaturatedPicos(deadline);
  while (!done()) {
    const Picos now = now_.load(std::memory_order_relaxed);
    if (now >= end) {
      return false;
    }
    if (turn->running()) {
      Abort("a callback of the fabric tried to let time pass");
    }
    if (turn->failure()) {
      now_ = end;
      continue;
    }

    const bool quiet = turn->IsQuiet();
    if (quiet && OthersActWithinGrace(turn)) {
      continue;
    }
    if (quiet && end == kNever && Nanos(turn->NextTimer()) == Nanos(kNever)) {
      return false;  // Nothing can happen, and the clock would be of no use after the jump.
    }
    turn->RunTo(std::min(end, std::max(now + step, quiet ? turn->NextTimer() : now)), wanted);
    now_.store(KernelTime(), std::memory_order_relaxed);
    if (const auto& failure = turn->failure()) {
      ReportFailure(*failure);
    }
    if (SystemCLock().contended()) {
      turn.Give();
      turn.Take();
    }
  }
  return true;
}

// Another thread may have run the platform since this one last polled, even past its deadline. It
// then gets one more poll.
bool Runner::WaitForMemoryChange(Time deadline) {
  Turn turn(*this);
  Seen& seen = seen_[std::this_thread::get_id()];
  const bool changed = seen.time < deadline &&
                       Wait(turn, deadline, Platform::kMemoryChanged,
                            [&turn, &seen] { return turn->dma_writes() != seen.dma_writes; });
  seen = {.dma_writes = turn->dma_writes(), .time = Now()};
  return changed;
}

void Runner::NoteActivity() {
  if (grace_.count() > 0) {
    const std::lock_guard lock(activity_mutex_);
    ++activity_;
    activity_changed_.notify_all();
  }
}

// Grace is given once after each activity, or a NIC's periodic timers would each cost as much.
bool Runner::OthersActWithinGrace(Turn& turn) {
  const std::uint64_t activity = activity_;
  if (grace_.count() <= 0 || activity == activity_when_grace_ran_out_ ||
      !SystemCLock().held_once()) {
    return false;
  }
  turn.Give();
  {
    std::unique_lock lock(activity_mutex_);
    activity_changed_.wait_for(lock, grace_, [&] { return activity_ != activity; });
  }
  turn.Take();
  if (activity_ == activity) {
    activity_when_grace_ran_out_ = activity;
  }
  return true;  // Either way the platform may have moved on.
}

void Runner::ReportFailure(const std::string& message) {
  (void)platform_->CloseFiles();
  if (!on_failure_) {
    Abort(message);
  }
  on_failure_(message);
}

}  // namespace skerry::sim
