#pragma once

#include <cstdint>
#include <optional>

#include "sim/options.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/bench/measure.h"

namespace skerry::cli {

// What the link and PCIe between the first two NICs would allow an engine that cost nothing.
// docs/performance.md says what each limit counts. Rates are for a second, and times in seconds.
class Limits {
 public:
  // None if there are trunks, which a flow may or may not cross.
  static std::optional<Limits> Of(Testbed& testbed);

  double MessageRate(const Workload& workload) const;
  // When the link loses this share of its frames, and the sender goes back for each.
  double MessageRateUnderLoss(const Workload& workload, double loss) const;
  double RawFrameRate(std::uint32_t frame_bytes) const;
  double RawLineShare(std::uint32_t frame_bytes) const;

  // Of kLatencyBytes inline, from the post until they land.
  double WriteLatency() const;
  double PushedWriteLatency() const;
  // Of SENDs of that size.
  double HostRoundTrip() const;
  double NicRoundTrip() const;

 private:
  explicit Limits(Testbed& testbed);

  double OnLink(double bytes) const { return 8e-9 * bytes / link_gbps_; }
  double OnPcie(double bytes) const { return 8e-9 * bytes / pcie_.gbps; }
  // From the first bit out of one NIC until the last is in the other.
  double Flight(double bytes_behind_headers) const;
  double HostDelay() const;
  // The longest that a message keeps a PCIe lane, or its share of the outstanding bursts.
  double DmaTime(double bytes, std::optional<double> descriptors_in_a_doorbell) const;

  const Testbed* testbed_;
  sim::PcieOptions pcie_;
  double sender_gbps_ = 0;
  double link_gbps_ = 0;     // The slower of the two.
  double delay_ = 0;         // Of the cables and the switch, one way.
  double hops_ = 1;          // Times that a frame is sent whole on its way.
  double packet_bytes_ = 0;  // On the wire, without extended headers and payload.
};

}  // namespace skerry::cli
