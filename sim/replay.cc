#include "sim/replay.h"

#include "sim/nic/engine.h"
#include "sim/player.h"
#include "sim/recording/file.h"

namespace skerry::sim {

std::string RtlName() { return kRtlName; }

Result<RecordingInfo> InspectRecording(const std::string& path) {
  SKERRY_ASSIGN_OR_RETURN(const auto file, recording::File::Open(path));
  SKERRY_ASSIGN_OR_RETURN(const recording::Reader reader, ReadToEnd(file));
  return InfoOf(reader);
}

Result<ReplayResult> Replay(const std::string& path, const ReplayOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const auto file, recording::File::Open(path));
  return Play(file, options);
}

}  // namespace skerry::sim
