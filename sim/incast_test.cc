// The engine's RTL on a switch: three NICs WRITE to a fourth at once.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <string>

#include "driver/skerry.h"
#include "sim/fabric.h"
#include "sim/open.h"
#include "sim/testing/contents.h"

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
  explicit End(Computer& computer)
      : memory(MemoryRegion::Allocate(computer.domain, kMessageBytes,
                                      {.remote_write = true, .virtual_address = 1 << 20})
                   .value()),
        queue_pair(QueuePair::Create(computer.domain, computer.completions).value()) {}

  MemoryRegion memory;
  QueuePair queue_pair;
};

struct Outcome {
  Statistics statistics;
  std::uint64_t resent = 0;
  std::string capture;
};

// Checks that every message arrives whole.
Outcome RunIncast(std::size_t buffer_bytes, bool skip_idle = true) {
  const FabricOptions options{.nics = kSenders + 1,
                              .ethernet_switch = SwitchOptions{.buffer_bytes = buffer_bytes},
                              .skip_idle = skip_idle,
                              .pcap_path = testing::TempDir() + "incast.pcapng"};
  const auto fabric = Fabric::Create(options).value();
  std::deque<Computer> computers;
  for (int nic = 0; nic <= kTarget; ++nic) {
    computers.emplace_back(*fabric, nic);
  }
  std::deque<End> sources;
  std::deque<End> targets;
  for (int nic = 0; nic < kSenders; ++nic) {
    End& source = sources.emplace_back(computers[nic]);
    End& target = targets.emplace_back(computers[kTarget]);
    Connect(source.queue_pair, target.queue_pair, {.timeout = 2}).value();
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
    outcome.resent += computers[nic].device.ReadCounter("tx_resent").value();
  }
  EXPECT_TRUE(fabric->RunUntilIdle(1ms));
  EXPECT_TRUE(fabric->Finish().ok());
  outcome.statistics = fabric->statistics();
  outcome.capture = Contents(options.pcap_path);
  return outcome;
}

TEST(IncastTest, ALargeBufferHoldsItAll) {
  const Outcome outcome = RunIncast(1 << 20);
  EXPECT_EQ(outcome.statistics.frames_dropped, 0U);
  EXPECT_EQ(outcome.resent, 0U);
  // Three times the port's rate came in, so two thirds had to wait.
  EXPECT_NEAR(static_cast<double>(outcome.statistics.switch_ports[kTarget].max_queued_bytes),
              2 * kMessageBytes, 10'000);
}

TEST(IncastTest, ASmallBufferOverflowsAndTheSendersRecoverWhetherIdleTimeIsSkippedOrNot) {
  const Outcome outcome = RunIncast(32 << 10);
  const SwitchPortStatistics& port = outcome.statistics.switch_ports[kTarget];
  EXPECT_GT(port.frames_dropped, 5U);
  EXPECT_GE(outcome.resent, port.frames_dropped);
  EXPECT_EQ(outcome.statistics.frames_lost, 0U);
  EXPECT_EQ(outcome.statistics.nics[kTarget].received.frames, port.frames_out);
  EXPECT_TRUE(outcome.capture == RunIncast(32 << 10, /*skip_idle=*/false).capture);
}

}  // namespace
}  // namespace skerry::sim
