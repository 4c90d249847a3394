#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/device.h"
#include "driver/exported_queues.h"
#include "driver/memory.h"
#include "driver/queue_pair.h"
#include "driver/result.h"
#include "driver/work.h"

namespace skerry {

struct RawReceiveOptions {
  std::uint32_t slots = 1024;       // A power of two, up to 32,768.
  std::uint32_t slot_bytes = 2048;  // A multiple of 64, up to 4,096.
  // These are for a queue that will be exported. Their regions need local_write. The buffer's is of
  // the queue's domain, and the completions are 32 zeroed bytes for each slot.
  Placement buffer{};
  Placement completions{};
};

struct ReceivedFrame {
  std::span<const std::byte> bytes{};  // In its slot. Empty unless it is a success.
  // kLocalLengthError is a frame that was longer than a slot. The queue goes on after that one.
  CompletionStatus status = CompletionStatus::kSuccess;
  // When it arrived, on the clock of Device::ReadClock.
  std::chrono::nanoseconds timestamp{};
  std::uint32_t overflows = 0;  // As RawReceiveQueue::ReadOverflows was when it arrived.
};

// Receives Ethernet frames into a cyclic buffer, one in each slot. A frame that finds every slot
// taken is dropped and counted. One thread at a time may use it.
class RawReceiveQueue {
 public:
  // It takes a queue pair, a completion queue and a key, and receives nothing until it has a rule.
  static Result<RawReceiveQueue> Create(Device& device, ProtectionDomain& domain,
                                        const RawReceiveOptions& options = {});

  RawReceiveQueue(RawReceiveQueue&&) noexcept;
  RawReceiveQueue& operator=(RawReceiveQueue&&) noexcept;
  ~RawReceiveQueue();

  // As in QueuePair.
  Result<void> Steer(const SteeringRule& rule);
  Result<void> Unsteer(const SteeringRule& rule);

  // Frees the slots of the frames that it gave last time. Then it takes frames until it has filled
  // `frames` or has as many as there are slots, or `timeout` has passed, and returns how many.
  Result<std::size_t> Receive(std::span<ReceivedFrame> frames, std::chrono::nanoseconds timeout);

  // How many frames have found no slot. It wraps at 2^24.
  Result<std::uint32_t> ReadOverflows() const;

  // Hands the buffer over, once. Receive is refused from then on.
  Result<ExportedReceiveQueue> Export();

 private:
  struct Parts;

  explicit RawReceiveQueue(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;  // Null once moved from.
};

}  // namespace skerry
