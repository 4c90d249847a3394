#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "driver/work.h"
#include "sw/onesided/internal/walk.h"
#include "sw/onesided/types.h"

namespace skerry::onesided::internal {

// As many as fit the descriptor that an inline Message needs anyway.
inline constexpr std::uint32_t kMaxSges = 6;
using SgeStore = std::array<Sge, kMaxSges>;

// Cuts a put or get into work requests: one for each run that is contiguous at the target, and more
// where that has too many local pieces or is too long. Both walks must hold as many bytes.
class Transfer {
 public:
  static constexpr std::uint64_t kMaxRequestBytes = std::uint64_t{1} << 30;

  static bool GoesInline(Operation operation, std::uint64_t bytes) {
    return operation == Operation::kPut && bytes <= kMaxDataBytes;
  }

  // `local` counts from `memory`, which the NIC knows as `local_start` unless it goes inline.
  Transfer(Operation operation, const std::byte* memory, const Sge& local_start, const Walk& local,
           const RemoteAddress& remote_start, const Walk& remote);

  bool done() const { return run_.bytes == 0 && remote_.left() == 0; }

  // The request points into `sges` or into this object.
  SendRequest Next(SgeStore& sges);

 private:
  Opcode opcode_;
  Sge local_start_;
  Walk local_;
  RemoteAddress remote_start_;
  Walk remote_;
  Extent run_{};  // What is left of the target's current piece.
  std::array<std::byte, kMaxDataBytes> gathered_{};
  std::size_t gathered_bytes_ = 0;
  std::size_t gathered_sent_ = 0;
};

}  // namespace skerry::onesided::internal
