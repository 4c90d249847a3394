#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "driver/result.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/bench/flow.h"

namespace skerry::cli {

// Hears how much of a measurement is done, from 0 to 1.
using Progress = std::function<void(double fraction)>;

// Traffic, and the part of it that is timed.
struct Workload {
  Traffic traffic;
  bool duplex = false;         // The same traffic runs the other way too.
  std::uint64_t warm_up = 0;   // Messages that complete before the clock starts.
  std::uint64_t measured = 0;  // The least that complete while it runs.
  std::uint64_t losses = 0;    // The least frames that the link loses while it runs.
};

struct Throughput {
  double messages_per_second = 0;  // Of simulated time, and of the slower direction.
  // How the simulator did meanwhile, by the wall clock.
  double cycles_per_second = 0;
  double model_share = 0;  // Needs FabricOptions::time_model.
};

// Requests stay posted until every direction has stopped its clock, so the rate is a steady
// state's.
Result<Throughput> MeasureThroughput(Testbed& testbed, const Workload& workload,
                                     const Progress& progress);

inline constexpr std::size_t kLatencyBytes = 8;

// The median time from `post` on an idle fabric until its bytes are in `target`. `poll` says
// whether the post has completed, and lets no time pass.
Result<sim::Time> MedianLatency(Testbed& testbed, std::span<const std::byte> target,
                                const std::function<Result<void>(std::span<const std::byte>)>& post,
                                const std::function<Result<bool>()>& poll);

// That of an inline WRITE.
Result<sim::Time> MeasureWriteLatency(Testbed& testbed, const QueuePairOptions& options,
                                      const ConnectionOptions& connection);

}  // namespace skerry::cli
