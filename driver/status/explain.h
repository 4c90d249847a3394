#pragma once

#include <span>

#include "driver/status/status.h"
#include "driver/status/view.h"

namespace skerry::status {

// With `stood_still`, the caller has seen nothing move for a while, so no packet is on its way.
Status Explain(std::span<const Nic> nics, bool stood_still = false);

}  // namespace skerry::status
