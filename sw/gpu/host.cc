#include "sw/gpu/host.h"

#include <atomic>
#include <bit>
#include <optional>
#include <span>
#include <string>

#include "sw/gpu/proxy.h"

namespace skerry::gpu {
namespace {

constexpr std::uint32_t kMinDepth = 16;
constexpr std::uint32_t kMaxDepth = 32768;
constexpr std::uint32_t kMaxSlotBytes = 4096;

Result<void> CheckPowerOfTwo(const std::string& name, std::uint32_t value, std::uint32_t least) {
  if (std::has_single_bit(value) && value >= least && value <= kMaxDepth) {
    return {};
  }
  return Error(ErrorCode::kInvalidArgument, name + " is " + std::to_string(value) +
                                                ", and must be a power of two from " +
                                                std::to_string(least) + " to 32768");
}

// Makes the doorbells of `link` those that kernels ring, or else gives it a proxy.
Result<std::unique_ptr<Proxy>> Wire(detail::Link& link, Processor& processor, Doorbells wanted,
                                    std::uint32_t posted) {
  if (wanted != Doorbells::kProxy) {
    const auto reached_posted = processor.Reach(link.posted);
    const auto reached_consumed = processor.Reach(link.consumed);
    if (reached_posted && reached_consumed) {
      link.posted = *reached_posted;
      link.consumed = *reached_consumed;
      return std::unique_ptr<Proxy>();
    }
  }
  if (wanted == Doorbells::kDirect) {
    return Error(ErrorCode::kUnsupported,
                 "kernels cannot reach this device's doorbells, so they need a proxy");
  }
  SKERRY_ASSIGN_OR_RETURN(auto memory, processor.Allocate(sizeof(detail::Mailbox), Place::kHost));
  auto proxy = std::make_unique<Proxy>(link, std::move(memory), posted);
  link.mailbox = proxy->mailbox();
  return proxy;
}

}  // namespace

const char* ToString(Status status) {
  switch (status) {
    case Status::kOk:
      return "success";
    case Status::kPending:
      return "not complete yet";
    case Status::kTooShort:
      return "a frame is shorter than 14 bytes";
    case Status::kTooLong:
      return "a frame is longer than the queue's MTU, or a message than 2 GiB";
    case Status::kMisaligned:
      return "a signal is not at a multiple of 8 bytes";
    case Status::kWrongService:
      return "frames need a raw queue, and RDMA a connection";
    case Status::kPartialWarp:
      return "warp scope needs a multiple of 32 threads in a block";
    case Status::kRingTooSmall:
      return "the threads of the scope need more than half of the ring";
    case Status::kBadTicket:
      return "the queue has given no such ticket";
    case Status::kExiting:
      return "the exit flag is set";
    case Status::kTimeout:
      return "the wait took longer than the queue's patience";
    case Status::kBadKey:
      return "the queue failed on a local key that does not allow the access";
    case Status::kBadRemoteKey:
      return "the queue failed on a remote key that does not allow the access";
    case Status::kNoAnswer:
      return "the queue failed because the peer did not answer";
    case Status::kQueueFailed:
      return "the queue failed, and Sender::Check says why";
    case Status::kDeviceFailed:
      return "the device has failed";
  }
  return "no status";
}

Result<Context> Context::Create(Processor& processor, Device& device, ProtectionDomain& domain) {
  SKERRY_ASSIGN_OR_RETURN(auto exit, processor.Allocate(sizeof(std::uint32_t), Place::kHost));
  return Context(processor, device, domain, std::move(exit));
}

void Context::SetExitFlag(bool set) const { std::atomic_ref(*exit_flag().word).store(set ? 1 : 0); }

Result<Buffer> Buffer::Allocate(const Context& context, std::size_t size, Place place,
                                const MemoryOptions& options) {
  if (size == 0) {
    return Error(ErrorCode::kInvalidArgument, "size is 0, and a buffer needs a byte");
  }
  Processor& processor = *context.processor_;
  SKERRY_ASSIGN_OR_RETURN(auto memory, processor.Allocate(size, place));
  const std::uint64_t mappings = processor.gpu_mappings_;
  auto region = MemoryRegion::Register(*context.domain_, {memory.get(), size}, options);
  const bool bad_options = !region && region.error().code() == ErrorCode::kInvalidArgument;
  if (place == Place::kGpu && processor.gpu_mappings_ == mappings && !bad_options) {
    return Error(ErrorCode::kUnsupported,
                 "only a simulated NIC on a GpuBus reaches GPU memory: use Place::kHost");
  }
  SKERRY_RETURN_IF_ERROR(region);
  return Buffer(std::move(memory), std::move(*region));
}

// They go from the last to the first: the proxy, then all DMA, then the memory.
struct Sender::Parts {
  Processor* processor;
  std::shared_ptr<std::byte> exit;
  std::shared_ptr<std::byte> cursors;
  Buffer completion_ring;  // With the sink behind it.
  Buffer send_ring;
  CompletionQueue completions;
  QueuePair queue_pair;
  SendQueue queue;
  std::unique_ptr<Proxy> proxy;
};

Result<Sender> Sender::Create(const Context& context, const SenderOptions& options,
                              Service service) {
  SKERRY_RETURN_IF_ERROR(CheckPowerOfTwo("depth", options.depth, kMinDepth));
  Processor& processor = *context.processor_;
  const std::size_t sink = options.depth * sizeof(detail::Completion);
  SKERRY_ASSIGN_OR_RETURN(auto cursors,
                          processor.Allocate(sizeof(detail::SendCursors), Place::kGpu));
  SKERRY_ASSIGN_OR_RETURN(auto completion_ring,
                          Buffer::Allocate(context, sink + sizeof(std::uint64_t), options.place));
  SKERRY_ASSIGN_OR_RETURN(
      auto send_ring,
      Buffer::Allocate(context, options.depth * sizeof(detail::Descriptor), options.place));
  SKERRY_ASSIGN_OR_RETURN(auto completions,
                          CompletionQueue::Create(*context.device_, {.depth = options.depth}));
  SKERRY_ASSIGN_OR_RETURN(const auto taken, completions.Export({&completion_ring.region()}));
  SKERRY_ASSIGN_OR_RETURN(auto queue_pair, QueuePair::Create(*context.domain_, completions,
                                                             {.service = service,
                                                              .send_depth = options.depth,
                                                              .receive_depth = 0,
                                                              .max_send_sges = 1,
                                                              .max_inline_bytes = 0}));
  SKERRY_ASSIGN_OR_RETURN(const auto sends, queue_pair.ExportSends({&send_ring.region()}));

  SendQueue queue{.ring = static_cast<detail::Descriptor*>(sends.ring),
                  .completions = static_cast<detail::Completion*>(taken.ring),
                  .depth = options.depth,
                  .patience_ns = options.patience.count(),
                  .sink = completion_ring.local(sink, sizeof(std::uint64_t)),
                  .cursors = reinterpret_cast<detail::SendCursors*>(cursors.get()),
                  .link = {sends.posted, taken.consumed, nullptr, context.exit_flag()}};
  SKERRY_ASSIGN_OR_RETURN(auto proxy, Wire(queue.link, processor, options.doorbells, 0));
  return Sender(std::make_unique<Parts>(Parts{&processor, context.exit_, std::move(cursors),
                                              std::move(completion_ring), std::move(send_ring),
                                              std::move(completions), std::move(queue_pair), queue,
                                              std::move(proxy)}));
}

Result<Sender> Sender::ForFrames(const Context& context, const SenderOptions& options,
                                 const ConnectionOptions& connection) {
  SKERRY_ASSIGN_OR_RETURN(Sender sender, Create(context, options, Service::kRaw));
  SKERRY_RETURN_IF_ERROR(sender.queue_pair().Activate(connection));
  sender.parts_->queue.max_frame_bytes = Raw(connection.mtu);
  return sender;
}

Result<Sender> Sender::ForRdma(const Context& context, const SenderOptions& options) {
  return Create(context, options, Service::kReliable);
}

Sender::Sender(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Sender::Sender(Sender&&) noexcept = default;
Sender& Sender::operator=(Sender&&) noexcept = default;
Sender::~Sender() = default;

const SendQueue& Sender::queue() const { return parts_->queue; }
QueuePair& Sender::queue_pair() { return parts_->queue_pair; }

Result<void> Sender::Check() const {
  detail::SendCursors cursors{};
  if (!parts_->processor->Read(queue().cursors, std::as_writable_bytes(std::span(&cursors, 1)))) {
    return Error(ErrorCode::kDeviceFailure, "cannot read the GPU's memory");
  }
  if (cursors.failure != 0) {
    return Error(ErrorCode::kWrongState,
                 "the queue failed at ticket " + std::to_string(cursors.completed + 1) + ": " +
                     ToString(static_cast<CompletionStatus>(cursors.failure)));
  }
  return {};
}

struct Receiver::Parts {
  std::shared_ptr<std::byte> exit;
  std::shared_ptr<std::byte> cursors;
  Buffer buffer;
  Buffer completion_ring;
  RawReceiveQueue raw_queue;
  ReceiveQueue queue;
  std::unique_ptr<Proxy> proxy;
};

Result<Receiver> Receiver::Create(const Context& context, const SteeringRule& rule,
                                  const ReceiverOptions& options) {
  SKERRY_RETURN_IF_ERROR(CheckPowerOfTwo("slots", options.slots, 1));
  if (options.slot_bytes == 0 || options.slot_bytes > kMaxSlotBytes) {
    return Error(
        ErrorCode::kInvalidArgument,
        "slot_bytes is " + std::to_string(options.slot_bytes) + ", and must be from 64 to 4096");
  }
  Processor& processor = *context.processor_;
  const std::size_t slots = options.slots;
  SKERRY_ASSIGN_OR_RETURN(auto cursors,
                          processor.Allocate(sizeof(detail::ReceiveCursors), Place::kGpu));
  SKERRY_ASSIGN_OR_RETURN(auto buffer,
                          Buffer::Allocate(context, slots * options.slot_bytes, options.place));
  SKERRY_ASSIGN_OR_RETURN(
      auto completion_ring,
      Buffer::Allocate(context, slots * sizeof(detail::Completion), options.place));
  SKERRY_ASSIGN_OR_RETURN(auto raw_queue,
                          RawReceiveQueue::Create(*context.device_, *context.domain_,
                                                  {.slots = options.slots,
                                                   .slot_bytes = options.slot_bytes,
                                                   .buffer = {&buffer.region()},
                                                   .completions = {&completion_ring.region()}}));
  SKERRY_ASSIGN_OR_RETURN(const auto rings, raw_queue.Export());
  SKERRY_RETURN_IF_ERROR(raw_queue.Steer(rule));

  ReceiveQueue queue{
      .buffer = static_cast<const std::byte*>(rings.buffer),
      .completions = static_cast<detail::Completion*>(rings.completions.ring),
      .slots = options.slots,
      .slot_bytes = options.slot_bytes,
      .cursors = reinterpret_cast<detail::ReceiveCursors*>(cursors.get()),
      .link = {rings.posted, rings.completions.consumed, nullptr, context.exit_flag()}};
  SKERRY_ASSIGN_OR_RETURN(auto proxy,
                          Wire(queue.link, processor, options.doorbells, options.slots));
  return Receiver(std::make_unique<Parts>(Parts{context.exit_, std::move(cursors),
                                                std::move(buffer), std::move(completion_ring),
                                                std::move(raw_queue), queue, std::move(proxy)}));
}

Receiver::Receiver(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Receiver::Receiver(Receiver&&) noexcept = default;
Receiver& Receiver::operator=(Receiver&&) noexcept = default;
Receiver::~Receiver() = default;

const ReceiveQueue& Receiver::queue() const { return parts_->queue; }
RawReceiveQueue& Receiver::raw_queue() { return parts_->raw_queue; }

}  // namespace skerry::gpu
