#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"

// What two hosts say to each other. docs/two-hosts.md has the encoding.
namespace skerry::cli {

enum class Kind : std::uint8_t {
  kPulse,      // The sender is alive.
  kFailure,    // Text: why it gives up.
  kHello,      // Its largest MTU, whether its NIC is simulated, its MAC. Text: the command.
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

struct Message {
  Kind kind{};
  std::vector<std::uint64_t> numbers{};  // As many as its kind has.
  std::string text{};
};

// What a stream starts with: a mark, and the version of all that follows.
std::string Preamble();
std::string Encode(const Message& message);

// Cuts a stream of any bytes into messages.
class Decoder {
 public:
  void Add(std::string_view bytes) { bytes_ += bytes; }
  // Empty until a whole one is there.
  Result<std::optional<Message>> Next();

 private:
  Result<void> TakePreamble();

  std::string bytes_;
  bool started_ = false;
};

Error BrokenProtocol(const std::string& how);

// The peer's text, fit for a terminal.
std::string Printable(std::string text);

}  // namespace skerry::cli
