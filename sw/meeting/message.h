#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/result.h"

// The framing of what two hosts say to each other. docs/two-hosts.md has the encoding.
namespace skerry::meeting {

// Every protocol starts with these two kinds, which have no numbers.
inline constexpr std::uint8_t kPulse = 0;    // The sender is alive.
inline constexpr std::uint8_t kFailure = 1;  // Text: why it gives up.

struct Protocol {
  std::string_view mark;  // With the version, what each stream starts with.
  std::uint16_t version = 0;
  std::string_view speaker;                      // Completes "the peer is not ...".
  std::span<const std::size_t> numbers_of_kind;  // How many a message of each kind has.
  std::size_t max_waiting = 0;  // More messages than a sound peer sends without an answer.
};

struct Message {
  std::uint8_t kind = kPulse;
  std::vector<std::uint64_t> numbers{};  // As many as its kind has.
  std::string text{};
};

std::string Preamble(const Protocol& protocol);
std::string Encode(const Message& message);

// Cuts a stream of any bytes into messages.
class Decoder {
 public:
  explicit Decoder(const Protocol& protocol) : protocol_(protocol) {}

  void Add(std::string_view bytes) { bytes_ += bytes; }
  // Empty until a whole one is there. Fails with kUnsupported for another protocol or version.
  Result<std::optional<Message>> Next();

 private:
  Result<void> TakePreamble();

  Protocol protocol_;
  std::string bytes_;
  bool started_ = false;
};

Error BrokenProtocol(const std::string& how);
Error OutOfTurn(const Message& message);

// The peer's text, fit for a terminal.
std::string Printable(std::string text);
// Such as "0.25 s".
std::string InSeconds(std::chrono::milliseconds time);

}  // namespace skerry::meeting
