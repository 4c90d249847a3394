#include <skerry/congestion.h>

SKERRY_CC_ALGORITHM("fixed", "Holds every flow to the rate and the credits that it is told.");
SKERRY_CC_PARAMETER(rate, SKERRY_CC_FULL_RATE, 0, SKERRY_CC_FULL_RATE, "Out of 2^20.");
SKERRY_CC_PARAMETER(credits, 0, 0, 0xFFFFFF, "In bytes.");
SKERRY_CC_PARAMETER(period_ns, 0, 0, 1000000, "How often it looks at those again. 0 is never.");

uint32_t skerry_cc_init(void) { return SKERRY_CC_TIMER; }

void skerry_cc_algorithm(void* context, const skerry_cc_event* event, skerry_cc_results* results) {
  (void)context;
  (void)event;
  results->rate = rate;
  results->credits = credits;
  results->timer_ns = period_ns;
}
