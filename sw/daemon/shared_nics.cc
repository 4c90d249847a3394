#include "sw/daemon/shared_nics.h"

#include <algorithm>
#include <string_view>

namespace skerry::daemon {

remote::Report SharedNics::Report() const {
  remote::Report report = backend.Report();
  for (std::size_t nic = 0; nic < own_devices.size(); ++nic) {
    const auto count = [&](std::string_view counter) {
      const Result<std::uint64_t> value = own_devices[nic].ReadCounter(counter);
      return value ? *value : 0;
    };
    remote::PortReport& port = report.ports[nic];
    port.frames_looped = count("looped_frames");
    if (!report.simulated) {
      // Both count looped frames too, of which some may be on their way.
      port.frames_sent = std::max(count("tx_frames"), port.frames_looped) - port.frames_looped;
      port.frames_received = std::max(count("rx_frames"), port.frames_looped) - port.frames_looped;
    }
  }
  return report;
}

}  // namespace skerry::daemon
