#include "sw/firmware/core.h"

namespace abi = skerry::abi;
namespace runtime = skerry::runtime;
using namespace skerry::firmware;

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

skerry_completion_kind KindOfReceive(abi::CompletionKind kind, bool copies) {
  if (kind == abi::CompletionKind::kReceiveWithImmediate) {
    return SKERRY_RECEIVED_WITH_IMMEDIATE;
  }
  if (kind == abi::CompletionKind::kWriteWithImmediate) {
    return SKERRY_WRITTEN_WITH_IMMEDIATE;
  }
  return copies ? SKERRY_COPIED : SKERRY_RECEIVED;
}

// False for an entry that is not the program's business.
bool Describe(const runtime::CompletionQueue& queue, const abi::Completion& entry,
              skerry_completion& completion) {
  const abi::CompletionKind kind = entry.kind();
  const bool receives = kind != abi::CompletionKind::kSendQueue;
  runtime::WorkQueue* work = Find(queue, entry.qpn(), receives ? 1 : 0);
  if (work == nullptr) {
    return false;
  }
  const uint32_t index = entry.index();
  const auto& pair = At<runtime::QueuePair>(work->pair);
  const bool failed = entry.status() != abi::Status::kSuccess;
  const bool hidden = !receives && !failed && At<bool>(pair.hidden + (index & work->mask));
  CompilerBarrier();
  work->completed = index + 1;
  if (hidden) {
    return false;
  }
  if (receives) {
    completion.kind = failed ? SKERRY_RECEIVE_FAILED : KindOfReceive(kind, pair.copies != 0);
  } else {
    completion.kind = failed ? SKERRY_SEND_FAILED : SKERRY_SENT;
  }
  completion.status = static_cast<uint32_t>(entry.status());
  completion.index = index;
  completion.length = entry.length();
  completion.immediate = entry.immediate();
  completion.user_data = work->user_data;
  completion.qp = &At<skerry_qp>(work->pair);
  return true;
}

}  // namespace

extern "C" {

bool skerry_get_completion(skerry_cq* cq, skerry_completion* completion) {
  runtime::CompletionQueue& queue = QueueOf(cq);
  while (true) {
    CompilerBarrier();
    const auto& entry = At<abi::Completion>(runtime::NextEntry(queue));
    if (!runtime::IsNext(queue, entry)) {
      return false;
    }
    const uint32_t position = queue.taken++;
    Store(abi::CoreRegister::kWatchdog, 0);
    if (Describe(queue, entry, *completion)) {
      return true;
    }
    // A program that is never shown a completion has no reason to acknowledge.
    if (queue.acknowledged == position) {
      skerry_acknowledge(cq);
    }
  }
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
