#include "sw/cli/demo/halo.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"
#include "sw/cli/base/testbed.h"
#include "sw/examples/halo/tile.h"
#include "sw/onesided/group.h"

namespace skerry::cli {
namespace {

using halo::Tile;

// One thread takes the ranks in turn, so the seed decides the run.
class Exchange {
 public:
  explicit Exchange(Testbed& testbed) : testbed_(testbed) {}

  Result<std::string> Join() {
    std::vector<Device*> devices;
    for (std::uint32_t rank = 0; rank < halo::kRanks; ++rank) {
      devices.push_back(&testbed_.node(static_cast<int>(rank)).device);
    }
    // The default time-out suits any link that a fabric file gives, and idle time costs nothing.
    SKERRY_ASSIGN_OR_RETURN(groups_, onesided::Group::CreateAll(devices));
    for (onesided::Group& group : groups_) {
      SKERRY_ASSIGN_OR_RETURN(const Tile tile, Tile::Create(group));
      tiles_.push_back(tile);
    }
    for (onesided::Group& group : groups_) {
      SKERRY_RETURN_IF_ERROR(group.FenceAll());
    }
    return "the ranks connect, and each opens two windows";
  }

  Result<std::string> Iterate() {
    for (std::uint32_t step = 0; step < halo::kSteps; ++step) {
      SKERRY_RETURN_IF_ERROR(OnEachTile(&Tile::SendEdges));
      SKERRY_RETURN_IF_ERROR(OnEachTile(&Tile::Advance));
    }
    return fmt::format("{} times, each puts a row and a strided column, with target completions",
                       halo::kSteps);
  }

  Result<std::string> Gather() {
    SKERRY_RETURN_IF_ERROR(OnEachTile(&Tile::Report));
    SKERRY_RETURN_IF_ERROR(tiles_.front().Check());
    return "each reports to a queue of rank 0, which gets the tiles";
  }

 private:
  Result<void> OnEachTile(Result<void> (Tile::*call)()) {
    for (Tile& tile : tiles_) {
      SKERRY_RETURN_IF_ERROR((tile.*call)());
    }
    return CheckNotStopped();
  }

  Testbed& testbed_;
  std::vector<onesided::Group> groups_;
  std::vector<Tile> tiles_;
};

Result<void> RunPhases(Testbed& testbed) {
  PrintLine(stdout, "Heat spreads over {0} x {0} cells, a quarter on each of four simulated NICs.",
            halo::kPlateSide);
  PrintLine(stdout, "\n{:>10}  {:>6}  {}", "starts at", "frames", "phase");
  Exchange exchange(testbed);
  sim::Fabric& fabric = testbed.fabric();
  for (const auto& [name, phase] : {std::pair{"join", &Exchange::Join},
                                    {"exchange", &Exchange::Iterate},
                                    {"gather", &Exchange::Gather}}) {
    (void)std::fflush(stdout);
    const sim::Time start = fabric.Now();
    const std::uint64_t frames_before = fabric.statistics().frames_sent;
    const Result<std::string> story = (exchange.*phase)();
    if (!story) {
      return Failed(fmt::format("the phase \"{}\" failed: {}", name, story.error().message()));
    }
    PrintLine(stdout, "{:>10}  {:>6}  {:<8}  ok  {}", FormatTime(start),
              fabric.statistics().frames_sent - frames_before, name, *story);
  }
  return {};
}

}  // namespace

Result<void> HaloDemo(FabricPlan fabric) {
  fabric.nics = std::max<int>(fabric.nics, halo::kRanks);
  SKERRY_RETURN_IF_ERROR(Testbed::Run(fabric, RunPhases));
  PrintLine(stdout, "\nAll {} cells equal the serial result, bit for bit. Times are simulated.",
            halo::kPlateSide * halo::kPlateSide);
  return {};
}

}  // namespace skerry::cli
