#pragma once

#include "driver/status/status.h"
#include "driver/status/view.h"

namespace skerry::status {

// For a queue pair that HasFailed. It leaves the state of its completion queues to the caller.
Finding ExplainFailure(const Ends& ends);

// Adds what was wrong with the last request that `receiver` refused as invalid, and returns false
// if it knows of none. `sender` may be null.
bool ExplainInvalidRequest(const Qp& receiver, const Qp* sender, Finding& finding);

}  // namespace skerry::status
