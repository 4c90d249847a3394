// TIMELY, from Mittal et al., "TIMELY: RTT-based Congestion Control for the Datacenter", SIGCOMM
// 2015. A probe follows each segment, in place of the paper's timed acknowledgement.
#include <skerry/congestion.h>

#define ONE 65536U
#define FULL SKERRY_CC_FULL_RATE
#define SECOND_NS 1000000000U
#define WIRE_BYTES_PER_PACKET 82U  // Headers, ICRC, FCS, preamble and gap.
#define MOST_STEPS_AT_ONCE 64U

SKERRY_CC_ALGORITHM("timely", "Follows the gradient of the round trip.");

SKERRY_CC_PARAMETER(segment_bytes, 16384, 256, 1 << 23, "A probe follows this much payload.");
SKERRY_CC_PARAMETER(t_low_ns, 50000, 0, SECOND_NS, "A shorter round trip always raises the rate.");
SKERRY_CC_PARAMETER(t_high_ns, 500000, 1, SECOND_NS, "A longer one always cuts it.");
SKERRY_CC_PARAMETER(min_rtt_ns, 20000, 1, SECOND_NS, "The gradient is the change over this.");
SKERRY_CC_PARAMETER(alpha, 2048, 1, ONE, "The weight of the latest change, out of 65,536.");
SKERRY_CC_PARAMETER(beta, 52429, 1, ONE, "The strength of a cut, out of 65,536.");
SKERRY_CC_PARAMETER(max_cut, ONE / 2, 1, ONE, "Most that one cut takes, out of 65,536.");
SKERRY_CC_PARAMETER(delta, 1049, 1, FULL, "A step up, out of 2^20: 10 Mb/s of 10 Gb/s.");
SKERRY_CC_PARAMETER(hyper_steps, 5, 1, MOST_STEPS_AT_ONCE,
                    "After so many falling round trips in a row, it takes so many steps at once.");
SKERRY_CC_PARAMETER(catch_up_ns, 30000, 0, SECOND_NS,
                    "Below min_rtt_ns, a slow flow takes a step for each such time since its last "
                    "probe. 0: only one, as in the paper.");
SKERRY_CC_PARAMETER(used_percent, 80, 0, 100, "A flow that uses less of its rate gets no more.");
SKERRY_CC_PARAMETER(initial_rate, FULL, SKERRY_CC_LEAST_RATE, FULL, "Of a new flow, out of 2^20.");
SKERRY_CC_PARAMETER(min_rate, 10486, SKERRY_CC_LEAST_RATE, FULL, "No cut goes lower, out of 2^20.");

SKERRY_CC_COUNTER(round_trips, "Probes answered.");
SKERRY_CC_COUNTER(increases, "Of them, those that raised the rate.");
SKERRY_CC_COUNTER(gradient_cuts, "Those that cut it because the round trip was rising.");
SKERRY_CC_COUNTER(high_cuts, "Those that cut it because the round trip was beyond t_high_ns.");

typedef struct {
  uint32_t segment_began_ns;
  uint32_t segment_rate;  // When it began.
  uint32_t payload_bytes;
  uint32_t packets;
  bool uses_its_rate;
  uint32_t last_update_ns;
  uint32_t last_rtt_ns;  // 0: none yet.
  int32_t change_ns;     // Smoothed.
  uint32_t falls;        // In a row.
} flow_state;

// part / whole out of 65,536, and at most that.
static uint32_t share(uint32_t part, uint32_t whole) {
  if (part >= whole) {
    return ONE;
  }
  for (; whole >= ONE; whole /= 2) {
    part /= 2;
  }
  return part * ONE / whole;
}

static bool used_its_rate(const flow_state* flow, uint32_t now_ns, uint32_t rate) {
  const uint32_t lower = rate < flow->segment_rate ? rate : flow->segment_rate;
  const uint64_t allowed_mbps = (uint64_t)skerry_cc_link_mbps() * lower / FULL;
  const uint64_t sent_bits = 8ULL * (flow->payload_bytes + flow->packets * WIRE_BYTES_PER_PACKET);
  return sent_bits * 1000 * 100 >= allowed_mbps * (now_ns - flow->segment_began_ns) * used_percent;
}

