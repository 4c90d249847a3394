#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "driver/memory.h"
#include "driver/nic_memory.h"
#include "driver/queue_pair.h"
#include "driver/result.h"

// What a Program makes. Each has a handle, which means the object to that program's code. Copies
// are the same object, which goes with the last of them: keep one while the program uses it.
namespace skerry {

class Program;

namespace internal {
class ProgramCore;
struct EventParts;
struct ThreadParts;
struct CompletionQueueParts;
struct QueuePairParts;
}  // namespace internal

// A 64-bit counter that the host, the program and peers share. It starts at 0, and every change is
// atomic. Every call is thread-safe.
class SyncEvent {
 public:
  std::uint32_t handle() const;

  Result<std::uint64_t> Get() const;
  Result<void> Set(std::uint64_t value) const;
  Result<void> Add(std::uint64_t value) const;
  // Waits until it is at least `threshold`, and gives its value. Fails with kTimeout, or with
  // kProgramFault as soon as the program is stopped.
  Result<std::uint64_t> Wait(std::uint64_t threshold, std::chrono::nanoseconds timeout) const;

  // Lets peers of the domain's queue pairs at it: an 8-byte WRITE to the region's first word sets
  // it, one to the second word adds to it, and a READ of the first gets it.
  Result<MemoryRegion> Export(ProtectionDomain& domain) const;

 private:
  friend class Program;

  explicit SyncEvent(std::shared_ptr<const internal::EventParts> parts);

  std::shared_ptr<const internal::EventParts> parts_;
};

class NicCompletionQueue {
 public:
  std::uint32_t handle() const;
  // The source of its EventKind::kCqOverrun.
  ObjectId id() const;

 private:
  friend class NicThread;
  friend class Program;

  explicit NicCompletionQueue(std::shared_ptr<const internal::CompletionQueueParts> parts);

  std::shared_ptr<const internal::CompletionQueueParts> parts_;
};

// After destruction it is never activated again. An activation that is under way runs to its end.
class NicThread {
 public:
  std::uint32_t handle() const;
  // What skerry_thread_storage gives it.
  const NicBuffer& storage() const;

  // Activates it. If it is running, it is activated once more afterwards.
  Result<void> Notify() const;
  // Activates it as soon as the queue has a completion. After that it asks for itself.
  Result<void> NotifyOn(const NicCompletionQueue& completions) const;
  Result<bool> HasFinished() const;

 private:
  friend class Program;

  explicit NicThread(std::shared_ptr<const internal::ThreadParts> parts);

  std::shared_ptr<const internal::ThreadParts> parts_;
};

struct NicQueuePairOptions {
  Service service = Service::kReliable;  // Or kUnreliable.
  std::uint32_t send_depth = 32;
  std::uint32_t receive_depth = 32;
  std::uint32_t max_reads_in = 16;  // As in QueuePairOptions.
  std::uint32_t user_data = 0;      // Comes back in each of its completions.
};

// A queue pair whose rings lie in the program's memory, and which the program alone posts to.
class NicQueuePair {
 public:
  std::uint32_t handle() const;
  // For the host to connect and query. It refuses posts, and a move back to kReset. The program may
  // post receives from the start, and sends once it is connected.
  QueuePair& queue_pair() const;

 private:
  friend class Program;

  explicit NicQueuePair(std::shared_ptr<internal::QueuePairParts> parts);

  std::shared_ptr<internal::QueuePairParts> parts_;
};

}  // namespace skerry
