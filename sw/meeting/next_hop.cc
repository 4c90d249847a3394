#include "sw/meeting/next_hop.h"

#include "driver/internal/paths.h"

namespace skerry::meeting {

Result<MacAddress> NextHopTo(Device& device, const Endpoint& remote,
                             std::chrono::nanoseconds timeout,
                             std::optional<std::uint32_t> local_address) {
  SKERRY_ASSIGN_OR_RETURN(
      const std::uint32_t index,
      internal::ChooseLocalAddress(device.addresses(), remote.ip, local_address));
  const LocalAddress& local = device.addresses()[index];
  if (!local.gateway || local.InSubnet(remote.ip)) {
    return remote.mac;
  }
  return device.Resolve(remote.ip, index, timeout);
}

}  // namespace skerry::meeting
