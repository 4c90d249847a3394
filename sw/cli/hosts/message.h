#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sw/meeting/message.h"

// What the two ends of a command say to each other. docs/two-hosts.md has the encoding.
namespace skerry::cli {

using meeting::BrokenProtocol;
using meeting::Message;
using meeting::OutOfTurn;
using meeting::Printable;

struct Kind {
  enum Value : std::uint8_t {
    kHello = 2,  // Its largest MTU, whether its NIC is simulated, its MAC. Text: the command.
    kEndpoints,  // Text: an encoded Endpoint for each queue pair.
    kReady,
    kCopy,    // The operation, SRC's permissions.
    kPiece,   // Its size, its CRC-32.
    kTaken,   // The oldest piece's memory is free.
    kEnd,     // The nanoseconds that the sender timed, or 0.
    kFigure,  // Text: the next one to measure, or none.
    kTimed,   // The sender's clock has stopped.
    kResult,  // The sender's figure as the bits of a double, or 0. Its requests have completed.
  };
};

inline constexpr std::array<std::size_t, 12> kNumbersOfKind{0, 0, 3, 0, 0, 2, 2, 0, 1, 0, 0, 1};
static_assert(kNumbersOfKind.size() == Kind::kResult + 1);

inline constexpr meeting::Protocol kProtocol{.mark = "SKERRY",
                                             .version = 1,
                                             .speaker = "skerry copy or bench",
                                             .numbers_of_kind = kNumbersOfKind,
                                             .max_waiting = 64};

}  // namespace skerry::cli
