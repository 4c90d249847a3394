#include "sw/cli/demo/timed_send.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <vector>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/testbed.h"
#include "sw/examples/gpu/bursts.h"
#include "sw/gpu/host.h"

namespace skerry::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t kBursts = 8;
constexpr std::uint32_t kBurstFrames = 32;
constexpr std::uint32_t kFrameBytes = 1024;
constexpr std::uint32_t kWireOverheadBytes = 24;
constexpr sim::Time kTimeToPost = 100us;

// Collects when each of the first NIC's frames of that size takes the link.
std::shared_ptr<std::vector<sim::Time>> WatchStarts(sim::Fabric& fabric) {
  const double gbps = fabric.statistics().switch_ports.empty()
                          ? std::min(fabric.identity(0).link.gbps, fabric.identity(1).link.gbps)
                          : fabric.identity(0).link.gbps;
  const sim::Time duration(
      static_cast<sim::Time::rep>(8 * (kFrameBytes + kWireOverheadBytes) / gbps));
  auto starts = std::make_shared<std::vector<sim::Time>>();
  fabric.ObserveFrames([starts, duration](const sim::Frame& frame, const sim::Fate&) {
    if (frame.sender == 0 && frame.bytes.size() == kFrameBytes) {
      starts->push_back(frame.time - duration);
    }
  });
  return starts;
}

Result<void> Report(const std::vector<sim::Time>& starts, sim::Time first, sim::Time interval) {
  PrintLine(stdout, "\n{:>5}  {:>12}  {:>12}  {:>9}", "burst", "due (ns)", "starts (ns)",
            "late (ns)");
  sim::Time latest{0};
  for (std::size_t burst = 0; burst < kBursts; ++burst) {
    const sim::Time due = first + static_cast<int>(burst) * interval;
    const sim::Time start = starts[burst * kBurstFrames];
    PrintLine(stdout, "{:>5}  {:>12}  {:>12}  {:>9}", burst, due.count(), start.count(),
              (start - due).count());
    if (start < due) {
      return Failed(fmt::format("burst {} started before its time", burst));
    }
    latest = std::max(latest, start - due);
  }
  PrintLine(stdout, "\nNo burst started early, and none more than {} ns late. Times are simulated.",
            latest.count());
  return {};
}

Result<void> SendOnTime(Testbed& testbed, sim::Time interval) {
  Node& node = testbed.node(0);
  gpu::CpuThreads processor;
  SKERRY_ASSIGN_OR_RETURN(const auto context,
                          gpu::Context::Create(processor, node.device, node.domain));
  SKERRY_ASSIGN_OR_RETURN(const auto frames,
                          gpu::examples::StageFrames(processor, context, gpu::Place::kHost,
                                                     node.device.mac(), kFrameBytes, kBurstFrames));
  SKERRY_ASSIGN_OR_RETURN(const auto sender, gpu::Sender::ForFrames(context));
  const auto starts = WatchStarts(testbed.fabric());
  PrintLine(stdout,
            "A kernel on {} CPU threads posts {} bursts of {} frames of {} bytes at once.\n"
            "{} holds each until its time, {} apart.",
            kBurstFrames, kBursts, kBurstFrames, kFrameBytes, node.name, FormatTime(interval));

  SKERRY_ASSIGN_OR_RETURN(const sim::Time now, node.device.ReadClock());
  const sim::Time first = std::chrono::ceil<std::chrono::microseconds>(now + kTimeToPost);
  std::array<gpu::Status, kBurstFrames> statuses{};
  SKERRY_RETURN_IF_ERROR(processor.Run(
      1, kBurstFrames, gpu::examples::SendBursts, gpu::Scope::kBlock, sender.queue(),
      frames.local(0, kFrameBytes),
      gpu::examples::Schedule{kBursts, first.count(), interval.count()}, statuses.data()));
  if (const gpu::Status worst = std::ranges::max(statuses); worst != gpu::Status::kOk) {
    return Failed(fmt::format("the kernel failed: {}", ToString(worst)));
  }
  SKERRY_RETURN_IF_ERROR(
      testbed.Await([&starts] { return starts->size() >= std::size_t{kBursts} * kBurstFrames; }));
  return Report(*starts, first, interval);
}

}  // namespace

Result<void> TimedSendDemo(const FabricPlan& fabric, std::chrono::microseconds interval) {
  SKERRY_RETURN_IF_ERROR(RequireTwoNics(fabric, "demo"));
  return Testbed::Run(fabric,
                      [interval](Testbed& testbed) { return SendOnTime(testbed, interval); });
}

}  // namespace skerry::cli
