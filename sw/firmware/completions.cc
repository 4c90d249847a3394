#include "sw/firmware/core.h"

namespace abi = skerry::abi;
namespace runtime = skerry::runtime;
using namespace skerry::firmware;

namespace skerry::firmware {
namespace {

runtime::CompletionQueue& QueueOf(skerry_cq* cq) {
  return At<runtime::CompletionQueue>(AddressOf(cq));
}

// Null if the host has destroyed the queue pair.
runtime::WorkQueue* Find(const runtime::CompletionQueue& queue, uint32_t qpn, uint32_t receives) {
  for (uint32_t next = queue.queues; next != 0;) {
    auto& work = At<runtime::WorkQueue>(next);
    if (work.qpn == qpn && work.receives == receives) {
      return &work;
    }
    next = work.next;
  }
  return nullptr;
}

skerry_completion_kind KindOf(const abi::Completion& entry, bool copies) {
  const bool failed = entry.status() != abi::Status::kSuccess;
  if (entry.kind() == abi::CompletionKind::kSendQueue) {
    return failed ? SKERRY_SEND_FAILED : SKERRY_SENT;
  }
  if (failed) {
    return SKERRY_RECEIVE_FAILED;
  }
  if (entry.kind() == abi::CompletionKind::kReceiveWithImmediate) {
    return SKERRY_RECEIVED_WITH_IMMEDIATE;
  }
  if (entry.kind() == abi::CompletionKind::kWriteWithImmediate) {
    return SKERRY_WRITTEN_WITH_IMMEDIATE;
  }
  return copies ? SKERRY_COPIED : SKERRY_RECEIVED;
}

__attribute__((always_inline)) inline void Describe(const runtime::WorkQueue& work,
                                                    const abi::Completion& entry,
                                                    skerry_completion_kind kind,
                                                    skerry_completion& completion) {
  completion = {.kind = kind,
                .status = static_cast<uint32_t>(entry.status()),
                .index = entry.index(),
                .length = entry.length(),
                .immediate = entry.immediate(),
                .user_data = work.user_data,
                .qp = &At<skerry_qp>(work.pair)};
}

// Any entry that has been taken. One that is not the program's business is passed over, by a tail
// call, so the stack does not grow.
__attribute__((noinline)) bool Report(skerry_cq* cq, skerry_completion* completion,
                                      const abi::Completion& entry) {
  const runtime::CompletionQueue& queue = QueueOf(cq);
  const bool receives = entry.kind() != abi::CompletionKind::kSendQueue;
  if (runtime::WorkQueue* work = Find(queue, entry.qpn(), receives ? 1 : 0)) {
    const auto& pair = At<runtime::QueuePair>(work->pair);
    const uint32_t index = entry.index();
    const skerry_completion_kind kind = KindOf(entry, pair.copies != 0);
    const bool hidden = kind == SKERRY_SENT && At<bool>(pair.hidden + (index & work->mask));
    CompilerBarrier();
    work->completed = index + 1;
    if (!hidden) {
      Describe(*work, entry, kind, *completion);
      return true;
    }
  }
  // A program that is never shown a completion has no reason to acknowledge.
  if (queue.acknowledged + 1 == queue.taken) {
    skerry_acknowledge(cq);
  }
  return skerry_get_completion(cq, completion);
}

}  // namespace
}  // namespace skerry::firmware

extern "C" {

bool skerry_get_completion(skerry_cq* cq, skerry_completion* completion) {
  runtime::CompletionQueue& queue = QueueOf(cq);
  CompilerBarrier();
  const auto& entry = At<abi::Completion>(runtime::NextEntry(queue));
  if (!runtime::IsNext(queue, entry)) {
    return false;
  }
  ++queue.taken;
  Store(abi::CoreRegister::kWatchdog, 0);

  // A short cut for a plain message to the newest queue pair, whose receives head the list.
  if (queue.queues == 0) [[unlikely]] {
    return Report(cq, completion, entry);
  }
  auto& first = At<runtime::WorkQueue>(queue.queues);
  const abi::Completion plain =
      abi::Completion().set_kind(abi::CompletionKind::kReceive).set_status(abi::Status::kSuccess);
  static_assert(abi::Completion::kQpnOffset == 0 && abi::Completion::kStatusOffset < 32 &&
                abi::Completion::kKindOffset < 32);
  const Word differences =
      static_cast<Word>(entry.words[0]) ^ (static_cast<Word>(plain.words[0]) | first.qpn);
  if ((differences | (first.receives ^ 1) | At<runtime::QueuePair>(first.pair).copies) != 0)
      [[unlikely]] {
    return Report(cq, completion, entry);
  }
  Describe(first, entry, SKERRY_RECEIVED, *completion);
  first.completed = completion->index + 1;
  return true;
}

void skerry_acknowledge(skerry_cq* cq) {
  runtime::CompletionQueue& queue = QueueOf(cq);
  queue.acknowledged = queue.taken;
  Ring(abi::Doorbell::kCqConsumed, queue.target, queue.taken);
}

// It watches before it looks, so a completion that lands in between is not missed.
void skerry_request_notification(skerry_cq* cq) {
  const runtime::CompletionQueue& queue = QueueOf(cq);
  const uint32_t next = runtime::NextEntry(queue);
  const uint32_t self = skerry_thread_self();
  Store(abi::CoreRegister::kWatch, runtime::WatchFor(next, self));
  if (runtime::IsNext(queue, At<abi::Completion>(next))) {
    Store(abi::CoreRegister::kWatch, runtime::WatchFor(next, self, /*armed=*/false));
    skerry_thread_notify(self);
  }
}

}  // extern "C"
