#pragma once

namespace skerry {

// Two threads add to `count` with nothing to order them.
void Race(int& count);

}  // namespace skerry
