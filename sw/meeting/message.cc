#include "sw/meeting/message.h"

#include <algorithm>
#include <sstream>

namespace skerry::meeting {
namespace {

constexpr std::size_t kVersionBytes = 2;
constexpr std::size_t kLengthBytes = 4;
constexpr std::size_t kNumberBytes = 8;
constexpr std::size_t kMaxTextBytes = 1 << 16;

std::string BigEndian(std::uint64_t number, std::size_t size) {
  std::string bytes;
  while (size-- > 0) {
    bytes += static_cast<char>(number >> 8 * size);
  }
  return bytes;
}

std::uint64_t TakeNumber(std::string_view& bytes, std::size_t size) {
  std::uint64_t number = 0;
  for (const char byte : bytes.substr(0, size)) {
    number = number << 8 | static_cast<std::uint8_t>(byte);
  }
  bytes.remove_prefix(size);
  return number;
}

}  // namespace

std::string Preamble(const Protocol& protocol) {
  return std::string(protocol.mark) + BigEndian(protocol.version, kVersionBytes);
}

std::string Encode(const Message& message) {
  const std::string text = message.text.substr(0, kMaxTextBytes);
  std::string bytes = static_cast<char>(message.kind) + BigEndian(text.size(), kLengthBytes);
  for (const std::uint64_t number : message.numbers) {
    bytes += BigEndian(number, kNumberBytes);
  }
  return bytes + text;
}

Result<void> Decoder::TakePreamble() {
  std::string_view rest = bytes_;
  const std::string_view mark = protocol_.mark;
  if (!mark.starts_with(rest.substr(0, mark.size()))) {
    return Error(ErrorCode::kUnsupported, "the peer is not " + std::string(protocol_.speaker) +
                                              ": it began with '" +
                                              Printable(bytes_.substr(0, 24)) + "'");
  }
  if (rest.size() < mark.size() + kVersionBytes) {
    return {};
  }
  rest.remove_prefix(mark.size());
  if (const std::uint64_t version = TakeNumber(rest, kVersionBytes); version != protocol_.version) {
    return Error(ErrorCode::kUnsupported, "the peer speaks version " + std::to_string(version) +
                                              " of the protocol, and this end speaks " +
                                              std::to_string(protocol_.version));
  }
  bytes_.erase(0, bytes_.size() - rest.size());
  started_ = true;
  return {};
}

Result<std::optional<Message>> Decoder::Next() {
  if (!started_) {
    SKERRY_RETURN_IF_ERROR(TakePreamble());
  }
  std::string_view rest = bytes_;
  if (!started_ || rest.size() < 1 + kLengthBytes) {
    return std::nullopt;
  }
  const std::uint64_t kind = TakeNumber(rest, 1);
  const std::uint64_t length = TakeNumber(rest, kLengthBytes);
  if (kind >= protocol_.numbers_of_kind.size() || length > kMaxTextBytes) {
    return BrokenProtocol("a message of kind " + std::to_string(kind) + " has " +
                          std::to_string(length) + " bytes");
  }
  if (rest.size() < protocol_.numbers_of_kind[kind] * kNumberBytes + length) {
    return std::nullopt;
  }
  Message message{static_cast<std::uint8_t>(kind)};
  while (message.numbers.size() < protocol_.numbers_of_kind[kind]) {
    message.numbers.push_back(TakeNumber(rest, kNumberBytes));
  }
  message.text = rest.substr(0, length);
  bytes_.erase(0, bytes_.size() - rest.size() + length);
  return std::optional(std::move(message));
}

Error BrokenProtocol(const std::string& how) {
  return {ErrorCode::kIo, "the peer broke the protocol: " + how};
}

Error OutOfTurn(const Message& message) {
  return BrokenProtocol("a message of kind " + std::to_string(message.kind) + " came out of turn");
}

std::string Printable(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

std::string InSeconds(std::chrono::milliseconds time) {
  std::ostringstream out;
  out << std::chrono::duration<double>(time).count() << " s";
  return out.str();
}

}  // namespace skerry::meeting
