#pragma once

// What a kernel calls to send, receive and do RDMA. It compiles as CUDA, and as plain C++ for CPU
// threads. sw/gpu/host.h sets the queues up, and docs/gpu.md has the rules.

#include <cstddef>
#include <cstdint>

#include "driver/exported_queues.h"

#ifdef __CUDACC__
#include <cuda/atomic>
#define SKERRY_KERNEL __global__
#define SKERRY_DEVICE __device__ inline
#else
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#define SKERRY_KERNEL
#define SKERRY_DEVICE inline
#endif

namespace skerry::gpu {

inline constexpr std::uint32_t kWarpThreads = 32;
inline constexpr std::uint32_t kMaxBlockThreads = 1024;
inline constexpr std::uint32_t kMinFrameBytes = 14;
inline constexpr std::uint32_t kMaxMessageBytes = 0x8000'0000;
inline constexpr std::int64_t kForever = INT64_MAX;

// Which threads make a call together. All of them must make it, and all get the same status.
enum class Scope { kThread, kWarp, kBlock };

enum class Status : std::uint8_t {
  kOk,
  // Nothing was posted, and the queue stays usable.
  kPending,
  kTooShort,
  kTooLong,
  kMisaligned,
  kWrongService,
  kPartialWarp,
  kRingTooSmall,
  kBadTicket,
  kExiting,
  kTimeout,
  // The queue has failed for good.
  kBadKey,
  kBadRemoteKey,
  kNoAnswer,
  kQueueFailed,
  kDeviceFailed,
};

// A piece of a registered region: an address as that region counts, and its local key.
struct Local {
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  std::uint32_t key = 0;
};

struct Remote {
  std::uint64_t address = 0;
  std::uint32_t key = 0;
};

// They must be the same in all threads of the scope.
struct Flags {
  bool notify = false;     // Asks for one completion, behind the scope's last request.
  bool checksums = false;  // Of a frame: the NIC fills in those of IP, UDP and TCP.
};

// How many descriptors the queue has had, up to and with this one.
using Ticket = std::uint64_t;

struct [[nodiscard]] Posted {
  Status status = Status::kOk;
  Ticket ticket = 0;  // Of this thread's request.
};

struct [[nodiscard]] Batch {
  Status status = Status::kOk;  // A time-out is no error.
  std::uint32_t count = 0;
  std::uint32_t first = 0;  // How many frames came before these. It wraps.
};

struct Frame {
  const std::byte* bytes = nullptr;
  std::uint32_t length = 0;     // 0 if it was longer than a slot.
  std::uint32_t overflows = 0;  // How many before it have found no slot. It wraps at 2^24.
  std::int64_t timestamp = 0;   // When its last byte arrived, in ns on the NIC's clock.
};

// Only the host sets it.
struct ExitFlag {
  std::uint32_t* word = nullptr;
};

namespace detail {

// In pinned host memory, between a kernel and its proxy.
struct Mailbox {
  std::uint32_t posted;
  std::uint32_t consumed;
  std::uint32_t device_failed;
};

// What a kernel has of the world outside it.
struct Link {
  ExportedDoorbell posted;
  ExportedDoorbell consumed;
  Mailbox* mailbox = nullptr;  // Null if the kernel rings by itself.
  ExitFlag exit;
};

// These start as zeros, and only kernels write them.
struct SendCursors {
  Ticket reserved;
  Ticket notified;          // The last descriptor that asks for a completion.
  Ticket completed;         // Up to here all have succeeded.
  std::uint32_t published;  // The low bits of a ticket.
  std::uint32_t reaping;    // Held by the one thread that takes completions.
  std::uint32_t taken;
  std::uint32_t failure;  // The `status` of the descriptor behind `completed`, if it failed.
};

struct ReceiveCursors {
  std::uint32_t taken;
  std::uint32_t freed;
};

// docs/registers.md has these layouts. A descriptor is a `send_header`, an `sge` and
// `atomic_operands`.
struct alignas(16) Descriptor {
  std::uint64_t words[8];
};
struct Completion {
  std::uint64_t words[4];
};

}  // namespace detail

// Kernels take these two by value. Any number of threads and blocks may share a send queue.
struct SendQueue {
  detail::Descriptor* ring = nullptr;
  detail::Completion* completions = nullptr;
  std::uint32_t depth = 0;            // Of both.
  std::uint32_t max_frame_bytes = 0;  // 0 for a connection.
  std::int64_t patience_ns = 0;
  Local sink;  // Takes the value that a signal finds.
  detail::SendCursors* cursors = nullptr;
  detail::Link link;
};

// Only one scope may receive from it.
struct ReceiveQueue {
  const std::byte* buffer = nullptr;
  detail::Completion* completions = nullptr;
  std::uint32_t slots = 0;
  std::uint32_t slot_bytes = 0;
  detail::ReceiveCursors* cursors = nullptr;
  detail::Link link;
};

// Everything that differs between a GPU and CPU threads.
#ifdef __CUDACC__

SKERRY_DEVICE std::uint32_t BlockThreads() { return blockDim.x * blockDim.y * blockDim.z; }
SKERRY_DEVICE std::uint32_t ThreadIndex() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
SKERRY_DEVICE std::uint32_t BlockIndex() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

namespace detail {

namespace atomics = cuda::std;
template <typename Word>
using AmongThreads = cuda::atomic_ref<Word, cuda::thread_scope_device>;
template <typename Word>
using WithHost = cuda::atomic_ref<Word, cuda::thread_scope_system>;

SKERRY_DEVICE std::uint64_t WarpMax(std::uint64_t value) {
  __syncwarp();
  for (std::uint32_t distance = kWarpThreads / 2; distance > 0; distance /= 2) {
    const std::uint64_t other = __shfl_xor_sync(0xFFFF'FFFF, value, distance);
    value = other > value ? other : value;
  }
  return value;
}

SKERRY_DEVICE std::uint64_t BlockMax(std::uint64_t value) {
  __shared__ unsigned long long largest;
  __syncthreads();  // The last call's result has been read.
  if (ThreadIndex() == 0) {
    largest = 0;
  }
  __syncthreads();
  if (value != 0) {
    atomicMax(&largest, value);
  }
  __syncthreads();
  return largest;
}

SKERRY_DEVICE void ShowToNic() { __threadfence_system(); }

SKERRY_DEVICE void RingDirectly(const ExportedDoorbell& doorbell, std::uint32_t index) {
  __threadfence_system();
  *doorbell.address = doorbell.word | (index & doorbell.index_mask);
  __threadfence_system();  // The next thread's doorbell must not overtake this one.
}

SKERRY_DEVICE std::int64_t Nanoseconds(const Link& /*link*/) {
  std::int64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

SKERRY_DEVICE bool KnownToHaveFailed(const Link& /*link*/) { return false; }
SKERRY_DEVICE void Pause(const Link& /*link*/, std::int64_t /*most_ns*/) { __nanosleep(200); }
SKERRY_DEVICE void AwaitChange(std::uint32_t& /*word*/, std::uint32_t /*old*/) { __nanosleep(40); }
SKERRY_DEVICE void AnnounceChange(std::uint32_t& /*word*/) {}

}  // namespace detail

#else

namespace detail {

namespace atomics = std;
template <typename Word>
using AmongThreads = std::atomic_ref<Word>;
template <typename Word>
using WithHost = std::atomic_ref<Word>;

// The CPU threads that stand for a warp or a block.
class Team {
 public:
  std::uint64_t Max(std::uint64_t value, std::uint32_t members) {
    std::unique_lock lock(mutex_);
    gathered_ = value > gathered_ ? value : gathered_;
    if (++arrived_ < members) {
      all_arrived_.wait(lock, [this, round = round_] { return round_ != round; });
      return result_;
    }
    result_ = gathered_;
    gathered_ = 0;
    arrived_ = 0;
    ++round_;
    all_arrived_.notify_all();
    return result_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable all_arrived_;
  std::uint32_t arrived_ = 0;
  std::uint64_t round_ = 0;
  std::uint64_t gathered_ = 0;
  std::uint64_t result_ = 0;
};

// A thread that CpuThreads did not start is a block of its own.
struct Seat {
  std::uint32_t block_index = 0;
  std::uint32_t thread_index = 0;
  std::uint32_t block_threads = 1;
  Team* warp = nullptr;
  Team* block = nullptr;
};
inline thread_local Seat seat;

// Simulated time passes in such slices, so that it does not run away from threads that lag.
inline constexpr std::int64_t kPauseNanoseconds = 10'000;

inline std::uint64_t WarpMax(std::uint64_t value) { return seat.warp->Max(value, kWarpThreads); }
inline std::uint64_t BlockMax(std::uint64_t value) {
  return seat.block != nullptr ? seat.block->Max(value, seat.block_threads) : value;
}

inline void ShowToNic() {}
inline void RingDirectly(const ExportedDoorbell& doorbell, std::uint32_t index) {
  RingDoorbell(doorbell, index);
}
inline std::int64_t Nanoseconds(const Link& link) { return BusNanoseconds(link.posted); }
inline bool KnownToHaveFailed(const Link& link) { return DeviceHasFailed(link.posted); }

inline void Pause(const Link& link, std::int64_t most_ns) {
  if (link.mailbox != nullptr) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  } else {
    PauseForDevice(link.posted, most_ns < kPauseNanoseconds ? most_ns : kPauseNanoseconds);
  }
}

inline void AwaitChange(std::uint32_t& word, std::uint32_t old) { std::atomic_ref(word).wait(old); }
inline void AnnounceChange(std::uint32_t& word) { std::atomic_ref(word).notify_all(); }

}  // namespace detail

inline std::uint32_t BlockThreads() { return detail::seat.block_threads; }
inline std::uint32_t ThreadIndex() { return detail::seat.thread_index; }
inline std::uint32_t BlockIndex() { return detail::seat.block_index; }

#endif

SKERRY_DEVICE std::uint32_t ThreadsOf(Scope scope) {
  return scope == Scope::kBlock ? BlockThreads() : scope == Scope::kWarp ? kWarpThreads : 1;
}
SKERRY_DEVICE std::uint32_t RankIn(Scope scope) { return ThreadIndex() % ThreadsOf(scope); }

namespace detail {

enum class Opcode : std::uint8_t { kSend = 2, kWrite = 4, kRead = 6, kFetchAdd = 9, kWait = 14 };
inline constexpr std::uint64_t kOneUnit = 1 << 8;
inline constexpr std::uint64_t kOneSge = 1 << 16;
inline constexpr std::uint64_t kSignalled = 1 << 24;
inline constexpr std::uint64_t kChecksums = 1 << 28;
inline constexpr std::uint32_t kLocalProtectionError = 4;
inline constexpr std::uint32_t kRemoteAccessError = 10;
inline constexpr std::uint32_t kRetryExceeded = 12;

template <typename Word>
SKERRY_DEVICE Word Acquire(Word& word) {
  return AmongThreads<Word>(word).load(atomics::memory_order_acquire);
}
template <typename Word>
SKERRY_DEVICE void Release(Word& word, Word value) {
  AmongThreads<Word>(word).store(value, atomics::memory_order_release);
}
template <typename Word>
SKERRY_DEVICE Word AcquireFromHost(Word& word) {
  return WithHost<Word>(word).load(atomics::memory_order_acquire);
}

SKERRY_DEVICE bool Fits(Scope scope) { return BlockThreads() % ThreadsOf(scope) == 0; }

// Gives every thread the largest of their values, and orders their memory accesses as a barrier.
SKERRY_DEVICE std::uint64_t Max(Scope scope, std::uint64_t value) {
  return scope == Scope::kBlock ? BlockMax(value) : scope == Scope::kWarp ? WarpMax(value) : value;
}
SKERRY_DEVICE void Synchronize(Scope scope) { Max(scope, 0); }

// A status and 56 bits, so that one exchange carries both.
SKERRY_DEVICE std::uint64_t Pack(Status status, std::uint64_t value = 0) {
  return static_cast<std::uint64_t>(status) << 56 | value;
}
SKERRY_DEVICE Status StatusIn(std::uint64_t packed) { return static_cast<Status>(packed >> 56); }

SKERRY_DEVICE void Ring(const Link& link, const ExportedDoorbell& doorbell,
                        std::uint32_t Mailbox::*place, std::uint32_t index) {
  if (link.mailbox != nullptr) {
    WithHost<std::uint32_t>(link.mailbox->*place).store(index, atomics::memory_order_release);
  } else {
    RingDirectly(doorbell, index);
  }
}

// Polls until `poll` says something other than kPending, or there is a reason to give up.
template <typename Poll>
SKERRY_DEVICE Status Await(const Link& link, std::int64_t timeout_ns, Poll poll) {
  for (const std::int64_t start = Nanoseconds(link);;) {
    const std::int64_t waited = Nanoseconds(link) - start;  // First, so that a last poll follows.
    if (const Status status = poll(); status != Status::kPending) {
      return status;
    }
    if (link.mailbox != nullptr ? AcquireFromHost(link.mailbox->device_failed) != 0
                                : KnownToHaveFailed(link)) {
      return Status::kDeviceFailed;
    }
    if (AcquireFromHost(*link.exit.word) != 0) {
      return Status::kExiting;
    }
    if (waited >= timeout_ns) {
      return Status::kTimeout;
    }
    Pause(link, timeout_ns - waited);
  }
}

SKERRY_DEVICE bool HasLanded(Completion* ring, std::uint32_t entries, std::uint32_t index) {
  const bool phase = AcquireFromHost(ring[index & (entries - 1)].words[3]) >> 63 != 0;
  return phase == ((index & entries) == 0);
}
SKERRY_DEVICE std::uint32_t StatusOf(const Completion& entry) { return entry.words[0] >> 27 & 31; }

// Takes the completions that have landed, unless another thread is at it.
SKERRY_DEVICE void Reap(const SendQueue& queue) {
  SendCursors& cursors = *queue.cursors;
  if (AmongThreads<std::uint32_t>(cursors.reaping).exchange(1, atomics::memory_order_acquire)) {
    return;
  }
  Ticket completed = Acquire(cursors.completed);
  std::uint32_t failure = Acquire(cursors.failure);
  std::uint32_t taken = cursors.taken;
  for (; failure == 0 && HasLanded(queue.completions, queue.depth, taken); ++taken) {
    const Completion& entry = queue.completions[taken & (queue.depth - 1)];
    failure = StatusOf(entry);
    completed += static_cast<std::uint16_t>((entry.words[0] >> 32) - completed) + (failure == 0);
  }
  if (taken != cursors.taken) {
    cursors.taken = taken;
    // Completions are freed before descriptors, so the NIC never lacks room for one.
    Ring(queue.link, queue.link.consumed, &Mailbox::consumed, taken);
    Release(cursors.completed, completed);
    Release(cursors.failure, failure);
  }
  Release(cursors.reaping, 0U);
}

SKERRY_DEVICE Status FailureOf(const SendQueue& queue) {
  switch (Acquire(queue.cursors->failure)) {
    case 0:
      return Status::kOk;
    case kLocalProtectionError:
      return Status::kBadKey;
    case kRemoteAccessError:
      return Status::kBadRemoteKey;
    case kRetryExceeded:
      return Status::kNoAnswer;
    default:
      return Status::kQueueFailed;
  }
}

// The last descriptor of each half of the ring asks for a completion, which frees that half.
SKERRY_DEVICE Ticket LastHalfEnd(const SendQueue& queue, Ticket ticket) {
  return ticket & ~Ticket{queue.depth / 2 - 1};
}

// Takes descriptors only once they are free, so a caller that gives up leaves no hole in the ring.
SKERRY_DEVICE Status TryReserve(const SendQueue& queue, std::uint32_t count, Ticket& first) {
  if (const Status failure = FailureOf(queue); failure != Status::kOk) {
    return failure;
  }
  first = Acquire(queue.cursors->reserved);
  while (first + count <= Acquire(queue.cursors->completed) + queue.depth) {
    if (AmongThreads<Ticket>(queue.cursors->reserved).compare_exchange_weak(first, first + count)) {
      return Status::kOk;
    }
  }
  return Status::kPending;
}

// Gives a packed status, with the number of descriptors before the reserved ones.
SKERRY_DEVICE std::uint64_t Reserve(const SendQueue& queue, std::uint32_t count, bool notify) {
  Ticket first = 0;
  Status status = TryReserve(queue, count, first);
  if (status == Status::kPending) {
    status = Await(queue.link, queue.patience_ns, [&] {
      Reap(queue);
      return TryReserve(queue, count, first);
    });
  }
  if (status != Status::kOk) {
    return Pack(status);
  }
  const Ticket notified = notify ? first + count : LastHalfEnd(queue, first + count);
  Ticket known = Acquire(queue.cursors->notified);
  while (known < notified &&
         !AmongThreads<Ticket>(queue.cursors->notified).compare_exchange_weak(known, notified)) {
  }
  return first;
}

// It needs no deadline: between reserving and publishing, a thread waits only for earlier ones.
SKERRY_DEVICE void Publish(const SendQueue& queue, std::uint32_t first, std::uint32_t end) {
  std::uint32_t& published = queue.cursors->published;
  for (std::uint32_t seen = Acquire(published); seen != first; seen = Acquire(published)) {
    AwaitChange(published, seen);
  }
  Ring(queue.link, queue.link.posted, &Mailbox::posted, end);
  AmongThreads<std::uint32_t>(published).store(end);
  AnnounceChange(published);
}

SKERRY_DEVICE Descriptor Describe(Opcode opcode, Local local, Remote remote = {},
                                  std::uint64_t operand = 0) {
  const std::uint64_t length = local.length;
  return {
      {static_cast<std::uint64_t>(opcode) | kOneUnit | (length > 0 ? kOneSge : 0) | length << 32,
       remote.address, remote.key, 0, local.address, length | std::uint64_t{local.key} << 32,
       operand, 0}};
}

SKERRY_DEVICE Descriptor DescribeWait(std::int64_t time_ns) {
  return Describe(Opcode::kWait, {}, {static_cast<std::uint64_t>(time_ns > 0 ? time_ns : 0)});
}

// Posts `own` of every thread in the order of their ranks, behind the first thread's `prefix`. If
// any thread has an `objection`, none posts.
template <std::uint32_t kEach>
SKERRY_DEVICE Posted Post(Scope scope, const SendQueue& queue, Status objection,
                          const Descriptor (&own)[kEach], bool notify,
                          const Descriptor* prefix = nullptr) {
  if (!Fits(scope)) {
    return {Status::kPartialWarp};
  }
  const std::uint32_t before = prefix != nullptr ? 1 : 0;
  const std::uint32_t count = before + kEach * ThreadsOf(scope);
  if (count > queue.depth / 2) {
    return {Status::kRingTooSmall};
  }
  if (const Status worst = StatusIn(Max(scope, Pack(objection))); worst != Status::kOk) {
    return {worst};
  }
  const bool leads = RankIn(scope) == 0;
  const Ticket first = Max(scope, leads ? Reserve(queue, count, notify) : 0);
  if (StatusIn(first) != Status::kOk) {
    return {StatusIn(first)};
  }

  const auto write = [&](Ticket ticket, Descriptor descriptor) {
    if (ticket == LastHalfEnd(queue, ticket) || (notify && ticket == first + count)) {
      descriptor.words[0] |= kSignalled;
    }
    queue.ring[(ticket - 1) & (queue.depth - 1)] = descriptor;
  };
  if (leads && prefix != nullptr) {
    write(first + 1, *prefix);
  }
  Ticket ticket = first + before + kEach * RankIn(scope);
  for (const Descriptor& descriptor : own) {
    write(++ticket, descriptor);
  }
  ShowToNic();
  Synchronize(scope);
  if (leads) {
    Publish(queue, static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(first + count));
  }
  return {Status::kOk, ticket};
}

SKERRY_DEVICE Posted PostFrame(Scope scope, const SendQueue& queue, Local frame, Flags flags,
                               const Descriptor* wait) {
  const Status objection = queue.max_frame_bytes == 0             ? Status::kWrongService
                           : frame.length < kMinFrameBytes        ? Status::kTooShort
                           : frame.length > queue.max_frame_bytes ? Status::kTooLong
                                                                  : Status::kOk;
  Descriptor own[] = {Describe(Opcode::kSend, frame)};
  own[0].words[0] |= flags.checksums ? kChecksums : 0;
  return Post(scope, queue, objection, own, flags.notify, wait);
}

SKERRY_DEVICE Status CheckMessage(const SendQueue& queue, Local local) {
  return queue.max_frame_bytes != 0        ? Status::kWrongService
         : local.length > kMaxMessageBytes ? Status::kTooLong
                                           : Status::kOk;
}

// Gives a packed status, with the count above the number of frames before it.
SKERRY_DEVICE std::uint64_t TakeFrames(const ReceiveQueue& queue, std::uint32_t most,
                                       std::int64_t timeout_ns) {
  ReceiveCursors& cursors = *queue.cursors;
  const std::uint32_t first = cursors.taken;
  if (cursors.freed != first) {
    cursors.freed = first;
    Ring(queue.link, queue.link.consumed, &Mailbox::consumed, first);
    Ring(queue.link, queue.link.posted, &Mailbox::posted, first + queue.slots);
  }
  std::uint32_t count = 0;
  const Status status = Await(queue.link, timeout_ns, [&] {
    while (count < most && HasLanded(queue.completions, queue.slots, first + count)) {
      ++count;
    }
    return count == most ? Status::kOk : Status::kPending;
  });
  cursors.taken = first + count;
  return Pack(status == Status::kTimeout ? Status::kOk : status,
              std::uint64_t{count} << 32 | first);
}

}  // namespace detail

// Whether the host has asked kernels to end. All threads of the scope get the same answer.
SKERRY_DEVICE bool ShouldExit(Scope scope, ExitFlag flag) {
  scope = detail::Fits(scope) ? scope : Scope::kThread;
  return detail::Max(scope, RankIn(scope) == 0 ? detail::AcquireFromHost(*flag.word) : 0) != 0;
}

// Each thread sends one Ethernet frame, which must stay as it is until its ticket has completed.
// Like every call that posts, it waits while the ring is full.
SKERRY_DEVICE Posted Send(Scope scope, const SendQueue& queue, Local frame, Flags flags = {}) {
  return detail::PostFrame(scope, queue, frame, flags, nullptr);
}

// The same, but the NIC holds the queue until its clock reaches the first thread's `time_ns`.
SKERRY_DEVICE Posted SendAt(Scope scope, const SendQueue& queue, std::int64_t time_ns, Local frame,
                            Flags flags = {}) {
  const detail::Descriptor wait = detail::DescribeWait(time_ns);
  return detail::PostFrame(scope, queue, frame, flags, &wait);
}

SKERRY_DEVICE Posted Put(Scope scope, const SendQueue& queue, Local from, Remote to,
                         Flags flags = {}) {
  const detail::Descriptor own[] = {detail::Describe(detail::Opcode::kWrite, from, to)};
  return detail::Post(scope, queue, detail::CheckMessage(queue, from), own, flags.notify);
}

SKERRY_DEVICE Posted Get(Scope scope, const SendQueue& queue, Local to, Remote from,
                         Flags flags = {}) {
  const detail::Descriptor own[] = {detail::Describe(detail::Opcode::kRead, to, from)};
  return detail::Post(scope, queue, detail::CheckMessage(queue, to), own, flags.notify);
}

// Each thread puts, and then adds to the peer's 64-bit `signal`. Whoever sees the sum sees the
// data.
SKERRY_DEVICE Posted PutWithSignal(Scope scope, const SendQueue& queue, Local from, Remote to,
                                   Remote signal, std::uint64_t add = 1, Flags flags = {}) {
  const detail::Descriptor own[] = {
      detail::Describe(detail::Opcode::kWrite, from, to),
      detail::Describe(detail::Opcode::kFetchAdd, queue.sink, signal, add)};
  const Status objection =
      signal.address % sizeof add != 0 ? Status::kMisaligned : detail::CheckMessage(queue, from);
  return detail::Post(scope, queue, objection, own, flags.notify);
}

// kOk once this request and all before it are known to have succeeded, which takes a completion of
// it or of a later one. kPending until then. Any thread may ask by itself.
[[nodiscard]] SKERRY_DEVICE Status Poll(const SendQueue& queue, Ticket ticket) {
  if (ticket > detail::Acquire(queue.cursors->reserved)) {
    return Status::kBadTicket;
  }
  detail::Reap(queue);
  const Status failure = detail::FailureOf(queue);
  return ticket <= detail::Acquire(queue.cursors->completed) ? Status::kOk
         : failure != Status::kOk                            ? failure
                                                             : Status::kPending;
}

// Waits for that. If no completion has been asked for, it posts an empty request that does.
[[nodiscard]] SKERRY_DEVICE Status Wait(const SendQueue& queue, Ticket ticket) {
  if (const Status status = Poll(queue, ticket); status != Status::kPending) {
    return status;
  }
  if (ticket > detail::Acquire(queue.cursors->notified)) {
    const detail::Descriptor nothing[] = {queue.max_frame_bytes != 0
                                              ? detail::DescribeWait(0)
                                              : detail::Describe(detail::Opcode::kWrite, {})};
    const Status status = detail::Post(Scope::kThread, queue, Status::kOk, nothing, true).status;
    if (status == Status::kExiting || status == Status::kTimeout) {
      return status;
    }
  }
  return detail::Await(queue.link, queue.patience_ns, [&] { return Poll(queue, ticket); });
}

// The same for all that any thread has posted so far.
[[nodiscard]] SKERRY_DEVICE Status WaitForAll(const SendQueue& queue) {
  return Wait(queue, detail::Acquire(queue.cursors->reserved));
}

// Waits until a peer's PutWithSignal has brought a word of this side's memory to `at_least`.
[[nodiscard]] SKERRY_DEVICE Status WaitForSignal(const SendQueue& queue, std::uint64_t& signal,
                                                 std::uint64_t at_least) {
  return detail::Await(queue.link, queue.patience_ns, [&] {
    return detail::AcquireFromHost(signal) >= at_least ? Status::kOk : Status::kPending;
  });
}

// Frees the last batch. Then it takes frames until it has `most`, or as many as there are slots, or
// the time-out has passed. Whatever the status, `count` frames have been taken.
SKERRY_DEVICE Batch Receive(Scope scope, const ReceiveQueue& queue, std::uint32_t most,
                            std::int64_t timeout_ns) {
  if (!detail::Fits(scope)) {
    return {Status::kPartialWarp};
  }
  detail::Synchronize(scope);
  most = most < queue.slots ? most : queue.slots;
  const std::uint64_t taken =
      detail::Max(scope, RankIn(scope) == 0 ? detail::TakeFrames(queue, most, timeout_ns) : 0);
  return {detail::StatusIn(taken), static_cast<std::uint32_t>(taken >> 32 & 0xFF'FFFF),
          static_cast<std::uint32_t>(taken)};
}

// `index` is below the batch's count.
SKERRY_DEVICE Frame FrameOf(const ReceiveQueue& queue, const Batch& batch, std::uint32_t index) {
  const std::size_t slot = (batch.first + index) & (queue.slots - 1);
  const detail::Completion& entry = queue.completions[slot];
  return {queue.buffer + slot * queue.slot_bytes,
          detail::StatusOf(entry) == 0 ? static_cast<std::uint32_t>(entry.words[1]) : 0,
          static_cast<std::uint32_t>(entry.words[3] & 0xFF'FFFF),
          static_cast<std::int64_t>(entry.words[2])};
}

}  // namespace skerry::gpu
