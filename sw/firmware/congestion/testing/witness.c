// An algorithm for tests. It keeps what it hears, and does as its parameters say.
#include "sw/firmware/congestion/testing/witness.h"

SKERRY_CC_ALGORITHM("witness", "Keeps what it hears, and does as its parameters say.");

SKERRY_CC_PARAMETER(first_events, SKERRY_CC_EVERY_EVENT, 0, 0xFFFFFFFFU, "What init returns.");
SKERRY_CC_PARAMETER(acts_on, 0, 0, 0xFFFFFFFFU, "The events at which it does what follows.");
SKERRY_CC_PARAMETER(rate, SKERRY_CC_FULL_RATE, 0, 0xFFFFFFFFU, "A result.");
SKERRY_CC_PARAMETER(credits, 0, 0, 0xFFFFFFFFU, "A result.");
SKERRY_CC_PARAMETER(masked, 0, 0, 0xFFFFFFFFU, "Events that the flow no longer hears of.");
SKERRY_CC_PARAMETER(unmasked, 0, 0, 0xFFFFFFFFU, "Events that it hears of from now on.");
SKERRY_CC_PARAMETER(transmit_bytes, 0, 0, 0xFFFFFFFFU, "A result.");
SKERRY_CC_PARAMETER(timer_ns, 0, 0, 0xFFFFFFFFU, "A result.");
SKERRY_CC_PARAMETER(probe, 0, 0, 1, "A result.");
SKERRY_CC_PARAMETER(probe_format, 0, 0, 255, "A result.");
SKERRY_CC_PARAMETER(probe_word, 0, 0, 0xFFFFFFFFU, "The first custom word. The others count up.");
SKERRY_CC_PARAMETER(raise_code, 0, 0, 0xFFFF, "Raised, unless it is 0.");
SKERRY_CC_PARAMETER(raise_offset, 0, 0, 0xFFFFFFFFU, "From the event's flow to the one raised.");
SKERRY_CC_PARAMETER(borrows, 0, 0, 1, "The built-in algorithm gets the event too.");
SKERRY_CC_PARAMETER(vice, 0, 0, 0xFFFFFFFFU, "A witness_vice.");
SKERRY_CC_PARAMETER(vice_address, 0, 0, 0xFFFFFFFFU, "Where WITNESS_STORES does.");
SKERRY_CC_PARAMETER(host_vice, 0, 0, 0xFFFFFFFFU, "A witness_vice of set_parameters.");
SKERRY_CC_PARAMETER(dawdle, 0, 0, 0xFFFFFFFFU, "Nanoseconds that every event takes at least.");

SKERRY_CC_COUNTER(heard, "Events.");
SKERRY_CC_COUNTER(starts, "This and the next eight add up the counts of one type.");
SKERRY_CC_COUNTER(raised, "");
SKERRY_CC_COUNTER(cnps, "");
SKERRY_CC_COUNTER(transmits, "");
SKERRY_CC_COUNTER(acks, "");
SKERRY_CC_COUNTER(nacks, "");
SKERRY_CC_COUNTER(round_trips, "");
SKERRY_CC_COUNTER(acks_sent, "");
SKERRY_CC_COUNTER(timers, "");
SKERRY_CC_COUNTER(bytes, "Of all transmit events.");
SKERRY_CC_COUNTER(flags, "Of all events.");
SKERRY_CC_COUNTER(last_qpn, "");
SKERRY_CC_COUNTER(last_code, "That was raised.");
SKERRY_CC_COUNTER(round_trip_ns, "Of the last reply, as are the next three.");
SKERRY_CC_COUNTER(reply_format, "");
SKERRY_CC_COUNTER(reply_first_word, "");
SKERRY_CC_COUNTER(reply_last_word, "");
SKERRY_CC_COUNTER(link_mbps, "");
SKERRY_CC_COUNTER(rate_of_gigabit, "");
SKERRY_CC_COUNTER(log_address, "Of the last WITNESS_LOG_ENTRIES events, as a ring.");

