#pragma once

#include <cstddef>
#include <cstdint>

#include "driver/address.h"
#include "driver/network/frames.h"

// The numbers and checksums that parsing and building frames share.
namespace skerry::internal::wire {

inline constexpr std::uint16_t kEtherTypeIpv4 = 0x0800;
inline constexpr std::uint16_t kEtherTypeArp = 0x0806;
inline constexpr std::uint16_t kEtherTypeVlan = 0x8100;
inline constexpr std::uint16_t kEtherTypeIpv6 = 0x86DD;
inline constexpr int kVlanPriorityShift = 13;

inline constexpr std::uint16_t kArpEthernet = 1;
inline constexpr std::uint16_t kArpRequest = 1;
inline constexpr std::uint16_t kArpReply = 2;

inline constexpr std::size_t kMacBytes = 6;
inline constexpr std::size_t kIpv4AddressBytes = 4;
inline constexpr std::size_t kIpv4HeaderBytes = 20;

inline constexpr std::uint8_t kProtocolIcmp = 1;
inline constexpr std::uint8_t kProtocolIcmpv6 = 58;

inline constexpr std::uint8_t kIcmpEchoReply = 0;
inline constexpr std::uint8_t kIcmpEchoRequest = 8;
inline constexpr std::uint8_t kIcmpv6EchoRequest = 128;
inline constexpr std::uint8_t kIcmpv6EchoReply = 129;
inline constexpr std::uint8_t kIcmpv6Solicitation = 135;
inline constexpr std::uint8_t kIcmpv6Advertisement = 136;

// A router lowers it, so a message that still has it comes from this link.
inline constexpr std::uint8_t kDiscoveryHopLimit = 255;
inline constexpr std::uint8_t kSolicitedFlag = 0x40;
inline constexpr std::uint8_t kOverrideFlag = 0x20;
inline constexpr std::uint8_t kSourceMacOption = 1;
inline constexpr std::uint8_t kTargetMacOption = 2;
inline constexpr std::size_t kOptionUnitBytes = 8;

inline std::uint32_t SumOfWords(FrameView bytes) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    sum += i % 2 == 0 ? bytes[i] << 8 : bytes[i];
  }
  return sum;
}

// RFC 1071. Bytes that hold their right checksum give 0.
inline std::uint16_t Checksum(FrameView bytes, std::uint32_t sum_before = 0) {
  std::uint32_t sum = sum_before + SumOfWords(bytes);
  while (sum > 0xFFFF) {
    sum = (sum & 0xFFFF) + (sum >> 16);
  }
  return static_cast<std::uint16_t>(~sum);
}

// ICMPv6 covers a pseudo-header too.
inline std::uint16_t IcmpChecksum(const IpAddress& source, const IpAddress& destination,
                                  FrameView icmp) {
  if (source.is_ipv4()) {
    return Checksum(icmp);
  }
  return Checksum(icmp, SumOfWords(source.gid()) + SumOfWords(destination.gid()) +
                            static_cast<std::uint32_t>(icmp.size()) + kProtocolIcmpv6);
}

}  // namespace skerry::internal::wire
