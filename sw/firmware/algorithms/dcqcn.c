// DCQCN, from Zhu et al., "Congestion Control for Large-Scale RDMA Deployments", SIGCOMM 2015.
// A flow at its full rate hears only of CNPs, and has no timer.
#include <skerry/congestion.h>

#define ONE 65536U
#define FULL SKERRY_CC_FULL_RATE
// The byte counter is kept here, from this many transmit events, since a CNP must restart it.
#define EVENTS_PER_BYTE_COUNTER 16U

SKERRY_CC_ALGORITHM("dcqcn", "Cuts the rate at each CNP, and climbs back by time and by bytes.");

SKERRY_CC_PARAMETER(g, 256, 1, ONE, "The weight of a CNP in alpha, out of 65,536.");
SKERRY_CC_PARAMETER(initial_alpha, ONE, 1, ONE, "Alpha of a flow at its full rate, out of 65,536.");
SKERRY_CC_PARAMETER(alpha_period_ns, 55000, 1000, 100000000,
                    "Alpha decays whenever this passes without a CNP.");
SKERRY_CC_PARAMETER(increase_period_ns, 55000, 1000, 100000000,
                    "The rate takes a step whenever this passes without a CNP.");
SKERRY_CC_PARAMETER(byte_counter, 10000000, 16384, 250000000,
                    "It also takes one whenever this many bytes leave without a CNP.");
SKERRY_CC_PARAMETER(fast_recovery_steps, 5, 0, 1000,
                    "F: the step at which the target first rises.");
SKERRY_CC_PARAMETER(additive_increase, 1049, 1, FULL,
                    "What the target then gains a step, out of 2^20: 40 Mb/s of 40 Gb/s.");
SKERRY_CC_PARAMETER(hyper_increase, 5243, 1, FULL,
                    "Its gain, times the steps from F on, once time and bytes are both beyond F.");
SKERRY_CC_PARAMETER(min_rate, 1049, SKERRY_CC_LEAST_RATE, FULL, "No cut goes lower, out of 2^20.");

SKERRY_CC_COUNTER(cnps, "CNPs heard of.");
SKERRY_CC_COUNTER(timer_steps, "Increases by time.");
SKERRY_CC_COUNTER(byte_steps, "Increases by bytes.");
SKERRY_CC_COUNTER(recoveries, "Times that a flow came back to its full rate.");

typedef struct {
  uint32_t rate;  // 0: the flow is at its full rate, and the rest means nothing.
  uint32_t target;
  uint32_t alpha;
  uint32_t last_cnp_ns;
  uint32_t bytes;
  uint32_t timer_count;
  uint32_t byte_count;
  bool counts_bytes;  // Transmit events were turned on here, and not by a calling algorithm.
} flow_state;

static uint32_t lesser(uint32_t a, uint32_t b) { return a < b ? a : b; }
static uint32_t greater(uint32_t a, uint32_t b) { return a > b ? a : b; }

// Alpha is needed only at a CNP, so its decay needs no timer: it is times (1 - g)^periods.
static uint32_t decayed(uint32_t alpha, uint32_t periods) {
  for (uint32_t factor = ONE - g; periods != 0; periods /= 2) {
    if (periods % 2 != 0) {
      alpha = skerry_cc_scale(alpha, factor);
    }
    factor = skerry_cc_scale(factor, factor);
  }
  return alpha;
}

static void cut(flow_state* flow, const skerry_cc_event* event, skerry_cc_results* results) {
  if (flow->rate == 0) {
    flow->rate = FULL;
    flow->alpha = initial_alpha;
    flow->counts_bytes = (results->events & SKERRY_CC_TRANSMIT) == 0;
  } else {
    flow->alpha = decayed(flow->alpha, (event->time_ns - flow->last_cnp_ns) / alpha_period_ns);
  }
  flow->target = lesser(flow->rate, event->max_rate);
  flow->rate = greater(skerry_cc_scale(flow->target, ONE - flow->alpha / 2), min_rate);
  flow->alpha = skerry_cc_scale(flow->alpha, ONE - g) + g;
  flow->last_cnp_ns = event->time_ns;
  flow->bytes = flow->timer_count = flow->byte_count = 0;

  results->rate = flow->rate;
  results->timer_ns = increase_period_ns;
  if (flow->counts_bytes) {
    results->events |= SKERRY_CC_TRANSMIT;
    results->transmit_bytes = byte_counter / EVENTS_PER_BYTE_COUNTER;
  }
}

static void increase(flow_state* flow, const skerry_cc_event* event, skerry_cc_results* results) {
  const uint32_t fewer = lesser(flow->timer_count, flow->byte_count);
  if (fewer > fast_recovery_steps) {
    // Either factor may be large, but the target stops at the full rate.
    flow->target += hyper_increase * lesser(fewer - fast_recovery_steps + 1, 2048);
  } else if (greater(flow->timer_count, flow->byte_count) >= fast_recovery_steps) {
    flow->target += additive_increase;
  }
  flow->target = lesser(flow->target, event->max_rate);
  flow->rate = (flow->rate + flow->target + 1) / 2;
  results->rate = flow->rate;

  if (flow->rate >= event->max_rate) {
    ++recoveries;
    flow->rate = 0;
    results->rate = FULL;
    results->timer_ns = SKERRY_CC_STOP_TIMER;
    if (flow->counts_bytes) {
      results->events &= ~SKERRY_CC_TRANSMIT;
    }
  }
}

uint32_t skerry_cc_init(void) { return SKERRY_CC_CNP | SKERRY_CC_TIMER; }

void skerry_cc_algorithm(void* context, const skerry_cc_event* event, skerry_cc_results* results) {
  flow_state* flow = context;
  if (event->type == SKERRY_CC_CNP) {
    cnps += event->count;
    cut(flow, event, results);
  } else if (event->type == SKERRY_CC_TIMER && flow->rate != 0) {
    ++timer_steps;
    ++flow->timer_count;
    results->timer_ns = increase_period_ns;
    increase(flow, event, results);
  } else if (event->type == SKERRY_CC_TRANSMIT && flow->rate != 0) {
    flow->bytes += event->bytes;
    if (flow->bytes >= byte_counter) {
      flow->bytes %= byte_counter;
      ++byte_steps;
      ++flow->byte_count;
      increase(flow, event, results);
    }
  }
}
