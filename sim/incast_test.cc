// The engine's RTL on switches: three NICs WRITE to a fourth at once.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <string>

#include "driver/skerry.h"
#include "sim/fabric.h"
#include "sim/fabric_file.h"
#include "sim/open.h"
#include "sim/testing/contents.h"
#include "sim/timeline/tracer.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;

constexpr int kSenders = 3;
constexpr int kTarget = kSenders;
constexpr std::size_t kMessageBytes = std::size_t{48} << 10;

struct Computer {
  Computer(Fabric& fabric, int nic) : device(OpenDevice(fabric, nic).value()) {}

  Device device;
  ProtectionDomain domain = ProtectionDomain::Create(device).value();
  CompletionQueue completions = CompletionQueue::Create(device).value();
};

struct End {
  End(Computer& computer, std::size_t bytes)
      : memory(MemoryRegion::Allocate(computer.domain, bytes,
                                      {.remote_write = true, .virtual_address = 1 << 20})
                   .value()),
        queue_pair(QueuePair::Create(computer.domain, computer.completions).value()) {}

  MemoryRegion memory;
  QueuePair queue_pair;
};

struct Outcome {
  Statistics statistics;
  std::uint64_t resent = 0;
  std::uint64_t cnps = 0;  // That the senders heard.
  std::uint64_t pauses = 0;
  std::string capture;
};

// Checks that every message arrives whole.
Outcome RunIncast(FabricOptions options, std::size_t message_bytes = kMessageBytes,
                  const ConnectionOptions& connection = {}) {
  options.nics = kSenders + 1;
  options.pcap_path = testing::TempDir() + "incast.pcapng";
  const auto fabric = Fabric::Create(options).value();
  std::deque<Computer> computers;
  for (int nic = 0; nic <= kTarget; ++nic) {
    computers.emplace_back(*fabric, nic);
  }
  std::deque<End> sources;
  std::deque<End> targets;
  for (int nic = 0; nic < kSenders; ++nic) {
    End& source = sources.emplace_back(computers[nic], message_bytes);
    End& target = targets.emplace_back(computers[kTarget], message_bytes);
    Connect(source.queue_pair, target.queue_pair, connection).value();
    std::ranges::generate(source.memory.bytes(), [random = std::minstd_rand(nic + 1)]() mutable {
      return static_cast<std::byte>(random());
    });
  }
  for (int nic = 0; nic < kSenders; ++nic) {
    sources[nic]
        .queue_pair
        .PostSend({.opcode = Opcode::kWrite,
                   .local = sources[nic].memory.whole(),
                   .remote = targets[nic].memory.remote().At(0)})
        .value();
  }

  Outcome outcome;
  for (int nic = 0; nic < kSenders; ++nic) {
    const auto completion = computers[nic].completions.Wait(1ms);
    EXPECT_TRUE(completion && completion->ok()) << nic;
    EXPECT_TRUE(std::ranges::equal(sources[nic].memory.bytes(), targets[nic].memory.bytes()))
        << nic;
  }
  EXPECT_TRUE(fabric->RunUntilIdle(1ms));
  for (int nic = 0; nic < kSenders; ++nic) {
    outcome.resent += computers[nic].device.ReadCounter("tx_resent").value();
    outcome.cnps += computers[nic].device.ReadCounter("rx_cnps").value();
    outcome.pauses += computers[nic].device.ReadCounter("rx_pause_frames").value();
  }
  EXPECT_TRUE(fabric->Finish().ok());
  outcome.statistics = fabric->statistics();
  outcome.capture = Contents(options.pcap_path);
  return outcome;
}

