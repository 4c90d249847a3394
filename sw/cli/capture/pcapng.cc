// libpcap is no help here: it refuses a pcapng file whose interfaces differ in link type or snap
// length, or whose sections differ in byte order, and it does not tell of an FCS.

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "sw/cli/capture/format.h"

namespace skerry::capture {
namespace {

constexpr std::uint32_t kSectionBlock = 0x0A0D0D0A;
constexpr std::uint32_t kInterfaceBlock = 1;
constexpr std::uint32_t kObsoletePacketBlock = 2;
constexpr std::uint32_t kSimplePacketBlock = 3;
constexpr std::uint32_t kEnhancedPacketBlock = 6;
constexpr std::uint32_t kByteOrderMagic = 0x1A2B3C4D;
constexpr std::uint32_t kInterfaceFcsOption = 13;
constexpr std::uint32_t kPacketFlagsOption = 2;
constexpr std::uint32_t kFlagsFcsLength = 0x1E0;

// A block is its type, its length, a body, and its length again.
constexpr std::size_t kBodyOffset = 8;
constexpr std::size_t kFramingBytes = 12;
constexpr std::size_t kMaxBlockBytes = std::size_t{128} << 20;
constexpr std::size_t kStepBytes = std::size_t{1} << 20;

constexpr std::size_t Padded(std::size_t size) { return (size + 3) & ~std::size_t{3}; }

class Pcapng : public Format {
 public:
  explicit Pcapng(std::unique_ptr<Input> input) : input_(std::move(input)) {}

  Result<std::optional<Packet>> Next() override {
    while (true) {
      SKERRY_ASSIGN_OR_RETURN(const bool found, ReadBlock());
      if (!found) {
        return std::nullopt;
      }
      switch (Number(0, 4)) {
        case kSectionBlock:
          SKERRY_RETURN_IF_ERROR(StartSection());
          break;
        case kInterfaceBlock:
          SKERRY_RETURN_IF_ERROR(AddInterface());
          break;
        case kEnhancedPacketBlock:
          return TakePacket(4);
        case kObsoletePacketBlock:
          return TakePacket(2);
        case kSimplePacketBlock:
          return TakeSimplePacket();
        default:  // Names, statistics, secrets and the like.
          break;
      }
    }
  }

 private:
  struct Interface {
    int link_type;
    std::size_t snap_length;  // Zero: none.
    bool has_fcs;
  };

  Result<bool> ReadBlock() {
    block_start_ += block_.size();
    block_.resize(kFramingBytes);
    SKERRY_ASSIGN_OR_RETURN(const auto head, input_->Read(block_));
    if (head == 0) {
      return false;
    }
    if (head < kFramingBytes) {
      return Truncated();
    }
    if (Number(0, 4) == kSectionBlock && Number(kBodyOffset, 4) != kByteOrderMagic) {
      big_endian_ = !big_endian_;
      if (Number(kBodyOffset, 4) != kByteOrderMagic) {
        return Broken("starts a section without the byte-order magic");
      }
    }
    const std::size_t size = Number(4, 4);
    if (size < kFramingBytes || size % 4 != 0 || size > kMaxBlockBytes) {
      return Broken(fmt::format("has an impossible length of {} bytes", size));
    }
    // In steps, since a damaged length would otherwise cost memory that the file does not fill.
    for (std::size_t filled = head; filled < size; filled = block_.size()) {
      block_.resize(std::min(size, filled + kStepBytes));
      SKERRY_ASSIGN_OR_RETURN(const auto step, input_->Read(std::span(block_).subspan(filled)));
      if (filled + step < block_.size()) {
        return Truncated();
      }
    }
    if (Number(size - 4, 4) != size) {
      return Broken("gives two different lengths");
    }
    return true;
  }

  Result<void> StartSection() {
    SKERRY_RETURN_IF_ERROR(NeedBody(16));
    if (const auto major = Number(kBodyOffset + 4, 2); major != 1) {
      return Broken(fmt::format("starts a section of the unknown version {}", major));
    }
    interfaces_.clear();
    return {};
  }

