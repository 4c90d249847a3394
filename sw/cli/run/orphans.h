#pragma once

#include <sys/types.h>

#include <chrono>
#include <set>

namespace skerry::cli {

// From now on, a descendant whose parent ends becomes a child of this process.
void AdoptOrphans();

std::set<pid_t> Children();

// Ends and reaps every child but the `spared`, and those that it adopts on the way: with SIGTERM,
// and once `grace` has passed with SIGKILL.
void EndChildren(std::chrono::milliseconds grace, const std::set<pid_t>& spared = {});

}  // namespace skerry::cli
