#pragma once

#include "driver/remote/descriptor.h"
#include "driver/result.h"

namespace skerry::cli {

// Adds the verbs library to this process's LD_PRELOAD, behind whatever is there. The variable may
// name it by the returned descriptor, so keep that open.
Result<remote::Descriptor> PreloadVerbsLibrary();

}  // namespace skerry::cli
