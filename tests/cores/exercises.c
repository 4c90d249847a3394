// Functions for the tests to call, launch and run as threads.
#include <skerry/firmware.h>

#define HANDLE(type, value) ((type*)(uintptr_t)(value))

// What the host has handed over. tests/cores/cores_fixture.h has the same layout.
struct {
  skerry_cq* cq;
  skerry_qp* qp;
  const skerry_region* local;
  const skerry_region* remote;
  skerry_event* event;
} kit;

uint32_t initialised = 0x1234;
uint32_t marks[512];
uint32_t cores_seen;
uint32_t dawdles;
skerry_completion last;

uint64_t combine(uint64_t a, uint64_t b, uint64_t c, uint64_t d) { return a * b + c / d; }

uint64_t sum_bytes(uint64_t address, uint64_t size) {
  uint64_t sum = 0;
  while (size-- > 0) sum += HANDLE(const uint8_t, address)[size];
  return sum;
}

uint64_t print_all(void) {
  skerry_print("%d %i %u %x|%5d|%05d|%3s|%c%%|%lld %llx %zu %p\n", -7, 8, 4000000000U, 255U, -42,
               -42, "a", 'z', -5000000000LL, 0x123456789ULL, sizeof(int), (void*)0x20);
  return 0;
}

uint64_t print_lines(uint64_t count) {
  for (uint32_t i = 0; i < count; ++i) skerry_print("line %04u\n", (unsigned)i);
  return 0;
}

uint64_t read_clock(void) { return skerry_time_ns(); }

uint64_t spin(uint64_t nanoseconds) {
  const uint64_t end = skerry_time_ns() + nanoseconds;
  while (skerry_time_ns() < end) {
  }
  return 1;
}

// ---- Threads ----

static _Thread_local uint32_t activations = 100;
static _Thread_local uint32_t zeroed;

// Runs three times, and wakes the next thread each time.
void relay(uint64_t next) {
  uint32_t* storage = skerry_thread_storage();
  storage[0] = ++activations;
  storage[1] = ++zeroed;
  if (next != UINT64_MAX) skerry_thread_notify((uint32_t)next);
  skerry_event_add(kit.event, 1);
  if (zeroed < 3) skerry_thread_reschedule();
  skerry_thread_finish();
}

void dawdle(uint64_t nanoseconds) {
  uint32_t* storage = skerry_thread_storage();
  if (storage[0]++ != 0) skerry_abort(1);
  spin(nanoseconds);
  --storage[0];
  ++dawdles;
  skerry_thread_reschedule();
}

void mark_rank(uint64_t factor) {
  marks[skerry_thread_rank()] += (uint32_t)factor * skerry_thread_count() + ++zeroed;
  spin(300);
  skerry_lock(3);
  cores_seen |= 1U << skerry_core();
  skerry_unlock(3);
}

void count_under_lock(uint64_t rounds) {
  for (; rounds > 0; --rounds) {
    skerry_lock(0);
    ++*(volatile uint32_t*)marks;
    skerry_unlock(0);
  }
}

// ---- Sync events ----

void add_often(uint64_t rounds) {
  for (; rounds > 0; --rounds) skerry_event_add(kit.event, 0xFFFFFFFF);
}

uint64_t exchange_event(uint64_t value) {
  const uint64_t old = skerry_event_get(kit.event);
  skerry_event_set(kit.event, value);
  return old;
}

void wait_and_mark(uint64_t threshold) {
  marks[0] = (uint32_t)skerry_event_wait(kit.event, threshold);
}

void sleep_until_event(uint64_t threshold) {
  uint64_t* seen = skerry_thread_storage();
  if (++zeroed == 1) {
    skerry_event_request_notification(kit.event, threshold);
    skerry_thread_reschedule();
  }
  *seen = skerry_event_get(kit.event);
}

// ---- Work ----

uint64_t await_completion(void) {
  while (!skerry_get_completion(kit.cq, &last)) {
  }
  skerry_acknowledge(kit.cq);
  return last.kind;
}

uint64_t has_completion(void) { return skerry_get_completion(kit.cq, &last); }

uint64_t flush(void) {
  skerry_flush(kit.qp);
  return 0;
}

