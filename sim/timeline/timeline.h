#pragma once

#include <memory>
#include <string>

#include "driver/result.h"
#include "sim/probe.h"

namespace skerry::sim {

// A probe that writes a timeline for Perfetto as the run goes: see docs/timeline.md. Fails with kIo
// if the file cannot be created, and so does its Finish if the file could not be written whole.
Result<std::shared_ptr<Probe>> CreateTimeline(const std::string& path);

}  // namespace skerry::sim
