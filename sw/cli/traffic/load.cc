#include "sw/cli/traffic/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <memory>
#include <utility>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/traffic/output_file.h"
#include "sw/cli/traffic/plot.h"
#include "sw/cli/traffic/transfer.h"

namespace skerry::cli {
namespace {

using namespace std::chrono_literals;

constexpr sim::Time kSlice = 100us;
constexpr sim::Time kPatience =
    5s;  // Longer than all retries, and than a packet at the least rate.
constexpr double kLeastPacketsPerInterval = 48;  // At the link's rate. Fewer make curves jagged.
constexpr std::size_t kIntervals = 300;
constexpr std::size_t kMostPoints = 20'000'000;  // Of all flows together.

Error Blame(const ListedFlow& flow, const Error& error) {
  return flow.line == 0
             ? error
             : Error(error.code(), fmt::format("line {}: {}", flow.line, error.message()));
}

// In the order of Statistics::switch_ports.
std::vector<double> PortRates(const sim::Fabric& fabric) {
  std::vector<double> gbps;
  gbps.reserve(fabric.nics());
  for (int nic = 0; nic < fabric.nics(); ++nic) {
    gbps.push_back(fabric.identity(nic).link.gbps);
  }
  for (const sim::Trunk& trunk : fabric.options().trunks) {
    gbps.insert(gbps.end(), 2, trunk.link.gbps);
  }
  return gbps;
}

// Connecting a thousand flows takes long, so they are counted first.
Result<void> CheckRoom(Testbed& testbed, const std::vector<ListedFlow>& flows) {
  std::vector<std::uint32_t> ends(testbed.fabric().nics());
  for (const ListedFlow& flow : flows) {
    for (const int nic : {flow.source, flow.destination}) {
      const Node& node = testbed.node(nic);
      if (const std::uint32_t most = node.device.limits().queue_pairs; ++ends[nic] > most) {
        return Blame(
            flow, BadInput(fmt::format("{} can be an end of at most {} flows", node.name, most)));
      }
    }
  }
  return {};
}

// A switch floods frames for a NIC that it has not heard from, into the way of every other flow. So
// each NIC first sends an empty WRITE to the next. Nothing depends on its fate.
Result<void> TeachSwitch(Testbed& testbed) {
  const int nics = testbed.fabric().nics();
  for (int nic = 0; nic < nics; ++nic) {
    Node& source = testbed.node(nic);
    Node& destination = testbed.node((nic + 1) % nics);
    SKERRY_ASSIGN_OR_RETURN(auto near, CompletionQueue::Create(source.device));
    SKERRY_ASSIGN_OR_RETURN(auto far, CompletionQueue::Create(destination.device));
    SKERRY_ASSIGN_OR_RETURN(const auto transfer,
                            Transfer::Open(testbed, 0, {source, near}, {destination, far}, 0,
                                           {.mtu = Mtu::k256, .congestion_slot = kNoSlot}));
    SKERRY_RETURN_IF_ERROR(transfer->Fill());
    testbed.fabric().RunUntilIdle(kPatience);
  }
  return {};
}

class Runner {
 public:
  Runner(Testbed& testbed, const Load& load, const LoadOptions& options)
      : testbed_(testbed), load_(load), options_(options), algorithms_(testbed) {}

  Result<LoadOutcome> Run() {
    SKERRY_RETURN_IF_ERROR(CheckRoom(testbed_, load_.flows));
    if (load_.teaches_switch) {
      SKERRY_RETURN_IF_ERROR(TeachSwitch(testbed_));
    }
    SKERRY_RETURN_IF_ERROR(Prepare());
    StartMonitor();
    while (load_.duration ? Now() < *load_.duration : complete_ < transfers_.size()) {
      SKERRY_RETURN_IF_ERROR(Step());
    }
    status_.Erase();
    Summarise();
    SKERRY_ASSIGN_OR_RETURN(outcome_.algorithms, algorithms_.Read());
    return std::move(outcome_);
  }

 private:
  sim::Time Now() const { return testbed_.fabric().Now() - origin_; }

