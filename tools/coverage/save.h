#pragma once

class VerilatedContext;

namespace skerry {

// Adds the context's coverage points to this process's file among the test's outputs. Every model
// that is built for coverage calls it before it ends.
void SaveCoverage(VerilatedContext& context);

}  // namespace skerry
