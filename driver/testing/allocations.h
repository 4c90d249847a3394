#pragma once

#include <cstddef>

namespace skerry {

// How often this thread has called operator new.
std::size_t AllocationsSoFar();

}  // namespace skerry
