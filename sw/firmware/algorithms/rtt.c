// A template to copy: one probe at a time, a step up while the round trip is short, and a cut when
// it is long. A flow that sends nothing sends no probes either.
#include <skerry/congestion.h>

#define FULL SKERRY_CC_FULL_RATE
#define SECOND_NS 1000000000U
#define ALWAYS_HEARD (SKERRY_CC_ROUND_TRIP | SKERRY_CC_CNP | SKERRY_CC_NACK | SKERRY_CC_TIMER)

SKERRY_CC_ALGORITHM("rtt", "Keeps the round trip near a target. A template for your own.");

SKERRY_CC_PARAMETER(factor, 6553, 1, 13107, "What a mild cut takes, out of 65,536.");
SKERRY_CC_PARAMETER(increase, 5243, 1, FULL, "A step up, out of 2^20.");
SKERRY_CC_PARAMETER(base_rtt_ns, 13000, 1, SECOND_NS, "A longer round trip brings a mild cut.");
SKERRY_CC_PARAMETER(max_rtt_ns, 150000, 1, SECOND_NS,
                    "This, or a CNP, brings twice the cut. With a NACK it brings five times.");
SKERRY_CC_PARAMETER(initial_rate, FULL, SKERRY_CC_LEAST_RATE, FULL, "Of a new flow, out of 2^20.");
SKERRY_CC_PARAMETER(min_rate, 1049, SKERRY_CC_LEAST_RATE, FULL, "No cut goes lower, out of 2^20.");
SKERRY_CC_PARAMETER(patience_ns, 150000, 1000, SECOND_NS,
                    "Probes again after this without a reply.");

SKERRY_CC_COUNTER(probes, "Probes asked for.");
SKERRY_CC_COUNTER(round_trips, "Those answered.");
SKERRY_CC_COUNTER(timeouts, "Times that patience_ns passed.");

typedef struct {
  uint32_t signals;  // CNP and NACK events that no cut has answered yet.
} flow_state;

static uint32_t next_rate(flow_state* flow, uint32_t rate, uint32_t rtt_ns) {
  if ((flow->signals & SKERRY_CC_NACK) != 0 && rtt_ns >= max_rtt_ns) {
    flow->signals &= ~SKERRY_CC_NACK;
    return rate - skerry_cc_scale(rate, 5 * factor);
  }
  if ((flow->signals & SKERRY_CC_CNP) != 0 || rtt_ns >= max_rtt_ns) {
    flow->signals &= ~SKERRY_CC_CNP;
    return rate - skerry_cc_scale(rate, 2 * factor);
  }
  return rtt_ns > base_rtt_ns ? rate - skerry_cc_scale(rate, factor) : rate + increase;
}

// The next packet that leaves will bring a transmit event, and so a probe.
static void probe_with_next_packet(skerry_cc_results* results) {
  results->events = ALWAYS_HEARD | SKERRY_CC_TRANSMIT;
  results->timer_ns = SKERRY_CC_STOP_TIMER;
}

// Each flow chooses its events when it starts.
uint32_t skerry_cc_init(void) { return 0; }

void skerry_cc_algorithm(void* context, const skerry_cc_event* event, skerry_cc_results* results) {
  flow_state* flow = context;
  if (!event->can_probe) {
    skerry_cc_builtin(context, event, results);
  } else if (event->type == SKERRY_CC_START) {
    results->rate = initial_rate;
    probe_with_next_packet(results);
  } else if (event->type == SKERRY_CC_CNP || event->type == SKERRY_CC_NACK) {
    flow->signals |= event->type;
  } else if (event->type == SKERRY_CC_TRANSMIT && event->bytes > 0) {
    ++probes;
    results->probe = true;
    results->events = ALWAYS_HEARD;
    results->timer_ns = patience_ns;
  } else if (event->type == SKERRY_CC_TIMER) {
    ++timeouts;
    probe_with_next_packet(results);
  } else if (event->type == SKERRY_CC_ROUND_TRIP) {
    ++round_trips;
    const uint32_t rate = next_rate(flow, results->rate, event->time_ns - event->probe_sent_ns);
    results->rate = skerry_cc_clamp(rate, min_rate, FULL);
    probe_with_next_packet(results);
  }
}
