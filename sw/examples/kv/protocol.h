// What the key-value server, its host and its client agree on.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): this is C too.

enum {
  KV_CAPACITY = 192,  // Keys.
  KV_RECEIVES = 16,   // Requests that may wait at the server. More are told to come again.
};

enum kv_operation { KV_GET = 1, KV_PUT };
enum kv_status { KV_FOUND = 1, KV_MISSING, KV_STORED, KV_FULL, KV_BAD_REQUEST };

// A parameter message of three words.
struct kv_request {
  uint64_t operation;
  uint64_t key;
  uint64_t value;  // For KV_PUT.
  uint64_t unused[5];
};

// Each request gets one, in order.
struct kv_answer {
  uint64_t status;
  uint64_t key;
  uint64_t value;  // With KV_FOUND, and otherwise 0.
};

// The handles that the host leaves in the storage of the server's thread.
struct kv_handles {
  uint32_t cq;
  uint32_t qp;
  uint32_t requests;  // A region of KV_RECEIVES requests.
};
