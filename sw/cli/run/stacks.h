#pragma once

namespace skerry::cli {

// Sets the variables that make UCX, libfabric and Open MPI use simulated NICs, and bear with their
// speed. Those that the user has set stay.
void ConfigureStacks();

}  // namespace skerry::cli