uint64_t send(uint64_t offset, uint64_t length, uint64_t flags) {
  return skerry_send(kit.qp, kit.local, offset, (uint32_t)length, (uint32_t)flags);
}

uint64_t send_immediate(uint64_t immediate) {
  return skerry_send_with_immediate(kit.qp, kit.local, 0, 0, (uint32_t)immediate, SKERRY_FLUSH);
}

uint64_t send_inline(uint64_t offset, uint64_t length) {
  const char* bytes = skerry_region_data(kit.local);
  return skerry_send_inline(kit.qp, bytes + offset, (uint32_t)length, SKERRY_FLUSH);
}

uint64_t receive(uint64_t offset, uint64_t length) {
  return skerry_receive(kit.qp, kit.local, offset, (uint32_t)length);
}

uint64_t write(uint64_t remote_offset, uint64_t offset, uint64_t length, uint64_t immediate) {
  if (immediate != 0) {
    return skerry_write_with_immediate(kit.qp, kit.remote, remote_offset, kit.local, offset,
                                       (uint32_t)length, (uint32_t)immediate, SKERRY_FLUSH);
  }
  return skerry_write(kit.qp, kit.remote, remote_offset, kit.local, offset, (uint32_t)length,
                      SKERRY_FLUSH);
}

uint64_t read(uint64_t offset, uint64_t remote_offset, uint64_t length) {
  return skerry_read(kit.qp, kit.local, offset, kit.remote, remote_offset, (uint32_t)length,
                     SKERRY_FLUSH);
}

uint64_t fetch_add(uint64_t offset, uint64_t remote_offset, uint64_t addend) {
  return skerry_fetch_add(kit.qp, kit.local, offset, kit.remote, remote_offset, addend,
                          SKERRY_FLUSH);
}

uint64_t copy(uint64_t to_remote, uint64_t to_offset, uint64_t from_offset, uint64_t length) {
  return skerry_copy(kit.qp, to_remote ? kit.remote : kit.local, to_offset,
                     to_remote ? kit.local : kit.remote, from_offset, (uint32_t)length);
}

uint64_t set_remote(uint64_t value) {
  return skerry_remote_event_set(kit.qp, kit.remote, value, SKERRY_FLUSH);
}

// Gives the number of completions that it was shown.
uint64_t add_remote_unreported(uint64_t rounds, uint64_t value) {
  uint64_t shown = 0;
  while (rounds > 0) {
    const uint32_t flags = SKERRY_DEFER_REPORT | (rounds == 1 ? SKERRY_FLUSH : 0);
    if (skerry_remote_event_add(kit.qp, kit.remote, value, flags) == SKERRY_POSTED) --rounds;
    shown += skerry_get_completion(kit.cq, &last);
  }
  return shown;
}

// Takes one message in each activation, so that later ones land while it has no request out.
void count_messages(uint64_t pause_ns) {
  skerry_completion completion;
  if (skerry_get_completion(kit.cq, &completion)) {
    skerry_acknowledge(kit.cq);
    skerry_receive(kit.qp, kit.local, 0, 64);
    skerry_event_add(kit.event, 1);
  }
  spin(pause_ns);
  skerry_request_notification(kit.cq);
  skerry_thread_reschedule();
}

void poll_for_ever(void) {
  while (true) {
    await_completion();
    skerry_receive(kit.qp, kit.local, 0, 64);
  }
}

// ---- Faults ----

uint64_t load(uint64_t address) { return *HANDLE(volatile uint32_t, address); }

uint64_t store(uint64_t address, uint64_t value) {
  *HANDLE(volatile uint32_t, address) = (uint32_t)value;
  return 0;
}

uint64_t jump(uint64_t address) { return ((uint64_t(*)(void))(uintptr_t)address)() + 1; }

uint64_t trap(void) { __builtin_trap(); }

uint64_t give_up(uint64_t code) { skerry_abort((uint32_t)code); }

__attribute__((noinline)) uint32_t descend(uint32_t depth) {
  volatile uint32_t frame[32];
  frame[0] = depth;
  return depth == 0 ? 0 : descend(depth - 1) + frame[0];
}

uint64_t recurse(uint64_t depth) { return descend((uint32_t)depth); }
