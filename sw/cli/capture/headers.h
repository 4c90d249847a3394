#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace skerry::capture {

inline constexpr unsigned kEtherTypeIpv4 = 0x0800;
inline constexpr unsigned kEtherTypeIpv6 = 0x86DD;

// Reads as much of an Ethernet frame's headers as is there. It judges nothing.
class Headers {
 public:
  explicit Headers(std::span<const std::byte> frame);

  // Whether the frame is UDP to the RoCEv2 port, or ends too early to tell.
  bool may_be_rocev2() const;

  // Such as "10.0.0.1 > 10.0.0.2 RC WRITE first, QP 0x11, PSN 7", or "ARP".
  std::string Describe() const;

 private:
  // Big-endian. Nothing if the frame ends first.
  std::optional<std::uint32_t> Field(std::size_t offset, std::size_t size) const;
  bool is_ip() const;
  bool is_fragment() const;
  std::optional<std::uint32_t> protocol() const;
  std::size_t udp_offset() const;
  std::string Address(std::size_t offset) const;
  std::string DescribeDatagram() const;

  std::span<const std::byte> frame_;
  std::optional<std::uint32_t> ether_type_;
  std::size_t ip_offset_ = 14;
};

}  // namespace skerry::capture
