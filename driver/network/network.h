#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "driver/address.h"
#include "driver/bus.h"
#include "driver/internal/buffered_queue.h"
#include "driver/internal/control_plane.h"
#include "driver/result.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

class IpStack;

inline constexpr BufferedQueue::Shape kRawQueue{.service = Service::kRaw,
                                                .receive_depth = 64,
                                                .receive_bytes = abi::kMaxFrameBytes,
                                                .send_depth = 32,
                                                .send_bytes = abi::kMaxFrameBytes};

// The port's presence on its network: answers ARP, neighbour discovery and ping, and finds the MAC
// addresses of peers, all through one raw queue pair.
//
// No call waits for a frame. One thread at a time may call, and it must not hold a lock that the
// control plane takes. Times are those of the bus.
class Network {
 public:
  // Takes a domain, a key, a completion queue and a queue pair from `control`, an owner of its
  // own. Each event of that owner asks for a call of Service. Sends no frame.
  static Result<std::unique_ptr<Network>> Open(std::shared_ptr<ControlPlane> control);

  Network(BufferedQueue queue, std::unique_ptr<IpStack> stack);
  ~Network();

  // Handles the frames that have come, sends what is due, and arms the completion queue. With
  // nothing to do, it does not touch the device. Fails only if the device does.
  Result<void> Service(BusTime now);

  // The MAC address of the next hop from the local address with that index to `peer`. Empty while
  // it is being sought: ask again after Service. Fails with kNotFound if nobody has answered for a
  // second, and at once with kInvalidArgument if nobody could.
  Result<std::optional<MacAddress>> Lookup(std::size_t local, const IpAddress& peer, BusTime now);

  // When to call Service even without an event. BusTime::max() is never.
  BusTime NextDeadline() const;

  std::vector<SilentNeighbour> SilentNeighbours(BusTime now) const;

 private:
  Result<void> SendWhatIsDue(BusTime now);

  BufferedQueue queue_;
  std::unique_ptr<IpStack> stack_;
};

}  // namespace skerry::internal
