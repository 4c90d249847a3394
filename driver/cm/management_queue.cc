#include "driver/cm/management_queue.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "driver/address_handle.h"

namespace skerry::cm {
namespace {

using internal::BufferedQueue;

constexpr BufferedQueue::Shape kShape{
    .service = Service::kDatagram,
    .receive_depth = 128,
    // Any datagram fits, as one that did not would fail the queue pair.
    .receive_bytes = kGrhBytes + Raw(Mtu::k4096),
    .send_depth = 32,
    .send_bytes = kMadBytes,
    .connection{.qkey = kManagementQkey}};

}  // namespace

Result<std::unique_ptr<ManagementQueue>> ManagementQueue::Open(Device device) {
  SKERRY_ASSIGN_OR_RETURN(BufferedQueue queue, BufferedQueue::Open(device, kShape));
  if (queue.number() != kManagementQp) {
    return Error(ErrorCode::kBusy, "queue pair 1 is not free for the connection manager");
  }
  return std::make_unique<ManagementQueue>(std::move(device), std::move(queue));
}

ManagementQueue::ManagementQueue(Device device, BufferedQueue queue)
    : device_(std::move(device)), queue_(std::move(queue)) {}

Result<void> ManagementQueue::ReceiveFor(Manager& manager) {
  return queue_.Receive([&](const Completion& completion, std::span<const std::uint8_t> received) {
    const DatagramSource source = completion.source.value_or(DatagramSource());
    const Result<Path> back = Path::BackTo(source, std::as_bytes(received));
    manager.Receive(source.local_address, back ? back->ip : IpAddress(),
                    received.subspan(std::min<std::size_t>(kGrhBytes, received.size())));
  });
}

Result<void> ManagementQueue::SendFor(Manager& manager) {
  while (queue_.can_send()) {
    const std::optional<Datagram> datagram = manager.TakeDatagram();
    if (!datagram) {
      break;
    }
    const Result<AddressHandle> address = AddressHandle::Create(device_, datagram->path);
    if (!address) {
      continue;  // A peer's odd address must not fail the device.
    }
    SKERRY_RETURN_IF_ERROR(queue_.Send(datagram->mad, {&*address, kManagementQp, kManagementQkey}));
  }
  return {};
}

}  // namespace skerry::cm
