// Skerry's device library, for C and C++ programs that run on the cores of the NIC.
//
// Handles are 32-bit numbers from the host, and each is the pointer of its type. One thread at a
// time may use a completion queue, post sends to a queue pair, or post receives to it.
#pragma once

// NOLINTBEGIN(modernize-*): this is C too.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SKERRY_NO_RETURN __attribute__((noreturn))

typedef struct skerry_cq skerry_cq;
typedef struct skerry_qp skerry_qp;
typedef struct skerry_region skerry_region;
typedef struct skerry_event skerry_event;

// ---- Threads ----

// Ends the activation. The next one starts the thread's function from the top.
SKERRY_NO_RETURN void skerry_thread_reschedule(void);
// Ends the thread for good, as returning from its function does. In a call or a kernel, both of
// these are a return.
SKERRY_NO_RETURN void skerry_thread_finish(void);
// Activates a thread, by its handle. One that is running is activated once more afterwards.
void skerry_thread_notify(uint32_t thread);
uint32_t skerry_thread_self(void);
// The memory that the host gave this thread, or null. `_Thread_local` variables work too.
void* skerry_thread_storage(void);
// Of a kernel's thread. Any other is 0 of 1.
uint32_t skerry_thread_rank(void);
uint32_t skerry_thread_count(void);

// Threads on different cores run at the same time. Unlock before the activation ends.
enum { SKERRY_LOCKS = 16 };
void skerry_lock(uint32_t lock);
void skerry_unlock(uint32_t lock);

uint32_t skerry_core(void);
// The NIC's clock, which stamps completions.
uint64_t skerry_time_ns(void);

// Formats as printf does, with %c %s %d %i %u %x %p and %%, a width, `0`, `l`, `ll` and `z`.
__attribute__((format(printf, 1, 2))) void skerry_print(const char* format, ...);
// Stops the program. The host gets the code, and the function that called this.
SKERRY_NO_RETURN void skerry_abort(uint32_t code);

// ---- Completions ----

typedef enum {
  SKERRY_SENT,  // A send, write, read, fetch-add or signal, and all posted before it.
  SKERRY_RECEIVED,
  SKERRY_RECEIVED_WITH_IMMEDIATE,
  SKERRY_WRITTEN_WITH_IMMEDIATE,
  SKERRY_COPIED,
  SKERRY_SEND_FAILED,
  SKERRY_RECEIVE_FAILED,
} skerry_completion_kind;

typedef struct {
  skerry_completion_kind kind;
  uint32_t status;  // As in verbs: 0 is success.
  uint32_t index;   // Counts the requests of its queue, from 0 up to 65,535 and round again.
  uint32_t length;  // Of what was received or copied.
  uint32_t immediate;
  uint32_t user_data;  // Of its queue pair.
  skerry_qp* qp;
} skerry_completion;

// Takes the next completion, if there is one, which starts the watchdog again. It never waits.
bool skerry_get_completion(skerry_cq* cq, skerry_completion* completion);
// Frees the room of every completion that has been taken. A queue that fills up fails.
void skerry_acknowledge(skerry_cq* cq);
// Activates this thread once more, as soon as the queue has a completion that has not been taken.
// If it has one already, that is at once. An activation may find nothing to take.
void skerry_request_notification(skerry_cq* cq);

// ---- Work ----

enum {
  SKERRY_FLUSH = 1,         // Hands this and all earlier requests to the engine.
  SKERRY_DEFER_REPORT = 2,  // No completion, unless it fails. The next one covers it.
};
enum { SKERRY_MAX_INLINE_BYTES = 32 };

typedef enum {
  SKERRY_POSTED,
  // Earlier requests were flushed. Taking completions makes room, even when reports are deferred.
  SKERRY_QUEUE_FULL,
  SKERRY_OUT_OF_RANGE,  // Beyond a region's end, or too long to send inline.
  SKERRY_WRONG_QUEUE,   // A copy queue takes only copies, and no other queue does.
} skerry_post_status;

uint64_t skerry_region_size(const skerry_region* region);
// Of a region over this program's memory that has its default addresses.
void* skerry_region_data(const skerry_region* region);

// Bytes that are sent from a region must stay as they are until the request has completed.
skerry_post_status skerry_send(skerry_qp* qp, const skerry_region* from, uint64_t offset,
                               uint32_t length, uint32_t flags);
skerry_post_status skerry_send_with_immediate(skerry_qp* qp, const skerry_region* from,
                                              uint64_t offset, uint32_t length, uint32_t immediate,
                                              uint32_t flags);
// Copies the bytes before it returns, from any of the program's memory.
skerry_post_status skerry_send_inline(skerry_qp* qp, const void* bytes, uint32_t length,
                                      uint32_t flags);
skerry_post_status skerry_receive(skerry_qp* qp, const skerry_region* to, uint64_t offset,
                                  uint32_t length);
skerry_post_status skerry_write(skerry_qp* qp, const skerry_region* remote, uint64_t remote_offset,
                                const skerry_region* from, uint64_t offset, uint32_t length,
                                uint32_t flags);
skerry_post_status skerry_write_with_immediate(skerry_qp* qp, const skerry_region* remote,
                                               uint64_t remote_offset, const skerry_region* from,
                                               uint64_t offset, uint32_t length, uint32_t immediate,
                                               uint32_t flags);
skerry_post_status skerry_read(skerry_qp* qp, const skerry_region* to, uint64_t offset,
                               const skerry_region* remote, uint64_t remote_offset, uint32_t length,
                               uint32_t flags);
// The 8 bytes that it found land in `to`.
skerry_post_status skerry_fetch_add(skerry_qp* qp, const skerry_region* to, uint64_t offset,
                                    const skerry_region* remote, uint64_t remote_offset,
                                    uint64_t addend, uint32_t flags);
void skerry_flush(skerry_qp* qp);

// Between two regions, each in the host's memory or the NIC's. It starts at once, and ends with
// SKERRY_COPIED. Copies of one queue end in order, but one may read before an earlier one writes.
skerry_post_status skerry_copy(skerry_qp* copy_queue, const skerry_region* to, uint64_t to_offset,
                               const skerry_region* from, uint64_t from_offset, uint32_t length);

// ---- Sync events ----

uint64_t skerry_event_get(const skerry_event* event);
void skerry_event_set(skerry_event* event, uint64_t value);
void skerry_event_add(skerry_event* event, uint64_t value);
// Keeps the core, under the watchdog, until the event is at least `threshold`. Gives its value.
uint64_t skerry_event_wait(const skerry_event* event, uint64_t threshold);
// Activates this thread once more when the event is at least `threshold`. A thread has one such
// request at a time.
void skerry_event_request_notification(const skerry_event* event, uint64_t threshold);
// For an event that a peer has exported. It changes after the earlier writes of `qp` have landed.
skerry_post_status skerry_remote_event_set(skerry_qp* qp, const skerry_region* event,
                                           uint64_t value, uint32_t flags);
skerry_post_status skerry_remote_event_add(skerry_qp* qp, const skerry_region* event,
                                           uint64_t value, uint32_t flags);

// ---- What the compiler expects of a C library ----

#if !__STDC_HOSTED__
void* memcpy(void* to, const void* from, size_t size);
void* memmove(void* to, const void* from, size_t size);
void* memset(void* to, int value, size_t size);
int memcmp(const void* one, const void* other, size_t size);
#endif

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
