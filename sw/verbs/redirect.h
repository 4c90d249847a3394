#pragma once

#include <array>

namespace skerry::verbs {

using PathRoom = std::array<char, 1024>;

// The path to give libc in place of the program's: `path` itself, or one written into `room`.
// Every process calls it for every path, also null ones and from signal handlers, so it does not
// lock, allocate or change errno.
const char* Redirect(const char* path, PathRoom& room) noexcept;

}  // namespace skerry::verbs
