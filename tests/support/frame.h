// Packets as Ethernet frames without an FCS: over IPv4 or IPv6, with or without a VLAN tag.

#pragma once

#include <cstddef>
#include <span>

#include "driver/result.h"
#include "tests/support/packet.h"

namespace skerry::cosim {

// Byte offsets in an untagged IPv4 frame.
inline constexpr std::size_t kIpOffset = 14;
inline constexpr std::size_t kUdpOffset = 34;
inline constexpr std::size_t kBthOffset = 42;

// The same for any frame of at least 18 bytes.
struct FrameLayout {
  explicit FrameLayout(std::span<const std::byte> frame);

  std::size_t ip;
  bool is_ipv6;
  std::size_t udp;
  std::size_t bth;
};

Bytes Encode(const Packet& packet);

// Fails, naming the field, unless every length, the IP checksum and the ICRC are right.
Result<Packet> Decode(std::span<const std::byte> frame);

// For frames that a test has altered. They must reach beyond the first five bytes of the BTH.
// SealIcrc takes the frame's last four bytes for the ICRC.
void SealLengths(std::span<std::byte> frame);
void SealIpChecksum(std::span<std::byte> frame);
void SealIcrc(std::span<std::byte> frame);

}  // namespace skerry::cosim