static void on_transmit(flow_state* flow, const skerry_cc_event* event,
                        skerry_cc_results* results) {
  flow->payload_bytes += event->bytes;
  flow->packets += event->count;
  if (flow->payload_bytes >= segment_bytes) {
    flow->uses_its_rate = used_its_rate(flow, event->time_ns, results->rate);
    flow->segment_began_ns = event->time_ns;
    flow->segment_rate = results->rate;
    flow->payload_bytes = flow->packets = 0;
    results->probe = true;
  }
  results->transmit_bytes = segment_bytes - flow->payload_bytes;
}

static uint32_t steps_up(const flow_state* flow, uint32_t rtt_ns, uint32_t elapsed_ns) {
  if (rtt_ns >= t_low_ns) {
    return flow->falls >= hyper_steps ? hyper_steps : 1;
  }
  // A slow flow probes seldom. By single steps it would leave an empty link unused for 40 ms.
  const bool catches_up = rtt_ns < min_rtt_ns && catch_up_ns != 0;
  return catches_up ? skerry_cc_clamp(elapsed_ns / catch_up_ns, 1, MOST_STEPS_AT_ONCE) : 1;
}

static void on_round_trip(flow_state* flow, const skerry_cc_event* event,
                          skerry_cc_results* results) {
  const uint32_t rtt_ns = skerry_cc_clamp(event->time_ns - event->probe_sent_ns, 1, SECOND_NS);
  const int32_t change_ns = flow->last_rtt_ns == 0 ? 0 : (int32_t)(rtt_ns - flow->last_rtt_ns);
  const uint32_t elapsed_ns = event->time_ns - flow->last_update_ns;
  flow->change_ns += (int32_t)((int64_t)(change_ns - flow->change_ns) * alpha / ONE);
  flow->falls = change_ns < 0 ? flow->falls + 1 : 0;
  flow->last_rtt_ns = rtt_ns;
  flow->last_update_ns = event->time_ns;
  ++round_trips;

  uint32_t excess = 0;  // Out of 65,536.
  uint32_t rate = results->rate;
  // Updates that follow each other within a round trip count for less.
  const uint32_t weight = share(elapsed_ns, min_rtt_ns);
  if (rtt_ns > t_high_ns) {
    ++high_cuts;
    excess = ONE - share(t_high_ns, rtt_ns);
  } else if (rtt_ns >= t_low_ns && flow->change_ns > 0) {
    ++gradient_cuts;
    excess = share(flow->change_ns, min_rtt_ns);
  } else if (flow->uses_its_rate) {
    ++increases;
    rate += skerry_cc_scale(delta * steps_up(flow, rtt_ns, elapsed_ns), weight);
  }
  const uint32_t cut = skerry_cc_scale(skerry_cc_scale(excess, beta), weight);
  rate -= skerry_cc_scale(rate, skerry_cc_clamp(cut, 0, max_cut));
  results->rate = skerry_cc_clamp(rate > min_rate ? rate : min_rate, 0, event->max_rate);
}

// Each flow chooses its events when it starts.
uint32_t skerry_cc_init(void) { return 0; }

const char* skerry_cc_set_parameters(void) {
  return t_low_ns <= t_high_ns ? NULL : "t_low_ns must not exceed t_high_ns";
}

void skerry_cc_algorithm(void* context, const skerry_cc_event* event, skerry_cc_results* results) {
  flow_state* flow = context;
  if (!event->can_probe) {
    skerry_cc_builtin(context, event, results);
  } else if (event->type == SKERRY_CC_START) {
    flow->segment_began_ns = flow->last_update_ns = event->time_ns;
    results->rate = flow->segment_rate = initial_rate;
    results->events = SKERRY_CC_TRANSMIT | SKERRY_CC_ROUND_TRIP;
    results->transmit_bytes = segment_bytes;
  } else if (event->type == SKERRY_CC_TRANSMIT) {
    on_transmit(flow, event, results);
  } else if (event->type == SKERRY_CC_ROUND_TRIP) {
    on_round_trip(flow, event, results);
  }
}
