// Several switches.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "sim/link/test_switches.h"
#include "sim/setup/defaults.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class TrunkTest : public SwitchesTest {
 protected:
  // A letter for each switch, for the switch of each station, and two for each trunk.
  void Join(const std::string& switches, const std::string& stations,
            const std::vector<std::string>& trunks, const SwitchOptions& common = {}) {
    FabricOptions options{.nics = static_cast<int>(stations.size()), .ethernet_switch = common};
    for (const char name : switches) {
      options.switches.push_back({.name = {name}});
    }
    for (const char name : stations) {
      options.setups.push_back({.switch_name = {name}});
    }
    for (const std::string& ends : trunks) {
      options.trunks.push_back({{ends[0]}, {ends[1]}});
    }
    Build(TopologyOf(options, IdentitiesOf(options)));
  }

  SwitchPortStatistics PortOf(const std::string& owner, const std::string& name) const {
    const Statistics all = statistics();
    for (const SwitchPortStatistics& port : all.switch_ports) {
      if (all.switches[port.switch_index].name == owner && port.name == name) {
        return port;
      }
    }
    ADD_FAILURE() << owner << " has no port " << name;
    return {};
  }

  void SendFlows(int count) {
    for (int flow = 0; flow < count; ++flow) {
      Send(0, Letter{.to = kBob, .source_port = static_cast<std::uint16_t>(flow)}.Bytes(),
           flow * 100ns);
    }
    EXPECT_EQ(Drain(), std::vector(count, 1));
  }
};

TEST_F(TrunkTest, ABroadcastReachesEveryStationOnceWhateverTheLoops) {
  Join("abcde", "cabda", {"ab", "bc", "cd", "da", "ac", "ab", "be", "ed"});
  for (int from = 0; from < 5; ++from) {
    std::vector<int> others = {0, 1, 2, 3, 4};
    std::erase(others, from);
    EXPECT_EQ(Route(from, {}), others);
  }
  EXPECT_EQ(PortOf("e", "b").frames_in + PortOf("e", "d").frames_in, 0U);
}

TEST_F(TrunkTest, AFrameTakesAShortestPathThoughFloodsTakeAnother) {
  Join("abcde", "acd", {"ab", "bc", "cd", "de", "ea"});
  Route(2, {.from = kBob});
  EXPECT_THAT(stations_[1].times, ElementsAre(5 * 400ns));
  EXPECT_THAT(Route(1, {.to = kBob}), ElementsAre(2));
  EXPECT_THAT(stations_[2].times, ElementsAre(2 * 400ns));
}

TEST_F(TrunkTest, FlowsSpreadOverEqualPathsAndEachKeepsToOne) {
  Join("abxy", "ab", {"ax", "ay", "bx", "by"});
  Route(1, {.from = kBob});
  SendFlows(400);
  const std::uint64_t over_x = PortOf("a", "x").frames_out;
  EXPECT_NEAR(static_cast<double>(over_x), 200, 35);
  EXPECT_EQ(PortOf("a", "y").frames_out, 400 - over_x);

  for (unsigned frame = 0; frame < 20; ++frame) {
    Route(0, {.to = kBob, .priority = frame % 8, .ecn = frame % 4, .size = 100 + frame});
  }
  EXPECT_THAT(PortOf("a", "x").frames_out - over_x, testing::AnyOf(0, 20));
}

TEST_F(TrunkTest, EachSwitchChoosesAnewAmongParallelTrunks) {
  Join("abc", "ac", {"ab", "ab", "bc", "cb"});
  Route(1, {.from = kBob});
  // With one hash for all, the two ports that a flow leaves by would be both first or both second.
  int crossed = 0;
  for (std::uint16_t flow = 0; flow < 100; ++flow) {
    const auto seconds = [this] {
      return PortOf("a", "b#2").frames_out + PortOf("b", "c#2").frames_out;
    };
    const std::uint64_t before = seconds();
    Route(0, {.to = kBob, .source_port = flow});
    crossed += seconds() - before == 1 ? 1 : 0;
  }
  EXPECT_NEAR(crossed, 50, 20);
}

TEST_F(TrunkTest, AFloodedFrameArrivesOnceThoughItsAddressIsLearntOnTheWay) {
  Join("abc", "abc", {"ab", "ac"});
  Send(0, Letter{.to = kBob}.Bytes());
  Send(1, Letter{.to = kAlice, .from = kBob}.Bytes(), 100ns);
  EXPECT_THAT(Drain(), ElementsAre(0, 1, 2));
}

TEST_F(TrunkTest, ANicIsFoundBeforeItHasSentOnEveryVlan) {
  Join("abc", "abc", {"ab", "bc", "ca"});
  constexpr std::uint64_t kThirdNic = 0x0253'4B00'0003;
  EXPECT_THAT(Route(0, {.to = kThirdNic}), ElementsAre(2));
  EXPECT_THAT(Route(1, {.to = kThirdNic, .tag = 5}), ElementsAre(2));
}

TEST_F(TrunkTest, AnAddressIsFollowedToAnotherSwitch) {
  Join("abc", "abc", {"ab", "bc", "ca"});
  Route(1, {.from = kBob});
  EXPECT_THAT(Route(0, {.to = kBob}), ElementsAre(1));
  Route(2, {.from = kBob});
  EXPECT_THAT(Route(0, {.to = kBob}), ElementsAre(2));
}

TEST_F(TrunkTest, PausesSpreadBackOverATrunkAndNothingIsLost) {
  Join("ab", "ab", {"ab"}, {.pfc = {.xoff_bytes = 10 * kLetterBytes}});
  Route(1, {.from = kBob});
  const auto pause = PauseFrame{{10'000}}.Bytes(kBob);
  Send(1, {pause.begin(), pause.end()});
  for (int frame = 0; frame < 40; ++frame) {
    Send(0, Letter{.to = kBob}.Bytes(), frame * 100ns);
  }
  Drain();
  EXPECT_EQ(stations_[1].frames.size(), 40U);
  EXPECT_LT(statistics(1).max_queued_bytes, 20 * kLetterBytes);
  EXPECT_GE(statistics(0).pauses_sent, 2U);
  EXPECT_EQ(PortOf("a", "b").pauses_received, PortOf("b", "a").pauses_sent);
  EXPECT_EQ(statistics().pause_frames,
            1 + statistics(0).pauses_sent + PortOf("b", "a").pauses_sent);
}

}  // namespace
}  // namespace skerry::sim
