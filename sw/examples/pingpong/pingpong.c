// Ping-pong on the cores of two NICs. Ping serves 0, pong answers k with k, and ping answers k with
// k + 1, so each of them must receive 0 to 99 in order. player.cc is the host's side.
#include <skerry/firmware.h>

#include "sw/examples/pingpong/state.h"

#define HANDLE(type, value) ((type*)(uintptr_t)(value))
// A taken branch costs three cycles, so the usual path should run straight.
#define USUALLY(condition) __builtin_expect(condition, true)

typedef struct pingpong_state player;

// Every end, good or bad, comes through here, so the host is never left waiting.
SKERRY_NO_RETURN static void finish(player* self, enum pingpong_outcome outcome, uint64_t found) {
  self->found = found;
  skerry_event_set(HANDLE(skerry_event, self->outcome), outcome);
  skerry_thread_finish();
}

static void require_posted(player* self, skerry_post_status status) {
  if (status != SKERRY_POSTED) {
    finish(self, PINGPONG_POST_REFUSED, status);
  }
}

// An inline send is copied as it is posted, so no buffer has to stay unchanged for it. Only the
// last one is reported, which covers all before it.
static void send_value(player* self, uint64_t value) {
  const uint32_t flags =
      SKERRY_FLUSH | (USUALLY(value < PINGPONG_ROUNDS - 1) ? SKERRY_DEFER_REPORT : 0);
  require_posted(self,
                 skerry_send_inline(HANDLE(skerry_qp, self->qp), &value, sizeof value, flags));
}

static void post_receive(player* self, uint32_t slot) {
  require_posted(self,
                 skerry_receive(HANDLE(skerry_qp, self->qp), HANDLE(skerry_region, self->inbox),
                                slot * sizeof(uint64_t), sizeof(uint64_t)));
}

// The answer goes first. All else happens while it travels.
static void answer(player* self, const uint64_t* inbox, uint32_t length) {
  const uint32_t round = self->received;
  const uint32_t slot = round % PINGPONG_RECEIVES;
  if (length != sizeof(uint64_t)) {
    finish(self, PINGPONG_WRONG_LENGTH, length);
  }
  if (inbox[slot] != round || round == PINGPONG_ROUNDS) {
    finish(self, PINGPONG_WRONG_VALUE, inbox[slot]);
  }
  if (USUALLY(round + self->step < PINGPONG_ROUNDS)) {
    send_value(self, round + self->step);
  }
  self->times_ns[round] = (uint32_t)skerry_time_ns();
  self->received = round + 1;
  post_receive(self, slot);
}

// Deals with one completion, if there is one.
static void take_turn(player* self, skerry_cq* cq, const uint64_t* inbox) {
  skerry_completion completion;
  if (!skerry_get_completion(cq, &completion)) {
    return;
  }
  if (completion.status != 0) {
    finish(self, PINGPONG_WORK_FAILED, completion.status);
  } else if (USUALLY(completion.kind != SKERRY_SENT)) {
    answer(self, inbox, completion.length);
  } else {
    self->last_send_done = true;
  }
  skerry_acknowledge(cq);
  if (self->received == PINGPONG_ROUNDS && self->last_send_done) {
    finish(self, PINGPONG_DONE, 0);
  }
}

static const uint64_t* inbox_of(const player* self) {
  return skerry_region_data(HANDLE(skerry_region, self->inbox));
}

// ---- The two kinds of thread ----

// Keeps its core from its first activation to the end. Flattening spares it the calls above.
__attribute__((flatten)) void play_polling(void) {
  player* self = skerry_thread_storage();
  skerry_cq* cq = HANDLE(skerry_cq, self->cq);
  const uint64_t* inbox = inbox_of(self);
  ++self->activations;
  while (true) {
    take_turn(self, cq, inbox);
  }
}

// Gives its core up after each completion. The next one starts it from the top.
void play_event_driven(void) {
  player* self = skerry_thread_storage();
  skerry_cq* cq = HANDLE(skerry_cq, self->cq);
  ++self->activations;
  take_turn(self, cq, inbox_of(self));
  skerry_request_notification(cq);
  skerry_thread_reschedule();
}

// ---- What the host calls before it starts a thread, with that thread's storage ----

uint64_t post_receives(uint64_t storage) {
  for (uint32_t slot = 0; slot < PINGPONG_RECEIVES; ++slot) {
    post_receive(HANDLE(player, storage), slot);
  }
  return 0;
}

uint64_t serve(uint64_t storage) {
  send_value(HANDLE(player, storage), 0);
  return 0;
}
