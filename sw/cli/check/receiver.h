#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sw/cli/base/testbed.h"

namespace skerry::cli {

// The receiver counts each frame under exactly one of these.
enum class Reception { kIcrcOk, kNotRocev2, kIcrcBad, kBadLength, kPause };

// Feeds frames to the first NIC, and learns from its counters what it made of each.
class Receiver {
 public:
  using Frame = std::span<const std::byte>;

  explicit Receiver(Testbed& testbed) : testbed_(testbed) {}

  // Frames that all fare alike go in back to back, which is far quicker. If they turn out not to,
  // they go in again one by one.
  Result<std::vector<Reception>> Receive(std::span<const Frame> frames);

 private:
  static constexpr std::size_t kReceptions = 5;

  // What became of all the frames, or nothing if they fared differently.
  Result<std::optional<Reception>> ReceiveTogether(std::span<const Frame> frames);

  Testbed& testbed_;
  std::array<std::uint64_t, kReceptions> counts_{};
};

}  // namespace skerry::cli
