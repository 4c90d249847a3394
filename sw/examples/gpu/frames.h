#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sw/gpu/host.h"

namespace skerry::gpu::examples {

inline constexpr std::uint16_t kEtherType = 0x88B5;  // For experiments.

// A broadcast with its number behind the header, in four big-endian bytes if they fit.
std::vector<std::byte> MakeFrame(const MacAddress& from, std::uint32_t size, std::uint32_t number);

// Frames 0 to `count` - 1, one behind the other.
Result<Buffer> StageFrames(Processor& processor, const Context& context, Place place,
                           const MacAddress& from, std::uint32_t size, std::uint32_t count);

// The frame of that number, given the first.
SKERRY_DEVICE Local NthFrame(Local first, std::uint32_t number) {
  return {first.address + std::uint64_t{number} * first.length, first.length, first.key};
}

}  // namespace skerry::gpu::examples
