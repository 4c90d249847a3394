#pragma once

#include <cstdint>

#include "driver/result.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/bench/measure.h"

namespace skerry::cli {

struct RawRate {
  double frames_per_second = 0;  // Of simulated time.
  double line_share = 0;         // The link's time that they take, with preamble, gap and FCS.
};

// Sends UDP frames of this size from the first NIC's raw queue into the second's, with their
// checksums offloaded. The rate is that of their arrival. A lost or changed frame is a failure.
Result<RawRate> MeasureRawRate(Testbed& testbed, std::uint32_t frame_bytes, std::uint64_t frames,
                               const Progress& progress);

}  // namespace skerry::cli
