#include "sim/link/capture.h"

#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

namespace skerry::sim {
namespace {

// Integers are in this machine's byte order, which the magic number declares.
constexpr std::uint32_t kSectionHeaderBlock = 0x0A0D'0D0A;
constexpr std::uint32_t kInterfaceBlock = 1;
constexpr std::uint32_t kEnhancedPacketBlock = 6;
constexpr std::uint32_t kByteOrderMagic = 0x1A2B'3C4D;
constexpr std::uint16_t kMajorVersion = 1;
constexpr std::uint16_t kMinorVersion = 0;
constexpr std::int64_t kUnknownSectionLength = -1;
constexpr std::uint16_t kEthernet = 1;
constexpr std::uint32_t kSnapLength = 262'144;

constexpr std::uint16_t kEndOfOptions = 0;
constexpr std::uint16_t kComment = 1;
constexpr std::uint16_t kInterfaceName = 2;
constexpr std::uint16_t kApplication = 4;
constexpr std::uint16_t kTimeResolution = 9;
constexpr std::string_view kNanoseconds = "\x09";

Error WriteError(const std::string& path, int error) {
  return {ErrorCode::kIo,
          "cannot write the capture " + path + ": " + std::generic_category().message(error)};
}

}  // namespace

Capture::Capture(std::string path, File file) : path_(std::move(path)), file_(std::move(file)) {}

template <typename Integer>
void Capture::Put(Integer value) {
  block_.resize(block_.size() + sizeof(value));
  std::memcpy(&block_[block_.size() - sizeof(value)], &value, sizeof(value));
}

Result<Capture> Capture::Create(const std::string& path, std::span<const std::string> senders) {
  File file(std::fopen(path.c_str(), "wbe"), &std::fclose);
  if (!file) {
    return WriteError(path, errno);
  }
  Capture capture(path, std::move(file));

  capture.BeginBlock(kSectionHeaderBlock);
  capture.Put(kByteOrderMagic);
  capture.Put(kMajorVersion);
  capture.Put(kMinorVersion);
  capture.Put(kUnknownSectionLength);
  capture.PutOption(kApplication, "Skerry simulator");
  capture.PutOption(kEndOfOptions, {});
  capture.EndBlock();

  for (const std::string& sender : senders) {
    capture.AddSender(sender);
  }

  // A full disk should be known before the run, not after it.
  if (std::fflush(capture.file_.get()) != 0) {
    return WriteError(path, errno);
  }
  return capture;
}

std::size_t Capture::AddSender(std::string_view name) {
  BeginBlock(kInterfaceBlock);
  Put(kEthernet);
  Put(std::uint16_t{0});
  Put(kSnapLength);
  PutOption(kInterfaceName, name);
  PutOption(kTimeResolution, kNanoseconds);
  PutOption(kEndOfOptions, {});
  EndBlock();
  return senders_++;
}

void Capture::Add(std::size_t sender, Time time, std::span<const std::byte> frame,
                  std::string_view comment) {
  const auto nanoseconds = static_cast<std::uint64_t>(time.count());
  const auto length = static_cast<std::uint32_t>(frame.size());
  BeginBlock(kEnhancedPacketBlock);
  Put(static_cast<std::uint32_t>(sender));
  Put(static_cast<std::uint32_t>(nanoseconds >> 32));
  Put(static_cast<std::uint32_t>(nanoseconds));
  Put(length);  // As captured.
  Put(length);  // On the wire.
  PutPadded(frame);
  if (!comment.empty()) {
    PutOption(kComment, comment);
    PutOption(kEndOfOptions, {});
  }
  EndBlock();
}

Result<void> Capture::Close() {
  if (file_ && std::fclose(file_.release()) != 0 && error_ == 0) {
    error_ = errno;
  }
  if (error_ != 0) {
    return WriteError(path_, error_);
  }
  return {};
}

void Capture::BeginBlock(std::uint32_t type) {
  block_.clear();
  Put(type);
  Put(std::uint32_t{0});  // EndBlock knows the length.
}

void Capture::PutPadded(std::span<const std::byte> bytes) {
  block_.insert(block_.end(), bytes.begin(), bytes.end());
  block_.resize((block_.size() + 3) / 4 * 4);
}

void Capture::PutOption(std::uint16_t code, std::string_view value) {
  Put(code);
  Put(static_cast<std::uint16_t>(value.size()));
  PutPadded(std::as_bytes(std::span(value)));
}

void Capture::EndBlock() {
  const auto length = static_cast<std::uint32_t>(block_.size() + sizeof(std::uint32_t));
  Put(length);
  std::memcpy(&block_[sizeof(std::uint32_t)], &length, sizeof(length));
  if (file_ && error_ == 0 && std::fwrite(block_.data(), block_.size(), 1, file_.get()) != 1) {
    error_ = errno;
  }
}

}  // namespace skerry::sim
