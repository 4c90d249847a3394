#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): firmware has no C++ library.

#include "hw/abi/abi.h"

// What the driver and the device library both keep in a program's memory. It compiles for the host
// and for the cores, to the same layout.
namespace skerry::runtime {

using Address = uint32_t;  // As a core sees it.

// Programs are built against one version. Raise it with any change to this file.
inline constexpr uint32_t kVersion = 1;
inline constexpr const char* kRootSymbol = "skerry_runtime";
inline constexpr const char* kInitialiseSymbol = "skerry_initialise";

// The library's own thread wakes those that wait for sync events. Every other number is a record.
inline constexpr uint32_t kEventThread = abi::kCoreThreads - 1;
inline constexpr uint32_t kMaxArguments = 4;

struct Root {
  uint32_t version;
  Address stack_tops[abi::kMaxCores];
  Address running[abi::kMaxCores];  // The Thread that each core is in, or 0.
  Address threads;
  uint32_t threads_used;  // No later record has ever been given out.
  Address events;         // One page.
  Address abort_caller;
  Address print_ring;
  uint32_t print_bytes;  // A power of two.
  uint32_t print_written;
  uint32_t print_read;
  uint32_t print_lost;
};

enum class Role : uint32_t { kFinished, kThread, kCall, kWorker };

struct Thread {
  uint64_t arguments[kMaxArguments];  // A call leaves its result in the first.
  uint64_t threshold;
  Address awaited_event;  // Or 0.
  Address function;
  Address thread_locals;
  Address storage;
  Address launch;  // Of a worker.
  uint32_t rank;
  uint32_t begun;
  Role role;  // The host writes it last.
};

// A kernel. One worker for each core takes its ranks in turn.
struct Launch {
  uint64_t threshold;
  uint64_t completion_value;
  Address wait_event;        // Or 0.
  Address completion_event;  // Or 0.
  uint32_t completion_adds;
  uint32_t ranks;
  uint32_t ranks_begun;
  uint32_t ranks_ended;
  uint32_t released;
  uint32_t worker_count;
  uint32_t workers[abi::kMaxCores];
};

struct Region {
  uint64_t address;
  uint64_t length;
  uint32_t key;
  uint32_t unused;
};

// One side of a queue pair. Every descriptor is one unit.
struct WorkQueue {
  Address next;  // Among those of its completion queue, or 0.
  uint32_t qpn;
  uint32_t receives;
  uint32_t user_data;
  Address pair;
  uint32_t target;  // Of its doorbell.
  Address ring;
  uint32_t mask;
  uint32_t depth;
  uint32_t posted;
  uint32_t completed;
};

struct QueuePair {
  WorkQueue sends;
  WorkQueue receives;
  uint32_t copies;
  uint32_t signalled;  // `posted`, as it was after the last signalled request.
  Address hidden;      // A byte for each unit: it is signalled only to free the ring.
};

struct CompletionQueue {
  Address queues;
  uint32_t target;
  Address ring;
  uint32_t size;
  uint32_t taken;
  uint32_t acknowledged;
};

static_assert(sizeof(Thread) == 72 && sizeof(Launch) == 80 && sizeof(Region) == 24);

constexpr Address RegisterAddress(abi::CoreRegister word) {
  return abi::kCoreRegisters + 4 * static_cast<uint32_t>(word);
}
constexpr Address InEventView(Address address) {
  return address - abi::kCoreMemory + abi::kCoreEvents;
}
constexpr uint32_t WatchFor(Address address, uint32_t thread, bool armed = true) {
  const uint32_t page = (address - abi::kCoreMemory) / abi::kPageBytes;
  return abi::WatchWord().set_page(page).set_thread(thread).set_armed(armed).words[0];
}
constexpr Address NextEntry(const CompletionQueue& queue) {
  return queue.ring + (queue.taken & (queue.size - 1)) * uint32_t{sizeof(abi::Completion)};
}
constexpr bool IsNext(const CompletionQueue& queue, const abi::Completion& entry) {
  return entry.phase() == ((queue.taken & queue.size) == 0);
}

}  // namespace skerry::runtime
