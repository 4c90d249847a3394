// RoCEv2 frames in software, with zlib's CRC, for the block tests to hold the RTL against.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace skerry::reference {

using Bytes = std::vector<std::uint8_t>;

// As a number. IPv4 is ::ffff:a.b.c.d.
struct Ip {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

constexpr Ip Ipv4(std::uint32_t address) { return {.low = 0xFFFF'0000'0000UL | address}; }

// They belong to no service. A probe's header is laid out like an AtomicETH.
inline constexpr std::uint8_t kCnp = 0x81;
inline constexpr std::uint8_t kProbe = 0xC0;
inline constexpr std::uint8_t kProbeReply = 0xC1;
constexpr bool IsSignal(std::uint8_t opcode) {
  return opcode == kCnp || opcode == kProbe || opcode == kProbeReply;
}

struct Frame {
  std::uint64_t destination_mac = 0;
  std::uint64_t source_mac = 0;
  std::optional<std::uint16_t> vlan_tag;
  bool ipv6 = false;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 64;
  std::uint16_t ip_id = 0;
  std::uint32_t flow_label = 0;
  Ip source_ip;
  Ip destination_ip;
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
  std::uint32_t immediate = 0;  // Or the key to invalidate.
  std::uint32_t qkey = 0;
  std::uint32_t source_qpn = 0;
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;
  std::uint64_t original = 0;  // What an atomic found.
  std::uint8_t syndrome = 0;
  std::uint32_t msn = 0;

  Bytes payload;
  bool padded = true;
};

// Which headers follow the BTH.
struct Headers {
  bool deth = false;
  bool reth = false;
  bool atomic_eth = false;
  bool aeth = false;
  bool atomic_ack_eth = false;
  bool immediate = false;  // Or an IETH.
  bool reserved = false;   // A CNP's 16 bytes, which a Frame has in `swap_or_add` and `compare`.
};

// Those of reliable and unreliable connections, and of datagrams. Any other but a signal's has no
// headers here.
const std::vector<std::uint8_t>& KnownOpcodes();
Headers HeadersOf(std::uint8_t opcode);

// Untagged IPv4 in which every other field is random.
Frame RandomFrame(std::uint64_t seed, std::uint8_t opcode, std::size_t payload_length);

Bytes Build(const Frame& frame);
// These two take a well-formed frame.
Frame Parse(const Bytes& bytes);
// Sets the IPv4 checksum and the ICRC to suit the rest of the frame.
void Seal(Bytes& bytes);

// A frame of priority flow control, which names the priorities that have quanta here.
using PauseQuanta = std::array<std::optional<std::uint16_t>, 8>;
Bytes BuildPause(std::uint64_t source_mac, const PauseQuanta& quanta);

std::size_t IpOffset(const Bytes& bytes);
std::size_t UdpOffset(const Bytes& bytes);

// Big-endian fields.
std::uint64_t Load(const Bytes& bytes, std::size_t offset, std::size_t size);
void Store(Bytes& bytes, std::size_t offset, std::size_t size, std::uint64_t value);

// The RoCEv2 frames of every .pcap file in a folder. Throws std::runtime_error if there is none.
std::vector<Bytes> ReadCaptures(const std::string& folder);

}  // namespace skerry::reference
