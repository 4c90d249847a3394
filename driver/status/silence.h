#pragma once

#include "driver/status/status.h"
#include "driver/status/view.h"

namespace skerry::status {

// Adds why nothing leaves this NIC, if that is so.
void ExplainPort(const Nic& nic, Finding& finding);

// Adds why a reliable connection's oldest packet has had no answer. Unless that is `overdue`, it
// may be on its way, and only what is certain to stop it counts.
void ExplainSilence(const Ends& ends, bool overdue, Finding& finding);

}  // namespace skerry::status
