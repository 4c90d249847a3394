// Included ahead of Verilator's runtime.

#pragma once

#include <fstcpp/fstcpp_assertion.h>

// One of the FST writer's debug checks compares a file position, and would abort the program on a
// full disk. The simulator checks the finished file instead.
#undef FST_DCHECK_EQ
#define FST_DCHECK_EQ(a, b)