  // Connecting takes simulated time, so all of it comes first.
  Result<void> Prepare() {
    for (int nic = 0; nic < testbed_.fabric().nics(); ++nic) {
      const auto flows = std::ranges::count(load_.flows, nic, &ListedFlow::source);
      const auto depth = static_cast<std::uint32_t>((flows + 1) * Transfer::kMostPosted);
      SKERRY_ASSIGN_OR_RETURN(auto queue,
                              CompletionQueue::Create(testbed_.node(nic).device, {.depth = depth}));
      completions_.push_back(std::move(queue));
    }
    std::vector<Algorithms::Choice> choices;
    for (const ListedFlow& flow : load_.flows) {
      const Result<Algorithms::Choice> choice = algorithms_.Choose(flow.algorithm);
      if (!choice) {
        return Blame(flow, choice.error());
      }
      choices.push_back(*choice);
    }
    SKERRY_RETURN_IF_ERROR(algorithms_.Set(options_.parameters));
    for (const ListedFlow& flow : load_.flows) {
      SKERRY_RETURN_IF_ERROR(CheckNotStopped());
      if (const Result<void> opened = Open(flow, choices[transfers_.size()]); !opened) {
        return Blame(flow, opened.error());
      }
    }
    std::ranges::stable_sort(waiting_, {},
                             [this](std::size_t id) { return load_.flows[id].start; });
    return {};
  }

  Result<void> Open(const ListedFlow& flow, const Algorithms::Choice& algorithm) {
    Node& source = testbed_.node(flow.source);
    Node& destination = testbed_.node(flow.destination);
    ConnectionOptions connection = testbed_.Fit({.congestion_slot = algorithm.slot});
    connection.mtu = std::min({options_.mtu, source.device.mtu(), destination.device.mtu()});
    SKERRY_ASSIGN_OR_RETURN(
        auto transfer,
        Transfer::Open(testbed_, transfers_.size(), {source, completions_[flow.source]},
                       {destination, completions_[flow.destination]}, flow.bytes, connection));
    waiting_.push_back(transfers_.size());
    transfers_.push_back(std::move(transfer));
    outcome_.flows.push_back({source.name, destination.name, algorithm.name});
    return {};
  }

  void StartMonitor() {
    sim::Fabric& fabric = testbed_.fabric();
    origin_ = fabric.Now();
    const sim::Time usual = load_.duration.value_or(0ns) / static_cast<int>(kIntervals);
    const auto least = std::chrono::ceil<std::chrono::microseconds>(
        1ns * kLeastPacketsPerInterval * 8 * Raw(options_.mtu) / fabric.identity(0).link.gbps);
    Monitor::Setup setup{.port_gbps = PortRates(fabric),
                         .origin = origin_,
                         .warm_up = load_.warm_up,
                         .interval = options_.interval.value_or(std::max<sim::Time>(usual, least)),
                         .most_intervals = options_.interval
                                               ? kMostPoints / (transfers_.size() + fabric.nics())
                                               : 3 * kIntervals / 2};
    for (std::size_t id = 0; id < transfers_.size(); ++id) {
      const ListedFlow& flow = load_.flows[id];
      setup.routes.push_back({flow.source, flow.destination, transfers_[id]->sender(),
                              transfers_[id]->receiver(),
                              fabric.identity(flow.source).link.latency});
    }
    monitor_ = std::make_shared<Monitor>(std::move(setup));
    fabric.ObserveFrames([monitor = monitor_](const sim::Frame& frame, const sim::Fate& /*fate*/) {
      monitor->OnFrame(frame);
    });
    fabric.ObserveQueues(
        [monitor = monitor_](const sim::QueueEvent& event) { monitor->OnQueue(event); });
  }

