#include "sw/cli/copy/copy.h"

#include <cstdint>
#include <cstdio>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/json.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/testbed.h"
#include "sw/cli/copy/channel.h"
#include "sw/cli/copy/files.h"

namespace skerry::cli {
namespace {

struct Summary {
  std::uint64_t bytes = 0;
  sim::Time time{};  // From the first post to the last completion.
  std::uint64_t frames = 0;
  std::uint64_t frames_lost = 0;

  double gbps() const { return GigabitsPerSecond(bytes, time); }
};

void ShowProgress(StatusLine& status, const Source& source, const Summary& so_far) {
  const std::string rate = fmt::format("{:.1f} Gb/s simulated", so_far.gbps());
  if (const std::uint64_t total = source.expected_size().value_or(0); total > 0) {
    status.ShowBar(
        static_cast<double>(so_far.bytes) / static_cast<double>(total),
        fmt::format("{} of {}, {}", FormatBytes(so_far.bytes), FormatBytes(total), rate));
  } else {
    status.Show(fmt::format("{}, {}", FormatBytes(so_far.bytes), rate));
  }
}

Result<Summary> Transfer(Testbed& testbed, const CopyOptions& options, Source& source,
                         Destination& destination) {
  SKERRY_ASSIGN_OR_RETURN(auto channel, Channel::Open(testbed, options.opcode, options.mtu));
  const sim::Time start = testbed.fabric().Now();
  StatusLine status;
  Summary summary;
  bool source_ended = false;
  while (!source_ended || !channel.empty()) {
    if (!source_ended && channel.has_room()) {
      SKERRY_ASSIGN_OR_RETURN(const std::size_t size, source.Read(channel.next_piece()));
      source_ended = size < Channel::kPieceBytes;
      // An empty file crosses as one empty message.
      if (size > 0 || channel.empty()) {
        SKERRY_RETURN_IF_ERROR(channel.Start(size));
      }
      continue;
    }
    SKERRY_ASSIGN_OR_RETURN(const auto piece, channel.Finish());
    SKERRY_RETURN_IF_ERROR(destination.Append(piece));
    summary.bytes += piece.size();
    summary.time = testbed.fabric().Now() - start;
    ShowProgress(status, source, summary);
  }
  const sim::Statistics link = testbed.fabric().statistics();
  summary.frames = link.frames_sent;
  summary.frames_lost = link.frames_lost;
  return summary;
}

void Report(const CopyOptions& options, const Summary& summary, std::FILE* stream) {
  if (options.json) {
    PrintJson({{"bytes", summary.bytes},
               {"simulated_ns", static_cast<std::uint64_t>(summary.time.count())},
               {"gbps", summary.gbps()},
               {"frames", summary.frames},
               {"frames_lost", summary.frames_lost}});
    return;
  }
  PrintLine(stream, "Copied {} by {} in {} of simulated time: {:.1f} Gb/s, {}, {} lost.",
            FormatBytes(summary.bytes), ToString(options.opcode), FormatTime(summary.time),
            summary.gbps(), FormatCount(summary.frames, "frame"), summary.frames_lost);
}

}  // namespace

Result<void> Copy(const CopyOptions& options, const FabricPlan& fabric) {
  SKERRY_RETURN_IF_ERROR(RequireTwoNics(fabric, "copy"));
  SKERRY_ASSIGN_OR_RETURN(const auto source, Source::Open(options.source));
  SKERRY_ASSIGN_OR_RETURN(const auto destination,
                          Destination::Open(options.destination, source->permissions()));
  if (options.json && destination->is_standard_output()) {
    return BadInput("--json and DST cannot both have standard output");
  }
  Summary summary;
  SKERRY_RETURN_IF_ERROR(Testbed::Run(fabric, [&](Testbed& testbed) -> Result<void> {
    SKERRY_ASSIGN_OR_RETURN(summary, Transfer(testbed, options, *source, *destination));
    return {};
  }));
  SKERRY_RETURN_IF_ERROR(destination->Commit());
  Report(options, summary, destination->is_standard_output() ? stderr : stdout);
  return {};
}

}  // namespace skerry::cli
