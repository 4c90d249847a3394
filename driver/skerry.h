#pragma once

// The whole driver. The headers below are its public interface.

#include "driver/address.h"           // IWYU pragma: export
#include "driver/address_handle.h"    // IWYU pragma: export
#include "driver/bus.h"               // IWYU pragma: export
#include "driver/completion_queue.h"  // IWYU pragma: export
#include "driver/congestion.h"        // IWYU pragma: export
#include "driver/device.h"            // IWYU pragma: export
#include "driver/endpoint.h"          // IWYU pragma: export
#include "driver/exported_queues.h"   // IWYU pragma: export
#include "driver/memory.h"            // IWYU pragma: export
#include "driver/memory_window.h"     // IWYU pragma: export
#include "driver/nic_memory.h"
#include "driver/program.h"
#include "driver/program_objects.h"
#include "driver/queue_pair.h"            // IWYU pragma: export
#include "driver/queue_pair_pool.h"       // IWYU pragma: export
#include "driver/raw_receive_queue.h"     // IWYU pragma: export
#include "driver/result.h"                // IWYU pragma: export
#include "driver/shared_receive_queue.h"  // IWYU pragma: export
#include "driver/stream_port.h"
#include "driver/types.h"  // IWYU pragma: export
#include "driver/work.h"   // IWYU pragma: export