static witness_entry entries[WITNESS_LOG_ENTRIES];

__attribute__((noinline)) static uint32_t descend(uint32_t depth) {  // NOLINT(misc-no-recursion)
  volatile uint32_t kept = depth;
  return depth == 0 ? 0 : descend(depth - 1) + kept;
}

static void commit(uint32_t which) {
  static uint32_t own_context[SKERRY_CC_CONTEXT_BYTES / 4];
  static skerry_cc_event own_event;
  static skerry_cc_results own_results;
  switch (which) {
    case WITNESS_TRAPS:
      __builtin_trap();
    case WITNESS_STORES:
      *(volatile uint32_t*)(uintptr_t)vice_address = 1;  // NOLINT(performance-no-int-to-ptr)
      break;
    case WITNESS_JUMPS:
      ((void (*)(void))(uintptr_t)vice_address)();  // NOLINT(performance-no-int-to-ptr)
      break;
    case WITNESS_RECURSES:
      descend(100000);
      break;
    case WITNESS_LOOPS:
      for (;;) {
      }
    case WITNESS_ABORTS:
      skerry_cc_abort(WITNESS_ABORT_CODE);
    case WITNESS_LENDS_ITS_DATA:
      skerry_cc_builtin(own_context, &own_event, &own_results);
      break;
    default:
      break;
  }
}

uint32_t skerry_cc_init(void) {
  link_mbps = skerry_cc_link_mbps();
  rate_of_gigabit = skerry_cc_rate_of_mbps(1000);
  log_address = (uint32_t)(uintptr_t)entries;
  return first_events;
}

const char* skerry_cc_set_parameters(void) {
  commit(host_vice);
  return masked & unmasked ? "an event is both masked and unmasked" : NULL;
}

static void count(const skerry_cc_event* event) {
  static uint32_t* const sums[] = {&starts, &raised,      &cnps,      &transmits, &acks,
                                   &nacks,  &round_trips, &acks_sent, &timers};
  *sums[__builtin_ctz(event->type)] += event->count;
  bytes += event->bytes;
  flags |= event->flags;
  last_qpn = event->qpn;
  if (event->type == SKERRY_CC_RAISED) {
    last_code = event->serial;
  }
  if (event->type == SKERRY_CC_ROUND_TRIP) {
    round_trip_ns = event->time_ns - event->probe_sent_ns;
    reply_format = event->probe_format;
    reply_first_word = event->probe_words[0];
    reply_last_word = event->probe_words[3];
  }
}

static void act(void* context, const skerry_cc_event* event, skerry_cc_results* results) {
  results->rate = rate;
  results->credits = credits;
  results->events = (results->events & ~masked) | unmasked;
  results->transmit_bytes = transmit_bytes;
  results->timer_ns = timer_ns;
  results->probe = probe;
  results->probe_format = probe_format;
  for (uint32_t i = 0; i < 4; ++i) {
    results->probe_words[i] = probe_word + i;
  }
  if (raise_code != 0) {
    skerry_cc_raise(event->flow + raise_offset, (uint16_t)raise_code);
  }
  if (borrows) {
    skerry_cc_builtin(context, event, results);
  }
  commit(vice);
}

void skerry_cc_algorithm(void* context, const skerry_cc_event* event, skerry_cc_results* results) {
  const uint32_t began = skerry_cc_now_ns();
  uint32_t* words = context;
  witness_entry* entry = &entries[heard % WITNESS_LOG_ENTRIES];
  entry->event = *event;
  entry->rate = results->rate;
  entry->first_word = words[0]++;
  entry->last_word = words[SKERRY_CC_CONTEXT_BYTES / 4 - 1]++;
  count(event);
  ++heard;
  if (event->type & acts_on) {
    act(context, event, results);
  }
  while (skerry_cc_now_ns() - began < dawdle) {
  }
}
