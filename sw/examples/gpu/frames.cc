#include "sw/examples/gpu/frames.h"

#include <algorithm>
#include <span>
#include <string>

namespace skerry::gpu::examples {

std::vector<std::byte> MakeFrame(const MacAddress& from, std::uint32_t size, std::uint32_t number) {
  std::vector<std::byte> frame(6, std::byte{0xFF});
  std::ranges::copy(std::as_bytes(std::span(from.bytes())), std::back_inserter(frame));
  const std::uint64_t rest = std::uint64_t{kEtherType} << 32 | number;
  for (int shift = 40; shift >= 0; shift -= 8) {
    frame.push_back(static_cast<std::byte>(rest >> shift));
  }
  frame.resize(size);
  return frame;
}

Result<Buffer> StageFrames(Processor& processor, const Context& context, Place place,
                           const MacAddress& from, std::uint32_t size, std::uint32_t count) {
  if (size < kMinFrameBytes || size > Raw(Mtu::k4096)) {
    return Error(ErrorCode::kInvalidArgument,
                 "size is " + std::to_string(size) + ", and a frame has 14 to 4096 bytes");
  }
  if (count == 0 || count > kMaxBlockThreads) {
    return Error(ErrorCode::kInvalidArgument,
                 "threads is " + std::to_string(count) + ", and a block has 1 to 1024");
  }
  SKERRY_ASSIGN_OR_RETURN(Buffer frames,
                          Buffer::Allocate(context, std::size_t{size} * count, place));
  for (std::uint32_t number = 0; number < count; ++number) {
    if (!processor.Write(frames.data() + std::size_t{number} * size,
                         MakeFrame(from, size, number))) {
      return Error(ErrorCode::kDeviceFailure, "cannot write the GPU's memory");
    }
  }
  return frames;
}

}  // namespace skerry::gpu::examples
