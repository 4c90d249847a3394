// The rules of ibv_modify_qp.

#pragma once

#include <infiniband/verbs.h>

#include "driver/device.h"
#include "driver/queue_pair.h"

namespace skerry::verbs {

// Refuses a move that does not exist, and a mask that lacks or adds an attribute for that move.
void CheckTransition(ibv_qp_type type, ibv_qp_state from, ibv_qp_state to, int mask);

// `current` with the attributes that `mask` names taken from `given`.
ibv_qp_attr Merge(ibv_qp_attr current, const ibv_qp_attr& given, int mask);

// The same for the driver's attributes. It checks what the driver cannot, and resolves a new path.
QueuePairAttributes Apply(Device& device, QueuePairAttributes current, const ibv_qp_attr& given,
                          int mask);

}  // namespace skerry::verbs
