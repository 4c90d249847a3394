#pragma once

#include <memory>

#include "driver/result.h"
#include "sim/recording/file.h"
#include "sim/recording/reader.h"
#include "sim/replay.h"

namespace skerry::sim {

// Checks the whole file.
Result<recording::Reader> ReadToEnd(const std::shared_ptr<const recording::File>& file);
RecordingInfo InfoOf(const recording::Reader& whole);

// Replay, for a file that is open already.
Result<ReplayResult> Play(const std::shared_ptr<const recording::File>& file,
                          const ReplayOptions& options);

}  // namespace skerry::sim
