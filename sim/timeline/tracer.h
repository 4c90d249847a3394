#pragma once

#include <memory>

#include "sim/probe.h"
#include "sim/timeline/records.h"

namespace skerry::sim::timeline {

// A probe that follows work requests and frames by the NICs' pins alone, and tells the listener of
// each. It keeps only what is under way.
std::shared_ptr<Probe> MakeTracer(std::shared_ptr<Listener> listener);

}  // namespace skerry::sim::timeline
