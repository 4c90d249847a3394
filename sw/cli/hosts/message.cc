#include "sw/cli/hosts/message.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

constexpr std::string_view kMark = "SKERRY";
constexpr std::uint64_t kVersion = 1;
constexpr std::size_t kVersionBytes = 2;
constexpr std::size_t kLengthBytes = 4;
constexpr std::size_t kNumberBytes = 8;
constexpr std::size_t kMaxTextBytes = 1 << 16;
constexpr std::array<std::size_t, 12> kNumbersOfKind{0, 0, 3, 0, 0, 2, 2, 0, 1, 0, 0, 1};
static_assert(kNumbersOfKind.size() == static_cast<std::size_t>(Kind::kResult) + 1);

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

std::string Preamble() { return std::string(kMark) + BigEndian(kVersion, kVersionBytes); }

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
  if (!kMark.starts_with(rest.substr(0, kMark.size()))) {
    return Failed(fmt::format("the peer is not skerry copy or bench: it began with '{}'",
                              Printable(bytes_.substr(0, 24))));
  }
  if (rest.size() < kMark.size() + kVersionBytes) {
    return {};
  }
  rest.remove_prefix(kMark.size());
  if (const std::uint64_t version = TakeNumber(rest, kVersionBytes); version != kVersion) {
    return Failed(
        fmt::format("the peer speaks version {} of the protocol, and this skerry speaks {}",
                    version, kVersion));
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
  if (kind >= kNumbersOfKind.size() || length > kMaxTextBytes) {
    return BrokenProtocol(fmt::format("a message of kind {} has {} bytes", kind, length));
  }
  if (rest.size() < kNumbersOfKind[kind] * kNumberBytes + length) {
    return std::nullopt;
  }
  Message message{static_cast<Kind>(kind)};
  while (message.numbers.size() < kNumbersOfKind[kind]) {
    message.numbers.push_back(TakeNumber(rest, kNumberBytes));
  }
  message.text = rest.substr(0, length);
  bytes_.erase(0, bytes_.size() - rest.size() + length);
  return std::optional(std::move(message));
}

Error BrokenProtocol(const std::string& how) {
  return Failed("the peer broke the protocol: " + how);
}

std::string Printable(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

}  // namespace skerry::cli
