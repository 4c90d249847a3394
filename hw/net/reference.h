// RoCEv2 frames in software, with zlib's CRC, for the block tests to hold the RTL against.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace skerry::reference {

using Bytes = std::vector<std::uint8_t>;

inline constexpr std::uint64_t kPortMac = 0x02'A1'B2'C3'D4'E5;
inline constexpr std::uint32_t kPortIp = 0xC0'A8'07'09;

struct Frame {
  std::uint64_t destination_mac = kPortMac;
  std::uint64_t source_mac = 0;
  std::optional<std::uint16_t> vlan_tag;
  bool ipv6 = false;  // The addresses below are then repeated four times.
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 64;
  std::uint16_t ip_id = 0;  // Or the flow label.
  std::uint32_t source_ip = 0;
  std::uint32_t destination_ip = kPortIp;
  std::uint16_t source_port = 0;

  std::uint8_t opcode = 0;
  bool solicited = false;
  std::uint16_t pkey = 0;
  std::uint32_t qpn = 0;
  bool ack_request = false;
  std::uint32_t psn = 0;

  // Each is on the wire only if the opcode has its header.
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t dma_length = 0;
  std::uint32_t immediate = 0;
  std::uint8_t syndrome = 0;
  std::uint32_t msn = 0;

  Bytes payload;
  bool padded = true;
};

// Other opcodes than those up to the atomic acknowledgement count as having no such header.
bool HasReth(std::uint8_t opcode);
bool HasAeth(std::uint8_t opcode);
bool HasImmediate(std::uint8_t opcode);

// Every field is random but the destination, which is the port.
Frame RandomFrame(std::uint64_t seed, std::uint8_t opcode, std::size_t payload_length);

Bytes Build(const Frame& frame);
// These two take a well-formed frame.
Frame Parse(const Bytes& bytes);
// Sets the IPv4 checksum and the ICRC to suit the rest of the frame.
void Seal(Bytes& bytes);

std::size_t IpOffset(const Bytes& bytes);
std::size_t UdpOffset(const Bytes& bytes);

// Big-endian fields.
std::uint64_t Load(const Bytes& bytes, std::size_t offset, std::size_t size);
void Store(Bytes& bytes, std::size_t offset, std::size_t size, std::uint64_t value);

// The RoCEv2 frames of every .pcap file in a folder. Throws std::runtime_error if there is none.
std::vector<Bytes> ReadCaptures(const std::string& folder);

}  // namespace skerry::reference
