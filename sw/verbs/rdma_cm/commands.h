#pragma once

#include <cstddef>
#include <span>

namespace skerry::verbs::rdma_cm {

// Does what a write of `command` to the channel asks for, or refuses.
void Execute(int reader, std::span<const std::byte> command);

}  // namespace skerry::verbs::rdma_cm
