#include "sw/cli/bench/onesided.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/signals.h"
#include "sw/onesided/group.h"

namespace skerry::cli {
namespace {

// Two ranks with a window each.
struct Pair {
  std::vector<onesided::Group> groups;
  std::span<std::byte> near{};
  std::span<std::byte> far{};
};

Result<Pair> OpenPair(Testbed& testbed, const ConnectionOptions& connection, std::size_t bytes) {
  const std::array devices = {&testbed.node(0).device, &testbed.node(1).device};
  Pair pair;
  SKERRY_ASSIGN_OR_RETURN(
      pair.groups, onesided::Group::CreateAll(devices, {.connection = testbed.Fit(connection)}));
  SKERRY_ASSIGN_OR_RETURN(pair.near, pair.groups[0].Allocate(0, bytes));
  SKERRY_ASSIGN_OR_RETURN(pair.far, pair.groups[1].Allocate(0, bytes));
  return pair;
}

}  // namespace

Result<double> MeasureOneSidedRate(Testbed& testbed, const Workload& workload,
                                   const Progress& progress) {
  const Traffic& traffic = workload.traffic;
  const std::size_t size = traffic.message_bytes;
  const bool gets = traffic.opcode == Opcode::kRead;
  SKERRY_ASSIGN_OR_RETURN(Pair pair, OpenPair(testbed, traffic.connection, traffic.posted * size));
  onesided::Group& group = pair.groups[0];

  // Message n uses slot n % posted. Others stay posted behind the last that is timed.
  const std::uint64_t last_timed = workload.warm_up + workload.measured;
  const std::uint64_t messages = last_timed + traffic.posted - 1;
  std::vector<onesided::Request> requests(traffic.posted);
  std::vector<sim::Time> completed_at = {testbed.fabric().Now()};
  for (std::uint64_t message = 0; message < messages + traffic.posted; ++message) {
    const std::size_t slot = message % traffic.posted;
    const std::span<std::byte> near = pair.near.subspan(slot * size, size);
    const std::span<std::byte> far = pair.far.subspan(slot * size, size);
    if (message >= traffic.posted) {
      SKERRY_RETURN_IF_ERROR(group.Wait(requests[slot]));
      completed_at.push_back(testbed.fabric().Now());
      if (!std::ranges::equal(near, far)) {
        return Failed("the bytes that arrived are not those that were sent");
      }
      progress(static_cast<double>(completed_at.size() - 1) / static_cast<double>(messages));
    }
    SKERRY_RETURN_IF_ERROR(CheckNotStopped());
    if (message < messages) {
      FillWithPattern(gets ? far : near, message);
      const onesided::Remote remote{.rank = 1, .offset = slot * size};
      SKERRY_ASSIGN_OR_RETURN(requests[slot],
                              gets ? group.StartGet(near, remote) : group.StartPut(near, remote));
    }
  }
  const std::chrono::duration<double> time =
      completed_at[last_timed] - completed_at[workload.warm_up];
  return static_cast<double>(workload.measured) / time.count();
}

Result<sim::Time> MeasurePutLatency(Testbed& testbed, const ConnectionOptions& connection) {
  SKERRY_ASSIGN_OR_RETURN(Pair pair, OpenPair(testbed, connection, kLatencyBytes));
  onesided::Group& group = pair.groups[0];
  onesided::Request request;
  return MedianLatency(
      testbed, pair.far,
      [&](std::span<const std::byte> message) -> Result<void> {
        SKERRY_ASSIGN_OR_RETURN(request, group.StartPut(message, {.rank = 1}));
        return {};
      },
      [&] { return group.Test(request); });
}

}  // namespace skerry::cli