TEST(IncastTest, ALargeBufferHoldsItAll) {
  const Outcome outcome = RunIncast({});
  EXPECT_EQ(outcome.statistics.frames_dropped, 0U);
  EXPECT_EQ(outcome.resent, 0U);
  // Three times the port's rate came in, so two thirds had to wait.
  EXPECT_NEAR(static_cast<double>(outcome.statistics.switch_ports[kTarget].max_queued_bytes),
              2 * kMessageBytes, 10'000);
}

TEST(IncastTest, ASmallBufferOverflowsAndTheSendersRecoverWhetherIdleTimeIsSkippedOrNot) {
  FabricOptions options{.ethernet_switch = SwitchOptions{.buffer_bytes = 32 << 10}};
  const Outcome outcome = RunIncast(options, kMessageBytes, {.timeout = 2});
  const SwitchPortStatistics& port = outcome.statistics.switch_ports[kTarget];
  EXPECT_GT(port.frames_dropped, 5U);
  EXPECT_GE(outcome.resent, port.frames_dropped);
  EXPECT_EQ(outcome.statistics.frames_lost, 0U);
  EXPECT_EQ(outcome.statistics.nics[kTarget].received.frames, port.frames_out);
  options.skip_idle = false;
  EXPECT_TRUE(outcome.capture == RunIncast(options, kMessageBytes, {.timeout = 2}).capture);
}

TEST(IncastTest, PausesKeepASmallBufferFromLosingAFrameWhetherIdleTimeIsSkippedOrNot) {
  constexpr std::size_t kBytes = 256 << 10;
  FabricOptions options{
      .ethernet_switch = SwitchOptions{.shared_buffer_bytes = 300'000, .ecn = {.enabled = false}}};
  const Outcome outcome = RunIncast(options, kBytes);
  const Statistics& statistics = outcome.statistics;
  EXPECT_EQ(statistics.frames_dropped, 0U);
  EXPECT_EQ(outcome.resent, 0U);
  EXPECT_GT(outcome.pauses, 2U * kSenders);
  EXPECT_EQ(outcome.pauses, statistics.pause_frames);
  for (int nic = 0; nic < kSenders; ++nic) {
    // Half of what the switch sets aside by default.
    EXPECT_LT(statistics.switch_ports[nic].max_headroom_bytes, 48U << 10);
  }
  options.skip_idle = false;
  EXPECT_TRUE(outcome.capture == RunIncast(options, kBytes).capture);
}

TEST(IncastTest, ANicWithASlowHostPausesTheSwitchAndLosesNothing) {
  const Outcome outcome =
      RunIncast({.pcie = PcieOptions::Slow(), .nics_send_pauses = true}, 96 << 10);
  EXPECT_GT(outcome.statistics.switch_ports[kTarget].pauses_received, 0U);
  EXPECT_EQ(outcome.resent, 0U);
}

// Counts what a timeline shows.
struct Tally : timeline::Listener {
  void OnSent(const timeline::FrameRecord& frame) override { resent += frame.resent ? 1 : 0; }
  void OnArrived(const timeline::FrameRecord& frame, int /*nic*/,
                 timeline::Interval /*when*/) override {
    ++arrivals[frame.sender == timeline::kNoStation ? "from nowhere" : frame.packet.Label()];
    marked += frame.packet.marked ? 1 : 0;
  }
  void OnDropped(const timeline::FrameRecord& /*frame*/) override { ++dropped; }
  void OnRequest(const timeline::Request& request) override {
    whole_requests += request.succeeded() && request.retry_count == 0 ? 1 : 0;
  }

  std::map<std::string, std::uint64_t> arrivals;
  std::uint64_t marked = 0;
  int resent = 0;
  int dropped = 0;
  int whole_requests = 0;
};

TEST(IncastTest, AcrossALeafSpineMarksAreAnsweredAndTheTimelineFollowsEveryFrame) {
  FabricOptions options = LoadFabricFile("sim/example/leaf-spine.toml").value();
  SwitchOptions& switches = options.ethernet_switch.value();
  switches.ecn = {.kmin_bytes = 5000, .kmax_bytes = 10'000};
  switches.pfc.xoff_bytes = 10'000;
  const auto tally = std::make_shared<Tally>();
  options.probes = {timeline::MakeTracer(tally)};

  const Outcome outcome = RunIncast(options, 128 << 10);

  EXPECT_EQ(outcome.statistics.frames_dropped, 0U);
  EXPECT_EQ(outcome.resent, 0U);
  EXPECT_GT(outcome.cnps, 0U);
  EXPECT_GT(outcome.pauses, 0U);
  EXPECT_EQ(tally->arrivals["CNP"], outcome.cnps);
  EXPECT_EQ(tally->arrivals["pause 0"] + tally->arrivals["resume 0"], outcome.pauses);
  EXPECT_EQ(tally->arrivals["from nowhere"], 0U);
  EXPECT_GT(tally->marked, 10U);
  EXPECT_EQ(tally->resent + tally->dropped, 0);
  EXPECT_EQ(tally->whole_requests, kSenders);
}

}  // namespace
}  // namespace skerry::sim
