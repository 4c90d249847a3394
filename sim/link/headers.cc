#include "sim/link/headers.h"

#include <netinet/in.h>

#include "sim/base/random.h"

namespace skerry::sim {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::size_t kMacBytes = 6;
constexpr std::size_t kTypeOffset = 12;
constexpr std::size_t kHeaderBytes = 14;
constexpr std::size_t kTaggedHeaderBytes = 18;
constexpr std::uint64_t kVlanType = 0x8100;
constexpr std::uint64_t kIpv4Type = 0x0800;
constexpr std::uint64_t kIpv6Type = 0x86DD;
constexpr std::size_t kIpv4Bytes = 20;
constexpr std::size_t kIpv6Bytes = 40;
constexpr std::size_t kChecksumOffset = 10;
constexpr std::uint64_t kEcnBits = 3;

constexpr std::uint64_t kPauseAddress = 0x0180'C200'0001;
constexpr std::uint64_t kPauseTypeAndOpcode = 0x8808'0101;
constexpr std::size_t kEnablesOffset = 17;
constexpr std::size_t kQuantaOffset = 18;

// Big-endian. Zero if the frame ends first.
std::uint64_t Get(Bytes frame, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  if (offset + size <= frame.size()) {
    for (const std::byte byte : frame.subspan(offset, size)) {
      value = value << 8 | std::to_integer<std::uint64_t>(byte);
    }
  }
  return value;
}

void Put(std::span<std::byte> frame, std::size_t offset, std::size_t size, std::uint64_t value) {
  for (; size > 0; value >>= 8) {
    frame[offset + --size] = static_cast<std::byte>(value);
  }
}

bool IsTagged(Bytes frame) { return Get(frame, kTypeOffset, 2) == kVlanType; }

struct IpHeader {
  // Of the traffic class, in the header's first 16 bits.
  int class_shift() const { return is_v4 ? 0 : 4; }
  std::uint64_t TrafficClass(Bytes frame) const {
    return Get(frame, offset, 2) >> class_shift() & 0xFF;
  }

  std::size_t offset;
  bool is_v4;
};

std::optional<IpHeader> FindIp(Bytes frame) {
  const std::size_t offset = IsTagged(frame) ? kTaggedHeaderBytes : kHeaderBytes;
  const std::uint64_t type = Get(frame, offset - 2, 2);
  if ((type == kIpv4Type && offset + kIpv4Bytes <= frame.size()) ||
      (type == kIpv6Type && offset + kIpv6Bytes <= frame.size())) {
    return IpHeader{offset, type == kIpv4Type};
  }
  return std::nullopt;
}

}  // namespace

std::optional<EthernetHeader> EthernetHeader::Of(Bytes frame) {
  if (frame.size() < (IsTagged(frame) ? kTaggedHeaderBytes : kHeaderBytes)) {
    return std::nullopt;
  }
  return EthernetHeader{.destination = Get(frame, 0, kMacBytes),
                        .source = Get(frame, kMacBytes, kMacBytes),
                        .vlan = IsTagged(frame) ? Get(frame, kHeaderBytes, 2) & 0xFFF : 0};
}

int PriorityOf(Bytes frame) {
  if (const auto ip = FindIp(frame)) {
    return static_cast<int>(ip->TrafficClass(frame) >> 5);
  }
  return IsTagged(frame) ? static_cast<int>(Get(frame, kHeaderBytes, 1) >> 5) : 0;
}

std::uint64_t FlowHash(Bytes frame, std::uint64_t salt) {
  std::uint64_t hash = salt;
  const auto mix = [&](std::size_t offset, std::size_t size) {
    hash = Random(hash).At(Get(frame, offset, size));
  };
  const auto ip = FindIp(frame);
  if (!ip) {
    mix(0, kMacBytes);
    mix(kMacBytes, kMacBytes);
    return hash;
  }
  const std::size_t end = ip->offset + (ip->is_v4 ? kIpv4Bytes : kIpv6Bytes);
  for (std::size_t address = end - (ip->is_v4 ? 8 : 32); address < end; address += 8) {
    mix(address, 8);
  }
  const std::size_t protocol_at = ip->offset + (ip->is_v4 ? 9 : 6);
  mix(protocol_at, 1);
  // Only the first fragment has ports, and all must take one path.
  const bool fragment = ip->is_v4 && (Get(frame, ip->offset + 6, 2) & 0x3FFF) != 0;
  if (const std::uint64_t protocol = Get(frame, protocol_at, 1);
      !fragment && (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP)) {
    mix(ip->is_v4 ? ip->offset + 4 * (Get(frame, ip->offset, 1) & 0xF) : end, 4);
  }
  return hash;
}

Ecn EcnOf(Bytes frame) {
  const auto ip = FindIp(frame);
  const std::uint64_t bits = ip ? ip->TrafficClass(frame) & kEcnBits : 0;
  return bits == 0 ? Ecn::kIncapable : bits == kEcnBits ? Ecn::kMarked : Ecn::kCapable;
}

void MarkCongested(std::span<std::byte> frame) {
  const auto ip = FindIp(frame);
  if (!ip || EcnOf(frame) != Ecn::kCapable) {
    return;
  }
  const std::uint64_t before = Get(frame, ip->offset, 2);
  const std::uint64_t after = before | kEcnBits << ip->class_shift();
  Put(frame, ip->offset, 2, after);
  if (ip->is_v4) {
    // RFC 1624, in one's complement.
    const std::size_t checksum_at = ip->offset + kChecksumOffset;
    const std::uint64_t sum = (Get(frame, checksum_at, 2) ^ 0xFFFF) + (after - before);
    Put(frame, checksum_at, 2, ~(sum + (sum >> 16)));
  }
}

std::optional<PauseFrame> PauseFrame::Of(std::span<const std::byte> frame) {
  if (Get(frame, kTypeOffset, 4) != kPauseTypeAndOpcode ||
      Get(frame, 0, kMacBytes) != kPauseAddress ||
      frame.size() < kQuantaOffset + std::size_t{2} * kPriorities) {
    return std::nullopt;
  }
  PauseFrame pause;
  for (std::size_t priority = 0; priority < kPriorities; ++priority) {
    if ((Get(frame, kEnablesOffset, 1) >> priority & 1) != 0) {
      pause.quanta[priority] =
          static_cast<std::uint16_t>(Get(frame, kQuantaOffset + 2 * priority, 2));
    }
  }
  return pause;
}

std::array<std::byte, kMinFrameBytes> PauseFrame::Bytes(std::uint64_t source_mac) const {
  std::array<std::byte, kMinFrameBytes> frame{};
  Put(frame, 0, kMacBytes, kPauseAddress);
  Put(frame, kMacBytes, kMacBytes, source_mac);
  Put(frame, kTypeOffset, 4, kPauseTypeAndOpcode);
  for (std::size_t priority = 0; priority < kPriorities; ++priority) {
    if (const auto& time = quanta[priority]) {
      frame[kEnablesOffset] |= std::byte{1} << priority;
      Put(frame, kQuantaOffset + 2 * priority, 2, *time);
    }
  }
  return frame;
}

}  // namespace skerry::sim
