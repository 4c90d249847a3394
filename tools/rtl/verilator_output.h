#pragma once

#include <string>

namespace skerry {

// Verilator's runtime is built to print through this: $display, and the text of failed assertions.
[[gnu::format(printf, 1, 2)]] int VerilatorPrintf(const char* format, ...);

// Appends what models print on this thread to `text`. Null restores standard output.
void DivertVerilatorOutput(std::string* text);

}  // namespace skerry