  // Starts the flows that are due, and lets time pass until the next thing that software must do.
  Result<void> Step() {
    for (; !waiting_.empty() && load_.flows[waiting_.front()].start <= Now();
         waiting_.pop_front()) {
      SKERRY_RETURN_IF_ERROR(transfers_[waiting_.front()]->Fill());
      last_start_ = Now();
    }
    sim::Time until = load_.duration.value_or(sim::Time::max());
    if (!waiting_.empty()) {
      until = std::min(until, load_.flows[waiting_.front()].start);
    }
    if (complete_ + waiting_.size() < transfers_.size()) {
      until = std::min(until, Now() + kSlice);
      if (Now() - std::max(last_start_, monitor_->last_progress()) > kPatience) {
        return Failed(fmt::format("the flows made no progress in {} of simulated time",
                                  FormatTime(kPatience)));
      }
    }
    std::optional<Completion> completion;
    testbed_.fabric().RunUntil(
        [&] {
          for (auto queue = completions_.begin(); !completion && queue != completions_.end();
               ++queue) {
            completion = queue->Poll();
          }
          return completion || StopRequested();
        },
        until - Now());
    ShowProgress();
    SKERRY_RETURN_IF_ERROR(CheckNotStopped());
    return completion ? Retire(*completion) : Result<void>();
  }

  Result<void> Retire(const Completion& completion) {
    const ListedFlow& flow = load_.flows[completion.id];
    Transfer& transfer = *transfers_[completion.id];
    if (const Result<void> success = testbed_.CheckSuccess(completion); !success) {
      return Blame(flow, success.error());
    }
    SKERRY_RETURN_IF_ERROR(transfer.Retire());
    if (transfer.done()) {
      outcome_.flows[completion.id].completion = Now() - flow.start;
      ++complete_;
    }
    return {};
  }

  void ShowProgress() {
    const double done =
        load_.duration
            ? static_cast<double>(Now().count()) / static_cast<double>(load_.duration->count())
            : static_cast<double>(complete_) / static_cast<double>(transfers_.size());
    status_.ShowBar(done, FormatTime(Now()));
  }

  void Summarise() {
    outcome_.summary = monitor_->Finish(load_.duration.value_or(Now()));
    const sim::Statistics statistics = testbed_.fabric().statistics();
    outcome_.drops = statistics.frames_dropped;
    outcome_.pause_frames = statistics.pause_frames;
    outcome_.marked_frames = statistics.frames_marked;

    Curves& curves = outcome_.summary.curves;
    const sim::SwitchPortStatistics& port = statistics.switch_ports[outcome_.summary.fullest_port];
    curves.queue_name =
        fmt::format("{} towards {}", statistics.switches[port.switch_index].name, port.name);
    for (std::size_t id = 0; id < curves.flows.size(); ++id) {
      const LoadOutcome::Flow& flow = outcome_.flows[id];
      curves.flows[id].name = fmt::format("{}: {} to {}", id + 1, flow.source, flow.destination);
    }
  }

  Testbed& testbed_;
  const Load& load_;
  const LoadOptions& options_;
  Algorithms algorithms_;
  std::deque<CompletionQueue> completions_;  // Of each NIC.
  std::vector<std::unique_ptr<Transfer>> transfers_;
  std::deque<std::size_t> waiting_;  // The flows that have not started, earliest first.
  std::size_t complete_ = 0;
  std::shared_ptr<Monitor> monitor_;  // The fabric keeps its observers for good.
  sim::Time origin_{0};
  sim::Time last_start_{0};
  StatusLine status_;
  LoadOutcome outcome_;
};

}  // namespace

Result<LoadOutcome> RunLoad(const Load& load, const LoadOptions& options, const FabricPlan& plan) {
  SKERRY_ASSIGN_OR_RETURN(OutputFile plot, OutputFile::Open({"--plot", options.plot_path}));
  SKERRY_ASSIGN_OR_RETURN(OutputFile table, OutputFile::Open({"--csv", options.csv_path}));
  LoadOutcome outcome;
  SKERRY_RETURN_IF_ERROR(Testbed::Run(plan, [&](Testbed& testbed) -> Result<void> {
    SKERRY_ASSIGN_OR_RETURN(outcome, Runner(testbed, load, options).Run());
    return {};
  }));
  for (const std::string& fault : outcome.algorithms.faults) {
    PrintLine(stderr, "skerry: {}. From then on, the figures are the built-in algorithm's", fault);
  }
  if (plot.wanted()) {
    SKERRY_RETURN_IF_ERROR(plot.Write(Plot(outcome.summary.curves, plan.title, load.warm_up)));
  }
  if (table.wanted()) {
    SKERRY_RETURN_IF_ERROR(table.Write(outcome.summary.curves.ToCsv()));
  }
  return outcome;
}

}  // namespace skerry::cli
