#include "sw/cli/bench/measure.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace skerry::cli {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::size_t kLatencySamples = 31;
// Not a multiple of the clock period, so that the posts meet the clock at every phase.
constexpr sim::Time kLatencyPause{1001};

struct Mark {
  std::uint64_t completed;
  sim::Time time;
  std::chrono::steady_clock::time_point wall_time;
  sim::Statistics statistics;
};

// A flow with a stopwatch.
struct TimedFlow {
  std::unique_ptr<Flow> flow;
  std::optional<Mark> start{};
  std::optional<Mark> stop{};
  double done = 0;

  // Call it only when messages have just completed: the clock starts and stops on such moments.
  void Update(const Workload& workload, sim::Fabric& fabric) {
    const Mark now{flow->completed(), fabric.Now(), std::chrono::steady_clock::now(),
                   fabric.statistics()};
    if (!start && now.completed >= workload.warm_up) {
      start = now;
    }
    if (!start || stop) {
      return;
    }
    done = Share(now.completed - start->completed, workload.measured);
    if (workload.losses > 0) {
      const std::uint64_t lost = now.statistics.frames_lost - start->statistics.frames_lost;
      done = std::min(done, Share(lost, workload.losses));
    }
    if (done >= 1) {
      stop = now;
    }
  }

  Throughput Rates() const {
    const Seconds wall_time = stop->wall_time - start->wall_time;
    const sim::Statistics& before = start->statistics;
    const sim::Statistics& after = stop->statistics;
    return {
        .messages_per_second = static_cast<double>(stop->completed - start->completed) /
                               Seconds(stop->time - start->time).count(),
        .cycles_per_second = static_cast<double>(after.cycles_evaluated - before.cycles_evaluated) /
                             wall_time.count(),
        .model_share = (after.model_time - before.model_time) / wall_time};
  }

  static double Share(std::uint64_t part, std::uint64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  }
};

}  // namespace

Result<Throughput> MeasureThroughput(Testbed& testbed, const Workload& workload,
                                     const Progress& progress) {
  std::vector<TimedFlow> flows;
  for (int requester = 0; requester < (workload.duplex ? 2 : 1); ++requester) {
    SKERRY_ASSIGN_OR_RETURN(auto flow, Flow::Open(testbed, requester, workload.traffic));
    flows.push_back({.flow = std::move(flow)});
  }
  const auto any = [&flows](auto condition) { return std::ranges::any_of(flows, condition); };
  while (any([](TimedFlow& each) { return !each.stop || !each.flow->drained(); })) {
    if (any([](TimedFlow& each) { return !each.stop; })) {
      for (TimedFlow& each : flows) {
        SKERRY_RETURN_IF_ERROR(each.flow->Fill());
      }
    }
    SKERRY_RETURN_IF_ERROR(
        testbed.Await([&] { return any([](TimedFlow& each) { return each.flow->Poll(); }); }));
    for (TimedFlow& each : flows) {
      if (each.flow->Poll()) {
        SKERRY_RETURN_IF_ERROR(each.flow->Retire());
        each.Update(workload, testbed.fabric());
      }
    }
    progress(flows.front().done);
  }
  return std::ranges::min(flows.front().Rates(), flows.back().Rates(), {},
                          &Throughput::messages_per_second);
}

Result<sim::Time> MedianLatency(Testbed& testbed, std::span<const std::byte> target,
                                const std::function<Result<void>(std::span<const std::byte>)>& post,
                                const std::function<Result<bool>()>& poll) {
  std::array<std::byte, kLatencyBytes> message{};
  std::vector<sim::Time> samples;
  while (samples.size() < kLatencySamples) {
    testbed.fabric().RunFor(kLatencyPause);
    FillWithPattern(message, samples.size());
    const sim::Time posted = testbed.fabric().Now();
    SKERRY_RETURN_IF_ERROR(post(message));
    std::optional<sim::Time> landed;
    Result<bool> completed = false;
    SKERRY_RETURN_IF_ERROR(testbed.Await([&] {
      if (!landed && std::ranges::equal(target, message)) {
        landed = testbed.fabric().Now();
      }
      if (completed.ok() && !*completed) {
        completed = poll();
      }
      return !completed.ok() || (*completed && landed);
    }));
    SKERRY_RETURN_IF_ERROR(completed);
    samples.push_back(*landed - posted);
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

Result<sim::Time> MeasureWriteLatency(Testbed& testbed, const QueuePairOptions& options,
                                      const ConnectionOptions& connection) {
  Node& near = testbed.node(0);
  Node& far = testbed.node(1);
  SKERRY_ASSIGN_OR_RETURN(const auto target, testbed.Allocate(far, kLatencyBytes));
  SKERRY_ASSIGN_OR_RETURN(auto completions, CompletionQueue::Create(near.device));
  SKERRY_ASSIGN_OR_RETURN(auto far_completions, CompletionQueue::Create(far.device));
  SKERRY_ASSIGN_OR_RETURN(auto writer, QueuePair::Create(near.domain, completions, options));
  SKERRY_ASSIGN_OR_RETURN(auto peer, QueuePair::Create(far.domain, far_completions));
  SKERRY_RETURN_IF_ERROR(Connect(writer, peer, testbed.Fit(connection)));

  return MedianLatency(
      testbed, target.bytes(),
      [&](std::span<const std::byte> message) -> Result<void> {
        SKERRY_RETURN_IF_ERROR(writer.PostSend(
            {.opcode = Opcode::kWrite, .inline_data = message, .remote = target.remote().At(0)}));
        return {};
      },
      [&]() -> Result<bool> {
        const std::optional<Completion> completion = completions.Poll();
        if (completion) {
          SKERRY_RETURN_IF_ERROR(testbed.CheckSuccess(*completion));
        }
        return completion.has_value();
      });
}

}  // namespace skerry::cli
