#include "driver/network/network.h"

#include <utility>

#include "driver/network/ip_stack.h"

namespace skerry::internal {

Result<std::unique_ptr<Network>> Network::Open(std::shared_ptr<ControlPlane> control) {
  Device device(std::move(control));
  SKERRY_ASSIGN_OR_RETURN(BufferedQueue queue, BufferedQueue::Open(device, kRawQueue));
  return std::make_unique<Network>(std::move(queue),
                                   std::make_unique<IpStack>(device.mac(), device.addresses()));
}

Network::Network(BufferedQueue queue, std::unique_ptr<IpStack> stack)
    : queue_(std::move(queue)), stack_(std::move(stack)) {}

Network::~Network() = default;

Result<void> Network::Service(BusTime now) {
  SKERRY_RETURN_IF_ERROR(queue_.Receive(
      [&](const Completion& /*completion*/, FrameView frame) { stack_->Receive(frame, now); }));
  return SendWhatIsDue(now);
}

Result<std::optional<MacAddress>> Network::Lookup(std::size_t local, const IpAddress& peer,
                                                  BusTime now) {
  Result<std::optional<MacAddress>> found = stack_->Lookup(local, peer, now);
  SKERRY_RETURN_IF_ERROR(SendWhatIsDue(now));
  return found;
}

BusTime Network::NextDeadline() const { return stack_->NextDeadline(); }

std::vector<SilentNeighbour> Network::SilentNeighbours(BusTime now) const {
  return stack_->neighbours().Silent(now);
}

Result<void> Network::SendWhatIsDue(BusTime now) {
  stack_->Advance(now);
  while (queue_.can_send()) {
    const std::optional<FrameBytes> frame = stack_->TakeFrame();
    if (!frame) {
      break;
    }
    SKERRY_RETURN_IF_ERROR(queue_.Send(*frame));
  }
  return {};
}

}  // namespace skerry::internal
