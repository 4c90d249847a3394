#include "sw/cli/base/testbed.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <optional>
#include <utility>

#include "sim/open.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"

namespace skerry::cli {
namespace {

// Longer than any request of these commands takes, with all its retries on a very lossy link.
constexpr sim::Time kLeastPatience = std::chrono::seconds{1};
constexpr int kRoundTripsOfPatience = 1000;
constexpr sim::Time kTimeoutUnit{4096};
constexpr double kBytesInFlight = 256 << 10;
constexpr std::uint64_t kAddressAlignment = 0x10'0000;

// The finaliser of SplitMix64.
std::uint64_t Mix(std::uint64_t value) {
  value = (value ^ value >> 30) * 0xBF58'476D'1CE4'E5B9;
  value = (value ^ value >> 27) * 0x94D0'49BB'1331'11EB;
  return value ^ value >> 31;
}

}  // namespace

Result<std::unique_ptr<Testbed>> Testbed::Create(FabricPlan plan) {
  std::unique_ptr<Testbed> testbed(new Testbed(std::move(plan)));
  SKERRY_ASSIGN_OR_RETURN(testbed->fabric_, StartFabric(testbed->plan_));
  if (const Result<void> opened = testbed->OpenNodes(); !opened) {
    return testbed->Finish(opened).error();
  }
  return testbed;
}

Result<void> Testbed::OpenNodes() {
  for (int nic = 0; nic < fabric_->nics(); ++nic) {
    SKERRY_ASSIGN_OR_RETURN(auto device, sim::OpenDevice(*fabric_, nic));
    SKERRY_ASSIGN_OR_RETURN(auto domain, ProtectionDomain::Create(device));
    nodes_.push_back({fabric_->identity(nic).name, std::move(device), std::move(domain)});
  }
  return {};
}

Result<void> Testbed::Run(const FabricPlan& plan,
                          const std::function<Result<void>(Testbed&)>& work) {
  SKERRY_ASSIGN_OR_RETURN(const auto testbed, Create(plan));
  return testbed->Finish(work(*testbed));
}

// Roughly, for a request that waits behind others.
sim::Time Testbed::RoundTrip() const {
  double gbps = plan_.pcie.gbps;
  const sim::SwitchOptions common = plan_.ethernet_switch.value_or(sim::SwitchOptions{});
  sim::Time one_way = plan_.pcie.read_latency + plan_.pcie.write_latency + common.latency;
  for (int index = 0; index < std::min(plan_.nics, 2); ++index) {
    const sim::NicIdentity& nic = fabric_->identity(index);
    gbps = std::min(gbps, nic.link.gbps);
    one_way += nic.link.latency;
    if (nic.faults.delay > 0 || nic.faults.reordering > 0) {
      one_way += nic.faults.max_delay;
    }
  }
  // No path is longer than all the switches and trunks together.
  for (const sim::SwitchSetup& setup : plan_.switches) {
    one_way += setup.options.value_or(common).latency;
  }
  for (const sim::Trunk& trunk : plan_.trunks) {
    gbps = std::min(gbps, trunk.link.gbps);
    one_way += trunk.link.latency;
  }
  return 2 * one_way + sim::Time(static_cast<sim::Time::rep>(8 * kBytesInFlight / gbps));
}

ConnectionOptions Testbed::Fit(ConnectionOptions connection) const {
  connection.mtu = std::min({connection.mtu, nodes_.at(0).device.mtu(), nodes_.at(1).device.mtu()});
  while (kTimeoutUnit * (std::int64_t{1} << connection.timeout) < 2 * RoundTrip()) {
    ++connection.timeout;
  }
  return connection;
}

Result<MemoryRegion> Testbed::Allocate(Node& node, std::size_t size) {
  const std::uint64_t address = next_address_;
  next_address_ += (size / kAddressAlignment + 1) * kAddressAlignment;
  return MemoryRegion::Allocate(
      node.domain, size, {.remote_write = true, .remote_read = true, .virtual_address = address});
}

Result<void> Testbed::Await(const std::function<bool()>& done) {
  const sim::Time patience = std::max(kLeastPatience, kRoundTripsOfPatience * RoundTrip());
  if (!fabric_->RunUntil([&done] { return StopRequested() || done(); }, patience)) {
    return Failed(
        fmt::format("the NICs made no progress in {} of simulated time", FormatTime(patience)));
  }
  return CheckNotStopped();
}

Result<Completion> Testbed::AwaitCompletion(CompletionQueue& completions) {
  std::optional<Completion> completion;
  SKERRY_RETURN_IF_ERROR(Await([&] { return completion || (completion = completions.Poll()); }));
  return *completion;
}

Result<Completion> Testbed::AwaitSuccess(CompletionQueue& completions) {
  SKERRY_ASSIGN_OR_RETURN(const Completion completion, AwaitCompletion(completions));
  SKERRY_RETURN_IF_ERROR(CheckSuccess(completion));
  return completion;
}

Result<void> Testbed::CheckSuccess(const Completion& completion) const {
  if (completion.ok()) {
    return {};
  }
  std::string message = fmt::format("a {} completed with the status \"{}\"",
                                    ToString(completion.opcode), ToString(completion.status));
  const sim::Statistics link = fabric_->statistics();
  if (link.frames_lost > 0) {
    message += fmt::format(": the link lost {} of {}", link.frames_lost,
                           FormatCount(link.frames_sent, "frame"));
  }
  if (link.frames_dropped > 0) {
    message += fmt::format("{} the switch had no room for {}", link.frames_lost > 0 ? ", and" : ":",
                           FormatCount(link.frames_dropped, "frame"));
  }
  return Failed(message);
}

Result<void> Testbed::Finish(const Result<void>& outcome) {
  const auto read_counters = [this](int nic) -> Result<std::vector<Counter>> {
    if (std::cmp_greater_equal(nic, nodes_.size())) {
      return Failed("the NIC was not opened");
    }
    return node(nic).device.ReadCounters();
  };
  return FinishFabric(plan_, *fabric_, read_counters, outcome);
}

void FillWithPattern(std::span<std::byte> bytes, std::uint64_t key) {
  const std::uint64_t start = Mix(key + 1);
  for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(std::uint64_t)) {
    const std::uint64_t word = Mix(start + offset);
    std::memcpy(&bytes[offset], &word, std::min(sizeof word, bytes.size() - offset));
  }
}

}  // namespace skerry::cli
