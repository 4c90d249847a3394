#include "sw/cli/report/report.h"

#include <memory>
#include <span>

#include "sim/timeline/tracer.h"
#include "sw/cli/base/paths.h"
#include "sw/cli/copy/files.h"
#include "sw/cli/replay/replay.h"
#include "sw/cli/report/page.h"

namespace skerry::cli {

Result<bool> Report(const ReportOptions& options) {
  SKERRY_RETURN_IF_ERROR(
      RequireDistinct({{"RECORDING", options.recording},
                       {"--out", options.out == "-" ? "/dev/stdout" : options.out}}));
  SKERRY_ASSIGN_OR_RETURN(const auto destination, Destination::Open(options.out, 0666));
  const auto page = std::make_shared<report::Page>();
  SKERRY_ASSIGN_OR_RETURN(
      const sim::ReplayResult replay,
      ReplayRecording(options.recording, {.probes{sim::timeline::MakeTracer(page)}}));
  const std::string html =
      page->Draw(options.recording.substr(options.recording.rfind('/') + 1), replay);
  SKERRY_RETURN_IF_ERROR(destination->Append(std::as_bytes(std::span(html))));
  SKERRY_RETURN_IF_ERROR(destination->Commit());
  return !replay.difference && (!replay.failure || replay.recording.failure);
}

}  // namespace skerry::cli
