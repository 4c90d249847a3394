// What a congestion control algorithm is written against. docs/congestion-programs.md is the
// reference. An algorithm is one SKERRY_CC_ALGORITHM, its parameters and counters, and callbacks.
// One callback runs at a time, to its end, and none may take longer than 100 us.
#pragma once

// NOLINTBEGIN(modernize-*,bugprone-macro-parentheses): this is C too.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// A rate is a share of the link. One below the least, zero too, counts as the least.
#define SKERRY_CC_FULL_RATE 0x100000U
#define SKERRY_CC_LEAST_RATE 64U
#define SKERRY_CC_CONTEXT_BYTES 48U
#define SKERRY_CC_STOP_TIMER 0xFFFFFFFFU

// ---- Events ----

// Each type is a bit, so that a set of them is an OR.
enum {
  SKERRY_CC_START = 1 << 0,       // A flow's first event, with a context of zeros. Never masked.
  SKERRY_CC_RAISED = 1 << 1,      // By skerry_cc_raise.
  SKERRY_CC_CNP = 1 << 2,         // The peer has seen marked frames.
  SKERRY_CC_TRANSMIT = 1 << 3,    // Requests, responses or probes have left.
  SKERRY_CC_ACK = 1 << 4,         // An acknowledgement has come.
  SKERRY_CC_NACK = 1 << 5,        // The flags say which.
  SKERRY_CC_ROUND_TRIP = 1 << 6,  // A probe has been answered.
  SKERRY_CC_ACK_SENT = 1 << 7,    // An ACK or a NAK has left.
  SKERRY_CC_TIMER = 1 << 8,
  SKERRY_CC_EVERY_EVENT = (1 << 9) - 1,
};

// A merged event has the flags of all its parts.
enum {
  SKERRY_CC_ACK_EXPECTED = 1 << 0,     // Transmit: a packet asked for an acknowledgement.
  SKERRY_CC_OVERLOADED = 1 << 1,       // Any: more came while this waited for the core, and merged.
  SKERRY_CC_PROBE_SENT = 1 << 2,       // Transmit.
  SKERRY_CC_NOT_READY = 1 << 3,        // NACK: the peer had no receive posted.
  SKERRY_CC_OUT_OF_SEQUENCE = 1 << 4,  // NACK: the peer missed a packet.
  SKERRY_CC_DUPLICATE_READ = 1 << 5,   // NACK: the peer asks again for a READ or an atomic.
};

// Times are nanoseconds that wrap, so only their differences mean anything.
typedef struct skerry_cc_event {
  uint32_t type;
  uint32_t flags;
  uint32_t count;    // Packets or happenings that this stands for, up to 65,535.
  uint32_t time_ns;  // Of the last of them.
  uint32_t serial;   // Its PSN, a probe's serial number, or the code that was raised.
  uint32_t first_time_ns;
  uint32_t first_serial;
  uint32_t bytes;  // Transmit: their payload.

  uint32_t flow;  // For skerry_cc_raise.
  uint32_t qpn;
  uint32_t slot;  // That the QP agreed on.
  uint32_t mtu_bytes;
  uint32_t can_probe;  // The peer has agreed to probes. Otherwise requests for one are dropped.
  uint32_t max_rate;   // The QP's own limit. It holds whatever the algorithm asks.

  // Round trip only. It took time_ns - probe_sent_ns.
  uint32_t probe_format;
  uint32_t probe_sent_ns;
  uint32_t probe_received_ns;  // This and the next are by the peer's clock.
  uint32_t reply_sent_ns;
  uint32_t probe_words[4];
} skerry_cc_event;

// ---- Results ----

enum {
  SKERRY_CC_PROBE_EXPRESS = 0,  // The reply comes in the priority of CNPs.
  SKERRY_CC_PROBE_IN_BAND = 1,  // It comes in the flow's.
};

// They take effect when the callback returns.
typedef struct skerry_cc_results {
  // These hold what the flow's last event left in them.
  uint32_t rate;            // At first SKERRY_CC_FULL_RATE.
  uint32_t credits;         // Most bytes unacknowledged, up to 2^23. At first 0, which is no limit.
  uint32_t events;          // The types that the flow hears of. At first what init returned.
  uint32_t transmit_bytes;  // A transmit event waits for this many, below 2^24, or for a probe.
  uint32_t probe_serial;    // Of the next probe. It counts up by itself, in 16 bits.

  // These are 0 at each call.
  uint32_t timer_ns;  // One timer event after this long, up to 2^30. It replaces an earlier one.
  uint32_t probe;     // Not 0: send a probe.
  uint32_t probe_format;
  uint32_t probe_words[4];  // They come back in the reply.
} skerry_cc_results;

