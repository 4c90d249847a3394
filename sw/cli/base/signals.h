#pragma once

#include "driver/result.h"

namespace skerry::cli {

// From now on, a signal that would end the process only asks it to stop, and makes blocked system
// calls fail. Commands can then complete their recordings and remove what is half written.
void CatchStopSignals();

bool StopRequested();
// Fails once a stop has been asked for.
Result<void> CheckNotStopped();

// Dies of the signal that asked, if one did, so that the parent sees the true cause.
void DieIfStopped();

}  // namespace skerry::cli
