#include "sw/cli/check/receiver.h"

#include <algorithm>
#include <chrono>
#include <string_view>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/signals.h"

namespace skerry::cli {
namespace {

// In the order of Reception, which has the likeliest first.
constexpr std::array<std::string_view, 5> kCounters = {"rx_icrc_ok", "rx_not_rocev2", "rx_icrc_bad",
                                                       "rx_bad_length", "rx_pause_frames"};
// The most that the link carries. Segmentation offload leaves longer TCP frames in captures.
constexpr std::size_t kMaxFrameBytes = 65'535;
constexpr sim::Time kPatience = std::chrono::milliseconds{10};

}  // namespace

Result<std::vector<Reception>> Receiver::Receive(std::span<const Frame> frames) {
  std::vector<Reception> receptions;
  if (frames.size() > 1) {
    SKERRY_ASSIGN_OR_RETURN(const auto common, ReceiveTogether(frames));
    if (common) {
      receptions.assign(frames.size(), *common);
      return receptions;
    }
  }
  for (const Frame& frame : frames) {
    SKERRY_ASSIGN_OR_RETURN(const auto reception, ReceiveTogether({&frame, 1}));
    receptions.push_back(*reception);
  }
  return receptions;
}

Result<std::optional<Reception>> Receiver::ReceiveTogether(std::span<const Frame> frames) {
  SKERRY_RETURN_IF_ERROR(CheckNotStopped());
  for (const Frame& frame : frames) {
    SKERRY_RETURN_IF_ERROR(
        testbed_.fabric().Inject(0, frame.first(std::min(frame.size(), kMaxFrameBytes))));
  }
  if (!testbed_.fabric().RunUntilIdle(kPatience)) {
    return Failed("the NIC's receiver did not come to rest");
  }
  std::uint64_t counted = 0;
  for (std::size_t kind = 0; kind < kReceptions; ++kind) {
    SKERRY_ASSIGN_OR_RETURN(const auto count, testbed_.node(0).device.ReadCounter(kCounters[kind]));
    const std::uint64_t added = count - counts_[kind];
    counts_[kind] = count;
    counted += added;
    if (counted == frames.size()) {
      return added == counted ? std::optional(static_cast<Reception>(kind)) : std::nullopt;
    }
  }
  return Failed("the NIC's counters do not account for every frame");
}

}  // namespace skerry::cli
