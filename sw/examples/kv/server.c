// A key-value server on the NIC's cores: each request wakes a thread, which answers it from a hash
// table in NIC memory. kv.cc loads it and is its client.
#include <skerry/firmware.h>

#include "sw/examples/kv/protocol.h"

#define HANDLE(type, value) ((type*)(uintptr_t)(value))

// ---- The table: open addressing with linear probing ----

enum { SLOT_BITS = 8, SLOTS = 1 << SLOT_BITS };
_Static_assert(SLOTS - KV_CAPACITY > 0, "a search needs a free slot to end at");

struct slot {
  uint64_t key;
  uint64_t value;
  bool used;
};

static struct slot table[SLOTS];
static uint32_t keys;

// The slot that holds the key, or else the free one where it belongs.
static struct slot* find(uint64_t key) {
  // Fibonacci hashing: the factor is 2^32 divided by the golden ratio.
  uint32_t index = (uint32_t)(key ^ key >> 32) * 0x9E3779B9U >> (32 - SLOT_BITS);
  while (table[index].used && table[index].key != key) {
    index = (index + 1) % SLOTS;
  }
  return &table[index];
}

static struct kv_answer get(uint64_t key) {
  const struct slot* slot = find(key);
  return slot->used ? (struct kv_answer){KV_FOUND, key, slot->value}
                    : (struct kv_answer){KV_MISSING, key, 0};
}

static struct kv_answer put(uint64_t key, uint64_t value) {
  struct slot* slot = find(key);
  if (!slot->used && keys == KV_CAPACITY) {
    return (struct kv_answer){KV_FULL, key, 0};
  }
  keys += !slot->used;
  *slot = (struct slot){key, value, true};
  return (struct kv_answer){KV_STORED, key, 0};
}

// ---- The service ----

static struct kv_answer execute(const struct kv_request* request, uint32_t length) {
  if (length == sizeof *request && request->operation == KV_GET) {
    return get(request->key);
  }
  if (length == sizeof *request && request->operation == KV_PUT) {
    return put(request->key, request->value);
  }
  return (struct kv_answer){KV_BAD_REQUEST, 0, 0};
}

// The host learns of an abort, with its code and the function that it came from.
static void require_zero(uint32_t status) {
  if (status != 0) {
    skerry_abort(status);
  }
}

static void post_receive(const struct kv_handles* handles, uint32_t place) {
  require_zero(skerry_receive(HANDLE(skerry_qp, handles->qp),
                              HANDLE(skerry_region, handles->requests),
                              place * sizeof(struct kv_request), sizeof(struct kv_request)));
}

// The host calls this once.
uint64_t post_receives(uint64_t storage) {
  for (uint32_t place = 0; place < KV_RECEIVES; ++place) {
    post_receive(HANDLE(const struct kv_handles, storage), place);
  }
  return 0;
}

// The thread. Request n and answer n have the same index. A request's place is given out again only
// when its answer has arrived, so a client that takes no answers cannot overfill the send queue.
void serve(void) {
  const struct kv_handles* handles = skerry_thread_storage();
  skerry_cq* cq = HANDLE(skerry_cq, handles->cq);
  const struct kv_request* requests = skerry_region_data(HANDLE(skerry_region, handles->requests));

  skerry_completion completion;
  while (skerry_get_completion(cq, &completion)) {
    skerry_acknowledge(cq);
    require_zero(completion.status);
    const uint32_t place = completion.index % KV_RECEIVES;
    if (completion.kind == SKERRY_SENT) {
      post_receive(handles, place);
    } else {
      const struct kv_answer answer = execute(&requests[place], completion.length);
      require_zero(skerry_send_inline(completion.qp, &answer, sizeof answer, SKERRY_FLUSH));
    }
  }
  skerry_request_notification(cq);
  skerry_thread_reschedule();
}
