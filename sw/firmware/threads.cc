// From reset to a thread's function and back: threads, calls and kernels.
#include <stddef.h>  // NOLINT(modernize-deprecated-headers)

#include "sw/firmware/core.h"

using skerry::runtime::Launch;
using skerry::runtime::Role;
using skerry::runtime::Thread;
using Register = skerry::abi::CoreRegister;
using namespace skerry::firmware;

extern "C" {

skerry::runtime::Root skerry_runtime = {.version = skerry::runtime::kVersion};

// From firmware.ld.
extern char skerry_thread_locals[], skerry_thread_locals_given[], skerry_thread_locals_end[];
extern void (*skerry_constructors[])();
extern void (*skerry_constructors_end[])();

SKERRY_NO_RETURN void skerry_start();

}  // extern "C"

namespace skerry::firmware {
namespace {

using Function = uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t);

void ResetThreadLocals(const Thread& thread) {
  char* locals = &At<char>(thread.thread_locals);
  const size_t given = skerry_thread_locals_given - skerry_thread_locals;
  memcpy(locals, skerry_thread_locals, given);
  memset(locals + given, 0, skerry_thread_locals_end - skerry_thread_locals_given);
}

// The first worker waits for the kernel's event, and then wakes the others.
bool IsReleased(Launch& launch) {
  if (launch.released != 0) {
    return true;
  }
  if (launch.worker_count == 0 || launch.workers[0] != skerry_thread_self()) {
    return false;
  }
  const skerry_event* event = &At<const skerry_event>(launch.wait_event);
  if (launch.wait_event != 0 && skerry_event_get(event) < launch.threshold) {
    skerry_event_request_notification(event, launch.threshold);
    return false;
  }
  launch.released = 1;
  for (uint32_t i = 1; i < launch.worker_count; ++i) {
    skerry_thread_notify(launch.workers[i]);
  }
  return true;
}

bool TakeRank(Thread& worker) {
  Launch& launch = At<Launch>(worker.launch);
  if (!IsReleased(launch)) {
    return false;
  }
  const Locked locked(kLaunchLock);
  if (launch.ranks_begun == launch.ranks) {
    worker.role = Role::kFinished;
    return false;
  }
  worker.rank = launch.ranks_begun++;
  worker.begun = 0;
  return true;
}

// Each rank is an activation of its own, so that other threads get their turns in between.
void EndRank(const Thread& worker) {
  Launch& launch = At<Launch>(worker.launch);
  skerry_thread_notify(skerry_thread_self());
  const Locked locked(kLaunchLock);
  if (++launch.ranks_ended == launch.ranks && launch.completion_event != 0) {
    (launch.completion_adds != 0 ? skerry_event_add : skerry_event_set)(
        &At<skerry_event>(launch.completion_event), launch.completion_value);
  }
}

SKERRY_NO_RETURN void End(Thread& thread, uint64_t result) {
  if (thread.role == Role::kWorker) {
    EndRank(thread);
  } else {
    thread.arguments[0] = result;
    CompilerBarrier();
    thread.role = Role::kFinished;
  }
  skerry_start();
}

}  // namespace
}  // namespace skerry::firmware

extern "C" {

// Every activation ends here too, which empties the stack.
__attribute__((naked, section(".skerry_start"))) void skerry_start() {
  asm volatile(
      "li t0, %0\n"
      "lw t0, 0(t0)\n"
      "slli t0, t0, 2\n"
      "la t1, skerry_runtime + %1\n"
      "add t0, t0, t1\n"
      "lw sp, 0(t0)\n"
      "j skerry_dispatch"
      :
      : "i"(skerry::runtime::RegisterAddress(Register::kCoreIndex)),
        "i"(offsetof(skerry::runtime::Root, stack_tops)));
}

SKERRY_NO_RETURN void skerry_dispatch() {
  uint32_t& running = skerry_runtime.running[Load(Register::kCoreIndex)];
  while (true) {
    running = 0;
    const uint32_t number = Load(Register::kNextThread);
    if (number == skerry::runtime::kEventThread) {
      WakeEventWaiters();
      continue;
    }
    // The host changes the role and then looks at `running`, so one of the two sees the other.
    Thread& thread = RecordOf(number);
    running = AddressOf(&thread);
    CompilerBarrier();
    const Role role = thread.role;
    if (role == Role::kFinished || (role == Role::kWorker && !TakeRank(thread))) {
      continue;
    }
    asm volatile("mv tp, %0" : : "r"(thread.thread_locals) : "memory");
    if (thread.begun == 0) {
      thread.begun = 1;
      ResetThreadLocals(thread);
    }
    const uint64_t* arguments = thread.arguments;
    const auto function = reinterpret_cast<Function>(uintptr_t{thread.function});
    End(thread, function(arguments[0], arguments[1], arguments[2], arguments[3]));
  }
}

// The host's first call.
uint64_t skerry_initialise() {
  for (auto* constructor = skerry_constructors; constructor != skerry_constructors_end;
       ++constructor) {
    (*constructor)();
  }
  return 0;
}

void skerry_thread_reschedule() {
  if (Thread& self = Self(); self.role != Role::kThread) {
    End(self, 0);
  }
  skerry_start();
}

void skerry_thread_finish() { End(Self(), 0); }

void skerry_thread_notify(uint32_t thread) { Store(Register::kNotify, thread); }

uint32_t skerry_thread_self() { return static_cast<uint32_t>(&Self() - &RecordOf(0)); }

void* skerry_thread_storage() { return reinterpret_cast<void*>(uintptr_t{Self().storage}); }

uint32_t skerry_thread_rank() { return Self().rank; }

uint32_t skerry_thread_count() {
  const uint32_t launch = Self().launch;
  return launch != 0 ? At<Launch>(launch).ranks : 1;
}

void skerry_lock(uint32_t lock) { Acquire(lock % SKERRY_LOCKS); }

void skerry_unlock(uint32_t lock) { Release(lock % SKERRY_LOCKS); }

uint32_t skerry_core() { return Load(Register::kCoreIndex); }

uint64_t skerry_time_ns() {
  const uint32_t low = Load(Register::kTimeLow);
  return uint64_t{Load(Register::kTimeHigh)} << 32 | low;
}

void skerry_abort(uint32_t code) {
  constexpr uint32_t kInstructionBytes = 4;
  skerry_runtime.abort_caller = AddressOf(__builtin_return_address(0)) - kInstructionBytes;
  Store(Register::kAbort, code);
  __builtin_unreachable();
}

}  // extern "C"
