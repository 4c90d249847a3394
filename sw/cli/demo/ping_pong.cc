#include "sw/cli/demo/ping_pong.h"

#include <array>
#include <cstdio>
#include <string_view>
#include <utility>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/demo/game.h"

namespace skerry::cli {
namespace {

using pingpong::Style;

constexpr std::array<std::pair<std::string_view, Style>, 2> kVersions = {{
    {"polling", Style::kPolling},
    {"event-driven", Style::kEventDriven},
}};
constexpr std::array<std::string_view, 2> kThreads = {"ping", "pong"};

Result<void> PlayBothVersions(Testbed& testbed) {
  PrintLine(stdout,
            "Threads on the cores of two simulated NICs send each other the values 0 to {}.",
            PINGPONG_ROUNDS - 1);
  for (const auto& [name, style] : kVersions) {
    (void)std::fflush(stdout);
    const auto scores = PlayOnCores(testbed, style);
    if (!scores) {
      return Failed(fmt::format("the {} version failed: {}", name, scores.error().message()));
    }
    PrintLine(stdout, "\n{}: {:.0f} ns a round trip", name,
              RoundTripNanoseconds(scores->front().state.times_ns));
    for (const int nic : {0, 1}) {
      const Score& score = (*scores)[nic];
      PrintLine(stdout, "  {} on {}  ok  {} values checked in {}; dma_reads {}, dma_writes {}",
                kThreads[nic], testbed.node(nic).name, score.state.received,
                FormatCount(score.state.activations, "activation"), score.dma_reads,
                score.dma_writes);
    }
  }
  return {};
}

}  // namespace

Result<void> PingPongDemo(const FabricPlan& fabric) {
  SKERRY_RETURN_IF_ERROR(RequireTwoNics(fabric, "demo"));
  SKERRY_RETURN_IF_ERROR(Testbed::Run(fabric, PlayBothVersions));
  PrintLine(
      stdout,
      "\nEach thread signalled its end by a sync event, and neither NIC touched host memory "
      "until then.\nTimes are simulated. 'skerry bench cores' compares them with the host's.");
  return {};
}

}  // namespace skerry::cli
