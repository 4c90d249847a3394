#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "driver/address.h"

// The frames of ARP, neighbour discovery and ping, to and from their bytes.
namespace skerry::internal {

using FrameBytes = std::vector<std::uint8_t>;
using FrameView = std::span<const std::uint8_t>;

inline constexpr MacAddress kBroadcastMac({0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF});

// RFC 826, for IPv4 over Ethernet.
struct Arp {
  bool is_reply = false;
  MacAddress sender_mac{};
  IpAddress sender_ip{};
  MacAddress target_mac{};
  IpAddress target_ip{};
};

// RFC 4861, 4.3.
struct Solicitation {
  IpAddress source{};  // Unspecified while the sender checks that nobody has the target.
  IpAddress destination{};
  IpAddress target{};
  std::optional<MacAddress> source_mac{};
};

// RFC 4861, 4.4.
struct Advertisement {
  IpAddress source{};
  IpAddress destination{};
  IpAddress target{};
  std::optional<MacAddress> target_mac{};
  bool solicited = false;
  bool overrides = false;
};

// ICMP or ICMPv6, by the version of the addresses.
struct Echo {
  bool is_reply = false;
  IpAddress source{};
  IpAddress destination{};
  std::uint8_t traffic_class = 0;
  FrameView body{};  // The identifier, the sequence number and the data.
};

using Message = std::variant<Arp, Solicitation, Advertisement, Echo>;

struct EthernetHeader {
  MacAddress destination{};
  MacAddress source{};
  std::uint32_t vlan = 0;  // 0 is sent without a tag.
  std::uint8_t priority = 0;
};

struct ParsedFrame {
  EthernetHeader ethernet;
  Message message;  // It may point into the bytes.
};

// Empty for any other protocol, and for a frame that breaks a rule of its own.
std::optional<ParsedFrame> ParseFrame(FrameView bytes);

// Padded to Ethernet's least size.
FrameBytes BuildFrame(const EthernetHeader& ethernet, const Message& message);

}  // namespace skerry::internal
