#pragma once

// Sets up what kernels use. Each object must outlive the kernels that were given a part of it.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "driver/skerry.h"
#include "sw/gpu/kernel.h"
#include "sw/gpu/processor.h"

namespace skerry::gpu {

const char* ToString(Status status);

// A processor and a NIC that work together, and the exit flag of their kernels.
class Context {
 public:
  // The three must outlive it.
  static Result<Context> Create(Processor& processor, Device& device, ProtectionDomain& domain);

  ExitFlag exit_flag() const { return {reinterpret_cast<std::uint32_t*>(exit_.get())}; }
  // While it is set, every wait of a kernel ends with kExiting. A signal handler may call this.
  void SetExitFlag(bool set = true) const;

 private:
  friend class Buffer;
  friend class Receiver;
  friend class Sender;

  Context(Processor& processor, Device& device, ProtectionDomain& domain,
          std::shared_ptr<std::byte> exit)
      : processor_(&processor), device_(&device), domain_(&domain), exit_(std::move(exit)) {}

  Processor* processor_;
  Device* device_;
  ProtectionDomain* domain_;
  std::shared_ptr<std::byte> exit_;
};

// Zeroed memory that both kernels and the NIC reach.
class Buffer {
 public:
  // Fails with kUnsupported for GPU memory that the NIC cannot reach.
  static Result<Buffer> Allocate(const Context& context, std::size_t size,
                                 Place place = Place::kHost, const MemoryOptions& options = {});

  // The host reaches GPU memory only through Processor::Read and Write.
  std::byte* data() const { return memory_.get(); }
  const MemoryRegion& region() const { return region_; }
  Local local(std::size_t offset, std::uint32_t length) const {
    return {region_.address() + offset, length, Raw(region_.lkey())};
  }
  Remote remote(std::size_t offset = 0) const {
    return {region_.address() + offset, Raw(region_.rkey())};
  }

  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) = delete;  // It would free the memory before the region.

 private:
  Buffer(std::shared_ptr<std::byte> memory, MemoryRegion region)
      : memory_(std::move(memory)), region_(std::move(region)) {}

  std::shared_ptr<std::byte> memory_;
  MemoryRegion region_;
};

enum class Doorbells {
  kBest,    // Direct where kernels reach them, and otherwise by proxy.
  kDirect,  // Or else kUnsupported.
  kProxy,   // A thread of the host rings for the kernels. It also lets simulated time pass.
};

struct SenderOptions {
  // A power of two from 16 to 32,768. One call may post up to half as many descriptors.
  std::uint32_t depth = 8192;
  Place place = Place::kHost;  // Of the rings.
  Doorbells doorbells = Doorbells::kBest;
  std::chrono::nanoseconds patience = std::chrono::seconds{10};  // Of each wait in a kernel.
};

// A queue pair whose send ring belongs to kernels.
class Sender {
 public:
  // For Send and SendAt.
  static Result<Sender> ForFrames(const Context& context, const SenderOptions& options = {},
                                  const ConnectionOptions& connection = {});
  // For RDMA, once queue_pair() has been connected.
  static Result<Sender> ForRdma(const Context& context, const SenderOptions& options = {});

  Sender(Sender&&) noexcept;
  Sender& operator=(Sender&&) noexcept;
  ~Sender();

  const SendQueue& queue() const;
  QueuePair& queue_pair();
  bool has_proxy() const { return queue().link.mailbox != nullptr; }
  // While no kernel runs: fails if one has seen the queue fail, and names the ticket and the cause.
  Result<void> Check() const;

 private:
  struct Parts;

  static Result<Sender> Create(const Context& context, const SenderOptions& options,
                               Service service);
  explicit Sender(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

struct ReceiverOptions {
  std::uint32_t slots = 16384;      // A power of two, up to 32,768.
  std::uint32_t slot_bytes = 2048;  // A multiple of 64, up to 4,096.
  Place place = Place::kHost;       // Of the buffer and its completions.
  Doorbells doorbells = Doorbells::kBest;
};

// A raw receive queue that belongs to a kernel.
class Receiver {
 public:
  static Result<Receiver> Create(const Context& context, const SteeringRule& rule,
                                 const ReceiverOptions& options = {});

  Receiver(Receiver&&) noexcept;
  Receiver& operator=(Receiver&&) noexcept;
  ~Receiver();

  const ReceiveQueue& queue() const;
  // For further rules, and the count of overflows.
  RawReceiveQueue& raw_queue();
  bool has_proxy() const { return queue().link.mailbox != nullptr; }

 private:
  struct Parts;

  explicit Receiver(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace skerry::gpu
