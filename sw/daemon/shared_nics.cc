#include "sw/daemon/shared_nics.h"

namespace skerry::daemon {

remote::Report SharedNics::Report() const {
  remote::Report report = backend.Report();
  for (std::size_t nic = 0; nic < own_devices.size(); ++nic) {
    if (const Result<std::uint64_t> looped = own_devices[nic].ReadCounter("looped_frames")) {
      report.ports[nic].frames_looped = *looped;
    }
  }
  return report;
}

}  // namespace skerry::daemon
