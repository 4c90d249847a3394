#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "driver/device.h"
#include "driver/exported_queues.h"
#include "driver/result.h"
#include "driver/types.h"
#include "driver/work.h"

namespace skerry {

namespace internal {
class CompletionRing;
}

struct CompletionQueueOptions {
  // Completions that it holds, rounded up to a power of two. One more overruns it: see
  // EventKind::kCqOverrun. A failing queue pair completes even its unsignalled requests.
  std::uint32_t depth = 1024;
  // For tests: where the ring's 18-bit counter starts.
  std::uint32_t first_index = 0;
};

enum class ArmFor {
  kAny,
  kSolicited,  // A receive whose sender set `solicited`, or any failure.
};

// Which completions an arming looks at.
enum class ArmFrom {
  kUnpolled,  // Those that wait too, so the event may come at once.
  kNew,       // Only those that a poll would not find yet, as in verbs. Poll after arming.
};

// One thread at a time may poll, wait, arm or resize. Others may meanwhile post to, create, reset
// and destroy its queue pairs. None of the first three calls allocates or reads a register, and
// they wait only while another thread removes the completions of such a queue pair.
class CompletionQueue {
 public:
  // Fails with kTableFull when the device has no more.
  static Result<CompletionQueue> Create(Device& device, const CompletionQueueOptions& options = {});

  CompletionQueue(CompletionQueue&&) noexcept;
  CompletionQueue& operator=(CompletionQueue&&) noexcept;
  ~CompletionQueue();

  // Destroys the queue now, and reports how it went. Fails with kBusy, and changes nothing, while a
  // queue pair uses it.
  Result<void> Close();

  ObjectId id() const;
  std::uint32_t depth() const;

  // Takes the completions that are there, oldest first, and returns how many. Those of a queue pair
  // that has since been reset, released or destroyed are dropped. Simulated time does not pass in
  // Poll, so a loop that has nothing else to do calls Wait.
  [[nodiscard]] std::size_t Poll(std::span<Completion> completions);
  [[nodiscard]] std::optional<Completion> Poll();

  // Polls until there is at least one, or `timeout` has passed on the bus's clock, or the device
  // has failed.
  [[nodiscard]] std::size_t Wait(std::span<Completion> completions,
                                 std::chrono::nanoseconds timeout);
  [[nodiscard]] std::optional<Completion> Wait(std::chrono::nanoseconds timeout);

  // Asks for one EventKind::kCompletion as soon as there is such a completion. kSolicited does not
  // weaken an arming that is still waiting.
  void Arm(ArmFor what = ArmFor::kAny, ArmFrom from = ArmFrom::kUnpolled);

  // Changes the depth while work goes on; no completion is lost or reordered. Fails with
  // kInvalidArgument, and changes nothing, if more completions are waiting than the new depth
  // holds.
  Result<void> Resize(std::uint32_t depth);

  // Hands the ring over, once. Polls find nothing from then on. A placement takes 32 zeroed bytes
  // for each of depth(), in a region with local_write, and only a queue that has never been used.
  Result<ExportedCompletionQueue> Export(const Placement& placement = {});

 private:
  friend class QueuePair;

  explicit CompletionQueue(std::shared_ptr<internal::CompletionRing> ring);

  std::shared_ptr<internal::CompletionRing> ring_;  // Null once closed or moved from.
};

}  // namespace skerry
