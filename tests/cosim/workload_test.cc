#include "tests/cosim/workload/workload.h"

#include <fstream>
#include <functional>
#include <iterator>
#include <string>

#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

constexpr sim::LinkFaults kEveryFault = {
    .loss = 0.01, .corruption = 0.01, .duplication = 0.01, .reordering = 0.01, .delay = 0.01};

class WorkloadTest : public TwoNicsTest {
 protected:
  WorkloadTest() { GiveEveryKindOfAddress(); }

  // One seed, or under --config=long several in a row with more requests each.
  void RunSeeds(WorkloadOptions options, const std::function<void()>& check = {}) {
    options.requests *= IsLongRun() ? 2 : 1;
    for (int run = 0; run < (IsLongRun() ? 8 : 1) && !HasFailure(); ++run) {
      PowerDown();
      platform().seed = SeedFromEnvironment() + run;
      wire().KeepOnlyRecent();
      RunWorkload(nic(0), nic(1), options);
      EXPECT_EQ(nic(0).Count("qp_errors") + nic(1).Count("qp_errors"), 0U);
      if (check) {
        check();
      }
    }
  }

  void ExpectEveryFaultStruck() {
    const sim::Statistics statistics = fabric().statistics();
    EXPECT_GT(statistics.frames_lost, 0U);
    EXPECT_GT(statistics.frames_corrupted, 0U);
    EXPECT_GT(statistics.frames_duplicated, 0U);
    EXPECT_GT(statistics.frames_delayed, 0U);
  }
};

TEST_F(WorkloadTest, OnASoundLink) {
  RunSeeds({}, [&] {
    for (const char* name :
         {"rx_atomics", "window_binds", "window_invalidations", "slot_misses", "looped_frames"}) {
      EXPECT_GT(nic(0).Count(name), 0U) << name;
    }
  });
}

TEST_F(WorkloadTest, UnderEveryLinkFault) {
  platform().faults = kEveryFault;
  RunSeeds({}, [&] { ExpectEveryFaultStruck(); });
}

TEST_F(WorkloadTest, UnderHeavyLoss) {
  platform().faults = {.loss = 0.05};
  RunSeeds({.queue_pairs = 8}, [&] {
    for (const char* name : {"rx_atomic_replays", "rx_broken_messages"}) {
      EXPECT_GT(nic(0).Count(name) + nic(1).Count(name), 0U) << name;
    }
  });
}

TEST_F(WorkloadTest, OnAHostileHost) {
  platform().hostile = true;
  RunSeeds({.timeout = 7});
}

TEST_F(WorkloadTest, OnAHostileHostUnderEveryLinkFault) {
  platform().hostile = true;
  platform().faults = kEveryFault;
  RunSeeds({.queue_pairs = 8, .timeout = 7}, [&] { ExpectEveryFaultStruck(); });
}

TEST_F(WorkloadTest, OnASlowHostUnderEveryLinkFault) {
  platform().pcie = sim::PcieOptions::Slow();
  platform().faults = kEveryFault;
  RunSeeds({.queue_pairs = 4, .requests = 40, .timeout = 8});
}

// Back-to-back events of one QP meet in every pipeline, and time-outs race the answers.
TEST_F(WorkloadTest, OnOneQueuePairWithAShortTimeout) {
  platform().faults = kEveryFault;
  platform().faults.max_delay = 12us;
  RunSeeds({.queue_pairs = 1, .requests = 600, .timeout = 1, .longest = 3000});
}

TEST_F(WorkloadTest, OnManyQueuePairsWithShortMessages) {
  platform().faults = kEveryFault;
  RunSeeds({.queue_pairs = 128, .requests = 16, .timeout = 7, .longest = 600});
}

TEST_F(WorkloadTest, ALossyRunGivesTheSameCaptureWithIdleSkippingOnAndOff) {
  platform().faults = kEveryFault;
  platform().faults.loss = 0.05;
  platform().pcap_path = testing::TempDir() + "workload.pcapng";
  std::vector<std::string> captures;
  for (const bool skip_idle : {true, false}) {
    platform().skip_idle = skip_idle;
    RunWorkload(nic(0), nic(1), {.queue_pairs = 4, .requests = 30, .timeout = 3});
    EXPECT_GT(nic(0).Count("timeouts") + nic(1).Count("timeouts"), 0U);
    EXPECT_EQ(fabric().statistics().cycles_skipped > 0, skip_idle);
    Must(fabric().Finish());
    PowerDown();
    std::ifstream file(platform().pcap_path, std::ios::binary);
    captures.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }

  EXPECT_GT(captures[0].size(), 100'000U);
  EXPECT_TRUE(captures[0] == captures[1]);
}

}  // namespace
}  // namespace skerry::cosim
