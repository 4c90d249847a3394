// What a player's thread keeps in its storage on the NIC. The host and the firmware both read this.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): this is C too.

enum {
  PINGPONG_ROUNDS = 100,
  PINGPONG_RECEIVES = 2,  // One stays posted while the other is answered.
};

// The values of a player's sync event.
enum pingpong_outcome {
  PINGPONG_PLAYING,
  PINGPONG_DONE,
  PINGPONG_WRONG_VALUE,   // `found` is the value.
  PINGPONG_WRONG_LENGTH,  // `found` is the length.
  PINGPONG_WORK_FAILED,   // `found` is the completion's status.
  PINGPONG_POST_REFUSED,  // `found` is the skerry_post_status.
};

struct pingpong_state {
  // From the host: four handles, and what to add to a value to answer it.
  uint32_t cq;
  uint32_t qp;
  uint32_t inbox;  // A region of PINGPONG_RECEIVES 64-bit values.
  uint32_t outcome;
  uint32_t step;  // 1 for ping, and 0 for pong.

  // From the thread.
  uint32_t received;
  uint32_t activations;
  uint32_t last_send_done;
  uint64_t found;
  uint32_t times_ns[PINGPONG_ROUNDS];  // The NIC's clock, just after each message was answered.
};
