#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "driver/remote/descriptor.h"
#include "driver/result.h"
#include "driver/vfio/name.h"

namespace skerry::vfio {

// A function's first interrupt vector, if it has one. Every call is thread-safe.
class Interrupt {
 public:
  // Takes the best kind that the function offers and the host can deliver, from `best` down. The
  // device's descriptor must outlive it.
  static Result<std::unique_ptr<Interrupt>> Enable(int device, InterruptKind best);

  Interrupt(int device, remote::Descriptor event) : device_(device), event_(std::move(event)) {}
  ~Interrupt();

  InterruptKind kind() const { return kind_; }
  // A shell may offer vectors that nothing drives. Only one that has fired is known to work.
  bool has_fired() const { return has_fired_; }

  // Whether an interrupt came since the last call, or comes within `timeout`. Serve its cause
  // before the next call, which unmasks INTx.
  bool Wait(std::chrono::nanoseconds timeout);

  // For an event loop, in place of Wait: Unmask, sleep until the descriptor is readable, Take, and
  // serve the cause. With kNone it is never readable.
  int fd() const { return event_.get(); }
  void Unmask();
  bool Take();

 private:
  const int device_;
  const remote::Descriptor event_;
  InterruptKind kind_ = InterruptKind::kNone;
  std::atomic<bool> has_fired_{false};
  std::atomic<bool> masked_{false};
};

}  // namespace skerry::vfio
