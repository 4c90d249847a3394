// What tests know of the algorithm in witness.c.
#pragma once

// NOLINTBEGIN(modernize-*): this is C too.
#include <skerry/congestion.h>

enum witness_vice {
  WITNESS_BEHAVES,
  WITNESS_TRAPS,
  WITNESS_STORES,
  WITNESS_JUMPS,
  WITNESS_RECURSES,
  WITNESS_LOOPS,
  WITNESS_ABORTS,
  WITNESS_LENDS_ITS_DATA,
};

enum { WITNESS_LOG_ENTRIES = 16, WITNESS_ABORT_CODE = 77 };

// An event, and what came with it. Both ends of the context count the flow's events.
typedef struct witness_entry {
  skerry_cc_event event;
  uint32_t rate;
  uint32_t first_word;
  uint32_t last_word;
} witness_entry;
// NOLINTEND(modernize-*)