// ---- What an algorithm defines ----

// Optional. Runs once, at loading, and returns the events that a new flow hears of. Without it,
// that is every one.
uint32_t skerry_cc_init(void);

// Runs for each event. `context` is the flow's own SKERRY_CC_CONTEXT_BYTES.
void skerry_cc_algorithm(void* context, const skerry_cc_event* event, skerry_cc_results* results);

// Optional. Runs after init, and whenever parameters have been given new values within their
// ranges. Returns NULL to accept them. Or it returns a reason, having changed nothing itself, and
// they all go back to what they were.
const char* skerry_cc_set_parameters(void);

// SKERRY_CC_ALGORITHM("name", "What it does.");
#define SKERRY_CC_ALGORITHM(name, text) \
  SKERRY_CC_DESCRIBE_(algorithm_, 1, name, NULL, 0, 0, 0, text)

// Defines a variable that the host sets. There may be 38.
#define SKERRY_CC_PARAMETER(name, initial, least, most, text)                          \
  SKERRY_CC_CHECK_((int64_t)(least) >= 0 && (int64_t)(initial) - (least) >= 0 &&       \
                       (int64_t)(most) - (initial) >= 0 && (int64_t)(most) >> 32 == 0, \
                   "the default of " #name " must be in its range, of 32 bits");       \
  SKERRY_CC_IN_(".skerry_parameters") static const volatile uint32_t name = initial;   \
  SKERRY_CC_DESCRIBE_(name, 2, #name, &name, initial, least, most, text)

// Defines a variable that the host reads. There may be 63.
#define SKERRY_CC_COUNTER(name, text)                         \
  SKERRY_CC_IN_(".skerry_counters") static uint32_t name = 0; \
  SKERRY_CC_DESCRIBE_(name, 3, #name, &name, 0, 0, 0xFFFFFFFFU, text)

// ---- What it may call ----

// Lets the built-in algorithm handle an event, with slot 15's parameters and counters. It needs
// SKERRY_CC_START too. Each pointer is the one that the callback was given, or to a local variable.
void skerry_cc_builtin(void* context, const skerry_cc_event* event, skerry_cc_results* results);
// Gives a flow, this one or another, a SKERRY_CC_RAISED event with the code as its serial.
void skerry_cc_raise(uint32_t flow, uint16_t code);
uint32_t skerry_cc_now_ns(void);
uint32_t skerry_cc_link_mbps(void);
// The rate that is so many Mb/s on this link.
uint32_t skerry_cc_rate_of_mbps(uint32_t mbps);
// Ends the algorithm as a crash does. The host gets the code.
__attribute__((noreturn)) void skerry_cc_abort(uint32_t code);

// value * fraction / 65,536, without overflow in between.
static inline uint32_t skerry_cc_scale(uint32_t value, uint32_t fraction) {
  return (uint32_t)((uint64_t)value * fraction >> 16);
}

static inline uint32_t skerry_cc_clamp(uint32_t value, uint32_t least, uint32_t most) {
  return value < least ? least : value > most ? most : value;
}

// ---- For the macros above. The host reads these from the file, and does not load them. ----

typedef struct skerry_cc_description {
  uint32_t kind;
  uint32_t order;
  const volatile void* variable;
  uint32_t initial;
  uint32_t least;
  uint32_t most;
  char name[40];
  char text[192];
} skerry_cc_description;

#ifdef __cplusplus
#define SKERRY_CC_CHECK_ static_assert
#else
#define SKERRY_CC_CHECK_ _Static_assert
#endif
#define SKERRY_CC_IN_(place) __attribute__((section(place), used))
#define SKERRY_CC_DESCRIBE_(id, kind, name, variable, initial, least, most, text) \
  SKERRY_CC_CHECK_(sizeof(name) <= 40 && sizeof(text) <= 192,                     \
                   "a name has at most 39 characters, and its text 191");         \
  SKERRY_CC_IN_(".skerry_descriptions")                                           \
  static const skerry_cc_description skerry_cc_about_##id = {                     \
      kind, __COUNTER__, variable, initial, least, most, name, text}

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,bugprone-macro-parentheses)
