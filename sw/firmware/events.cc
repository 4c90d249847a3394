// Sync events. A handle is the event's address in the event view.
#include "sw/firmware/core.h"

namespace skerry::firmware {
namespace {

void Write(uint32_t address, uint64_t value) {
  Store(address, static_cast<uint32_t>(value));
  Store(address + sizeof(uint32_t), static_cast<uint32_t>(value >> 32));
}

void WatchEvents(bool armed) {
  Store(abi::CoreRegister::kWatch,
        runtime::WatchFor(skerry_runtime.events, runtime::kEventThread, armed));
}

}  // namespace

// It watches before it looks, so a change in between activates it again.
void WakeEventWaiters() {
  WatchEvents(true);
  bool somebody_waits = false;
  const Locked locked(kEventLock);
  for (uint32_t number = 0; number < skerry_runtime.threads_used; ++number) {
    runtime::Thread& thread = RecordOf(number);
    const uint32_t event = thread.awaited_event;
    if (event == 0 || thread.role == runtime::Role::kFinished) {
      continue;
    }
    if (skerry_event_get(&At<skerry_event>(event)) < thread.threshold) {
      somebody_waits = true;
    } else {
      thread.awaited_event = 0;
      skerry_thread_notify(number);
    }
  }
  if (!somebody_waits) {
    WatchEvents(false);
  }
}

}  // namespace skerry::firmware

using namespace skerry::firmware;

extern "C" {

uint64_t skerry_event_get(const skerry_event* event) {
  const uint32_t low = Load(AddressOf(event));
  return uint64_t{Load(AddressOf(event) + sizeof(uint32_t))} << 32 | low;
}

void skerry_event_set(skerry_event* event, uint64_t value) { Write(AddressOf(event), value); }

void skerry_event_add(skerry_event* event, uint64_t value) {
  Write(AddressOf(event) + sizeof value, value);
}

uint64_t skerry_event_wait(const skerry_event* event, uint64_t threshold) {
  while (true) {
    if (const uint64_t value = skerry_event_get(event); value >= threshold) {
      return value;
    }
  }
}

void skerry_event_request_notification(const skerry_event* event, uint64_t threshold) {
  skerry::runtime::Thread& self = Self();
  {
    const Locked locked(kEventLock);
    self.threshold = threshold;
    self.awaited_event = AddressOf(event);
  }
  skerry_thread_notify(skerry::runtime::kEventThread);
}

}  // extern "C"
