#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "driver/result.h"

namespace skerry {

// A port's address as RoCEv2 names it: an IPv6 address, or ::ffff:a.b.c.d for IPv4.
using Gid = std::array<std::uint8_t, 16>;

// Up to eight bytes, the most significant first.
constexpr std::uint64_t AsNumber(std::span<const std::uint8_t> bytes) {
  std::uint64_t number = 0;
  for (const std::uint8_t byte : bytes) {
    number = number << 8 | byte;
  }
  return number;
}

// Bytes are in the order of the wire, here and in IpAddress.
class MacAddress {
 public:
  constexpr MacAddress() = default;
  constexpr MacAddress(const std::array<std::uint8_t, 6>& bytes) : bytes_(bytes) {}  // NOLINT

  // Takes what ToString gives: "02:53:4b:00:00:01".
  static Result<MacAddress> Parse(std::string_view text);
  std::string ToString() const;

  constexpr const std::array<std::uint8_t, 6>& bytes() const { return bytes_; }

  bool operator==(const MacAddress&) const = default;

 private:
  std::array<std::uint8_t, 6> bytes_{};
};

// An IPv4 or IPv6 address. The default is 0.0.0.0.
class IpAddress {
 public:
  constexpr IpAddress() : IpAddress(std::array<std::uint8_t, 4>{}) {}
  constexpr IpAddress(const std::array<std::uint8_t, 4>& ipv4)  // NOLINT
      : gid_{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF, ipv4[0], ipv4[1], ipv4[2], ipv4[3]} {}

  static IpAddress FromGid(const Gid& gid);

  // Takes what ToString gives: "127.77.0.1" or "fe80::1".
  static Result<IpAddress> Parse(std::string_view text);
  std::string ToString() const;

  // fe80::/64 with the MAC's EUI-64.
  static IpAddress LinkLocal(const MacAddress& mac);

  bool is_ipv4() const;
  // 224.0.0.0/4 or ff00::/8.
  bool is_multicast() const { return is_ipv4() ? gid_[12] >> 4 == 0xE : gid_[0] == 0xFF; }
  // 169.254.0.0/16 or fe80::/10, which no router forwards.
  bool is_link_local() const;
  // Meaningful only if is_ipv4().
  std::array<std::uint8_t, 4> ipv4() const { return {gid_[12], gid_[13], gid_[14], gid_[15]}; }
  const Gid& gid() const { return gid_; }

  bool operator==(const IpAddress&) const = default;

 private:
  Gid gid_;
};

// One of a port's own addresses: an entry of its GID table.
struct LocalAddress {
  IpAddress ip{};
  // Of the subnet, out of 32 bits for IPv4. In options, 0 stands for 24 or, in IPv6, for 64.
  std::uint32_t prefix_length = 0;
  std::uint32_t vlan = 0;  // 0 is untagged.
  // The way to peers outside the subnet. Without one, they too are looked for on the link.
  std::optional<IpAddress> gateway{};

  bool InSubnet(const IpAddress& other) const;

  bool operator==(const LocalAddress&) const = default;
};

std::ostream& operator<<(std::ostream& out, const MacAddress& mac);
std::ostream& operator<<(std::ostream& out, const IpAddress& ip);

}  // namespace skerry
