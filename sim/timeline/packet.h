#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace skerry::sim::timeline {

inline constexpr std::uint32_t kPsnMask = 0xFF'FFFF;

// How far `psn` lies beyond `base`. Negative in the half of the PSN space that is the past.
constexpr std::int32_t PsnDistance(std::uint32_t base, std::uint32_t psn) {
  return static_cast<std::int32_t>((psn - base) << 8) >> 8;
}

// What a frame's headers say. Nothing is verified.
struct Packet {
  // No header that matters here ends later.
  static constexpr std::size_t kHeadBytes = 128;

  enum class Kind : std::uint8_t {
    kOther,  // Not RoCEv2. Only the MAC addresses and the label mean anything.
    kSend,
    kWrite,
    kRead,
    kAtomic,
    kResponse,  // To a READ or an atomic.
    kAck,
    kRnrNak,
    kSequenceNak,
    kErrorNak,
    kSignal,   // A congestion notification, a probe or its reply. Its PSN is not the connection's.
    kUnknown,  // RoCEv2 with any other opcode.
  };

  // `head` is the start of the frame.
  static Packet Decode(std::span<const std::byte> head);

  bool is_request() const { return kind >= Kind::kSend && kind <= Kind::kAtomic; }
  bool is_answer() const { return kind >= Kind::kResponse && kind <= Kind::kErrorNak; }
  bool is_nak() const { return kind >= Kind::kRnrNak && kind <= Kind::kErrorNak; }
  bool is_pause() const { return (paused | resumed) != 0; }
  bool to_group() const { return (destination_mac >> 40 & 1) != 0; }

  // Such as "WRITE first", "UD SEND only", "NAK: sequence error", "pause 0, 3" or "ARP".
  std::string Label() const;

  Kind kind = Kind::kOther;
  std::uint8_t opcode = 0;
  std::uint8_t syndrome = 0;
  std::uint8_t ip_protocol = 0;
  std::uint8_t priority = 0;
  std::uint8_t paused = 0;  // A bit for each priority, in a pause frame.
  std::uint8_t resumed = 0;
  bool marked = false;  // By ECN.
  bool first = false;   // Of its message.
  bool last = false;
  bool takes_receive = false;  // Its message does, as far as this packet shows.
  std::uint16_t ether_type = 0;
  std::uint16_t udp_source_port = 0;
  std::uint32_t qpn = 0;         // That it is for.
  std::uint32_t source_qpn = 0;  // Of a datagram.
  std::uint32_t psn = 0;
  std::uint32_t payload_bytes = 0;
  std::uint32_t read_bytes = 0;  // That a READ asks for.
  std::uint64_t destination_mac = 0;
  std::uint64_t source_mac = 0;
  std::uint64_t destination_ip_low = 0;  // As in abi::Path.
};

// Such as "RC WRITE first".
std::string OpcodeName(std::uint32_t opcode);
// Such as "ARP", for what is not IP.
std::string EtherTypeName(std::uint32_t ether_type);

}  // namespace skerry::sim::timeline