  Result<void> AddInterface() {
    SKERRY_RETURN_IF_ERROR(NeedBody(8));
    interfaces_.push_back({.link_type = static_cast<int>(Number(kBodyOffset, 2)),
                           .snap_length = Number(kBodyOffset + 4, 4),
                           .has_fcs = Option(kBodyOffset + 8, kInterfaceFcsOption) != 0});
    return {};
  }

  Result<std::optional<Packet>> TakePacket(std::size_t interface_bytes) {
    constexpr std::size_t kFixedBytes = 20;
    constexpr std::size_t kData = kBodyOffset + kFixedBytes;
    SKERRY_RETURN_IF_ERROR(NeedBody(kFixedBytes));
    SKERRY_ASSIGN_OR_RETURN(const auto link, FindInterface(Number(kBodyOffset, interface_bytes)));
    const std::size_t size = Number(kBodyOffset + 12, 4);
    SKERRY_RETURN_IF_ERROR(NeedBody(kFixedBytes + size));
    const auto flags = Option(kData + Padded(size), kPacketFlagsOption);
    return Packet{.link_type = link.link_type,
                  .bytes = std::span(block_).subspan(kData, size),
                  .wire_size = Number(kBodyOffset + 16, 4),
                  .has_fcs = link.has_fcs || (flags & kFlagsFcsLength) != 0};
  }

  Result<std::optional<Packet>> TakeSimplePacket() {
    SKERRY_RETURN_IF_ERROR(NeedBody(4));
    SKERRY_ASSIGN_OR_RETURN(const auto link, FindInterface(0));
    const std::size_t wire_size = Number(kBodyOffset, 4);
    const auto size = link.snap_length == 0 ? wire_size : std::min(wire_size, link.snap_length);
    SKERRY_RETURN_IF_ERROR(NeedBody(4 + size));
    return Packet{.link_type = link.link_type,
                  .bytes = std::span(block_).subspan(kBodyOffset + 4, size),
                  .wire_size = wire_size,
                  .has_fcs = link.has_fcs};
  }

  Result<Interface> FindInterface(std::size_t index) const {
    if (index >= interfaces_.size()) {
      return Broken(fmt::format("names interface {}, which its section does not describe", index));
    }
    return interfaces_[index];
  }

  // The value of a numeric option in the list at `offset`, or zero.
  std::uint32_t Option(std::size_t offset, std::uint32_t code) const {
    const std::size_t end = block_.size() - 4;
    while (offset + 4 <= end && Number(offset, 2) != 0) {
      const std::size_t size = Number(offset + 2, 2);
      if (Number(offset, 2) == code && size <= 4 && offset + 4 + size <= end) {
        return Number(offset + 4, size);
      }
      offset += 4 + Padded(size);
    }
    return 0;
  }

  std::uint32_t Number(std::size_t offset, std::size_t size) const {
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < size; ++i) {
      const std::byte next = block_[offset + (big_endian_ ? i : size - 1 - i)];
      value = value << 8 | std::to_integer<std::uint32_t>(next);
    }
    return value;
  }

  Result<void> NeedBody(std::size_t size) const {
    if (block_.size() - kFramingBytes < size) {
      return Broken("is too short for what it claims to hold");
    }
    return {};
  }

  Error Truncated() const { return Broken("is truncated: the file ends inside it"); }

  Error Broken(const std::string& fault) const {
    return {ErrorCode::kInvalidArgument,
            fmt::format("the pcapng block at byte {} {}", block_start_, fault)};
  }

  std::unique_ptr<Input> input_;
  std::vector<std::byte> block_;
  std::uint64_t block_start_ = 0;
  bool big_endian_ = false;
  std::vector<Interface> interfaces_;
};

}  // namespace

std::unique_ptr<Format> OpenPcapng(std::unique_ptr<Input> input) {
  return std::make_unique<Pcapng>(std::move(input));
}

}  // namespace skerry::capture
