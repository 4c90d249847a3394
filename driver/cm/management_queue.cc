#include "driver/cm/management_queue.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "driver/address_handle.h"

namespace skerry::cm {
namespace {

// Any datagram fits, as one that did not would fail the queue pair.
constexpr std::size_t kReceiveBytes = kGrhBytes + Raw(Mtu::k4096);
constexpr std::size_t kSendsOffset = ManagementQueue::kReceiveDepth * kReceiveBytes;

}  // namespace

Result<std::unique_ptr<ManagementQueue>> ManagementQueue::Open(Device device) {
  SKERRY_ASSIGN_OR_RETURN(ProtectionDomain domain, ProtectionDomain::Create(device));
  SKERRY_ASSIGN_OR_RETURN(MemoryRegion buffers,
                          MemoryRegion::Allocate(domain, kSendsOffset + kSendDepth * kMadBytes));
  SKERRY_ASSIGN_OR_RETURN(CompletionQueue completions,
                          CompletionQueue::Create(device, {.depth = kReceiveDepth + kSendDepth}));
  const QueuePairOptions options{.service = Service::kDatagram,
                                 .send_depth = kSendDepth,
                                 .receive_depth = kReceiveDepth,
                                 .max_send_sges = 1,
                                 .max_inline_bytes = 0,
                                 .max_reads_in = 0,
                                 .first_psn = Psn{0}};
  SKERRY_ASSIGN_OR_RETURN(QueuePair qp, QueuePair::Create(domain, completions, options));
  if (qp.number() != kManagementQp) {
    return Error(ErrorCode::kBusy, "queue pair 1 is not free for the connection manager");
  }
  auto queue = std::make_unique<ManagementQueue>(std::move(device), std::move(buffers),
                                                 std::move(completions), std::move(qp));
  SKERRY_RETURN_IF_ERROR(queue->Start());
  return queue;
}

ManagementQueue::ManagementQueue(Device device, MemoryRegion buffers, CompletionQueue completions,
                                 QueuePair qp)
    : device_(std::move(device)),
      buffers_(std::move(buffers)),
      completions_(std::move(completions)),
      qp_(std::move(qp)) {}

Result<void> ManagementQueue::Start() {
  SKERRY_RETURN_IF_ERROR(qp_.Activate({.qkey = kManagementQkey}));
  std::vector<ReceiveRequest> receives;
  for (std::size_t buffer = 0; buffer < kReceiveDepth; ++buffer) {
    receives.push_back(ReceiveInto(buffer));
  }
  SKERRY_RETURN_IF_ERROR(qp_.PostReceive(receives));
  completions_.Arm();
  return {};
}

ReceiveRequest ManagementQueue::ReceiveInto(std::size_t buffer) const {
  return {.id = buffer, .local = buffers_.Slice(buffer * kReceiveBytes, kReceiveBytes)};
}

Result<void> ManagementQueue::ReceiveFor(Manager& manager) {
  const std::span<const Completion> completions(polled_.data(), completions_.Poll(polled_));
  if (completions.empty()) {
    return {};
  }
  std::vector<ReceiveRequest> reposts;
  for (const Completion& completion : completions) {
    if (!completion.ok()) {
      SKERRY_RETURN_IF_ERROR(qp_.Modify(QpState::kReset));
      return Start();
    }
    if (completion.opcode == Opcode::kReceive) {
      Deliver(completion, manager);
      reposts.push_back(ReceiveInto(completion.id));
    }
  }
  SKERRY_RETURN_IF_ERROR(qp_.PostReceive(reposts));
  completions_.Arm();
  return {};
}

void ManagementQueue::Deliver(const Completion& completion, Manager& manager) const {
  const std::span<const std::byte> received = buffers_.bytes().subspan(
      completion.id * kReceiveBytes,
      std::clamp<std::size_t>(completion.length, kGrhBytes, kReceiveBytes));
  const DatagramSource source = completion.source.value_or(DatagramSource());
  const Result<Path> back = Path::BackTo(source, received);
  const std::span<const std::byte> payload = received.subspan(kGrhBytes);
  manager.Receive(source.local_address, back ? back->ip : IpAddress(),
                  {reinterpret_cast<const std::uint8_t*>(payload.data()), payload.size()});
}

Result<void> ManagementQueue::SendFor(Manager& manager) {
  while (qp_.send_room() > 0) {
    const std::optional<Datagram> datagram = manager.TakeDatagram();
    if (!datagram) {
      break;
    }
    const Result<AddressHandle> address = AddressHandle::Create(device_, datagram->path);
    if (!address) {
      continue;  // A peer's odd address must not fail the device.
    }
    // Sends complete in order, so room in the queue means that this buffer's last one has.
    const std::size_t offset = kSendsOffset + sent_++ % kSendDepth * kMadBytes;
    std::ranges::copy(std::as_bytes(std::span(datagram->mad)), &buffers_.bytes()[offset]);
    SKERRY_RETURN_IF_ERROR(qp_.PostSend({.local = buffers_.Slice(offset, kMadBytes),
                                         .to{&*address, kManagementQp, kManagementQkey}}));
  }
  return {};
}

}  // namespace skerry::cm
