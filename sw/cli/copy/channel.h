#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "driver/skerry.h"
#include "sw/cli/base/testbed.h"

namespace skerry::cli {

// Carries pieces of a stream, in order, from the first NIC's host to the second's.
class Channel {
 public:
  // Enough to keep the link full, and no more: a lost frame can cost all that follows it.
  static constexpr std::size_t kPieceBytes = std::size_t{64} << 10;
  static constexpr std::uint32_t kPiecesInFlight = 4;

  // `opcode` is kWrite, kRead or kSend.
  static Result<Channel> Open(Testbed& testbed, Opcode opcode, std::optional<Mtu> mtu);

  bool has_room() const { return started_ - finished_ < kPiecesInFlight; }
  bool empty() const { return started_ == finished_; }

  // Where the next piece goes before Start. Only while there is room.
  std::span<std::byte> next_piece() const;
  Result<void> Start(std::size_t size);

  // Waits for the oldest piece, and returns it from the far host's memory, valid until Start.
  Result<std::span<const std::byte>> Finish();

 private:
  struct End {
    MemoryRegion memory;
    CompletionQueue completions;
    QueuePair queue_pair;
  };

  static Result<End> OpenEnd(Testbed& testbed, Node& node);
  static std::size_t OffsetOf(std::uint64_t piece) { return piece % kPiecesInFlight * kPieceBytes; }

  Channel(Testbed& testbed, Opcode opcode, End from, End to);

  Testbed* testbed_;
  Opcode opcode_;
  End from_;
  End to_;
  std::array<std::size_t, kPiecesInFlight> sizes_{};
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
};

}  // namespace skerry::cli
