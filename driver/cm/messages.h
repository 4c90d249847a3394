#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "driver/address.h"
#include "driver/cm/connections.h"

// The management datagrams of the communication class (InfiniBand volume 1, chapter 12). In each,
// "local" is the sender and "remote" the receiver. A time is a code: 4.096 µs times 2 to its power.
namespace skerry::cm {

inline constexpr std::size_t kMadBytes = 256;
using Mad = std::array<std::uint8_t, kMadBytes>;

template <std::size_t kSize>
using Bytes = std::array<std::uint8_t, kSize>;

inline constexpr std::uint32_t kDefaultPkey = 0xFFFF;

// What an MRA or a REJ answers.
enum class Subject { kRequest, kReply, kOther };

enum class Transport { kReliable, kUnreliable };

// Opens the private data of a request (annex A11).
struct IpHeader {
  static constexpr std::size_t kBytes = 36;

  std::uint16_t source_port = 0;
  IpAddress source{};
  IpAddress destination{};
};

// Enhanced connection establishment: options whose meaning is the vendor's. They travel as the
// datagram's attribute modifier.
struct Ece {
  std::uint32_t vendor = 0;  // 24 bits.
  std::uint32_t options = 0;
};

// Skerry's: the start of its locally administered MAC addresses.
inline constexpr std::uint32_t kVendor = 0x02'534B;

Ece EceOf(const CongestionTerms& terms);
// Another vendor's options are the default terms.
CongestionTerms TermsOf(const Ece& ece);

struct Req {
  static constexpr std::uint16_t kAttribute = 0x10;

  std::uint32_t local_id = 0;
  std::uint64_t service_id = 0;
  std::uint64_t guid = 0;
  std::uint32_t qkey = 0;
  std::uint32_t qpn = 0;
  std::uint32_t responder_resources = 0;
  std::uint32_t initiator_depth = 0;
  std::uint32_t remote_response_time = 0;
  Transport transport = Transport::kReliable;  // May have any value of two bits.
  bool flow_control = false;
  std::uint32_t psn = 0;  // The first that the sender expects to receive.
  std::uint32_t local_response_time = 0;
  std::uint32_t retry_count = 0;
  std::uint32_t pkey = kDefaultPkey;
  std::uint32_t mtu = 0;  // 1 is 256 bytes, and 5 is 4,096.
  std::uint32_t rnr_retry_count = 0;
  std::uint32_t max_retries = 0;  // Of these messages.
  bool shared_receives = false;
  std::uint32_t local_lid = 0xFFFF;
  std::uint32_t remote_lid = 0xFFFF;
  Gid local_gid{};
  Gid remote_gid{};
  std::uint32_t flow_label = 0;
  std::uint32_t packet_rate = 0;
  std::uint32_t traffic_class = 0;
  std::uint32_t hop_limit = 0;
  std::uint32_t ack_timeout = 0;
  Bytes<IpHeader::kBytes> ip_header{};
  Bytes<kConnectDataBytes> private_data{};
  Ece ece{};
};

// "Received: I need more time."
struct Mra {
  static constexpr std::uint16_t kAttribute = 0x11;

  std::uint32_t local_id = 0;
  std::uint32_t remote_id = 0;
  Subject subject = Subject::kRequest;
  std::uint32_t service_time = 0;
};

struct Rej {
  static constexpr std::uint16_t kAttribute = 0x12;

  std::uint32_t local_id = 0;
  std::uint32_t remote_id = 0;  // 0 if the sender has not heard it.
  Subject subject = Subject::kRequest;
  std::uint32_t detail_bytes = 0;
  Reason reason{};
  std::uint64_t detail = 0;  // The first 8 of 72 bytes. With kTimeout, the sender's GUID.
  Bytes<kRejectDataBytes> private_data{};
};

struct Rep {
  static constexpr std::uint16_t kAttribute = 0x13;

  std::uint32_t local_id = 0;
  std::uint32_t remote_id = 0;
  std::uint32_t qkey = 0;
  std::uint32_t qpn = 0;
  std::uint32_t psn = 0;  // As in Req.
  std::uint32_t responder_resources = 0;
  std::uint32_t initiator_depth = 0;
  std::uint32_t ack_delay = 0;
  bool flow_control = false;
  std::uint32_t rnr_retry_count = 0;
  bool shared_receives = false;
  std::uint64_t guid = 0;
  Bytes<kAcceptDataBytes> private_data{};
  Ece ece{};
};

struct Rtu {
  static constexpr std::uint16_t kAttribute = 0x14;

  std::uint32_t local_id = 0;
  std::uint32_t remote_id = 0;
};

struct Dreq {
  static constexpr std::uint16_t kAttribute = 0x15;

  std::uint32_t local_id = 0;
  std::uint32_t remote_id = 0;
  std::uint32_t remote_qpn = 0;
};

struct Drep {
  static constexpr std::uint16_t kAttribute = 0x16;

  std::uint32_t local_id = 0;
  std::uint32_t remote_id = 0;
};

// Asks for the queue pair of a datagram service.
struct SidrReq {
  static constexpr std::uint16_t kAttribute = 0x17;

  std::uint32_t request_id = 0;
  std::uint32_t pkey = kDefaultPkey;
  std::uint64_t service_id = 0;
  Bytes<IpHeader::kBytes> ip_header{};
  Bytes<kLookupDataBytes> private_data{};
};

struct SidrRep {
  static constexpr std::uint16_t kAttribute = 0x18;
  enum class Status { kFound, kNoService, kRejected };

  std::uint32_t request_id = 0;
  Status status = Status::kFound;  // May have any value of 8 bits.
  std::uint32_t qpn = 0;
  std::uint64_t service_id = 0;
  std::uint32_t qkey = 0;
  Bytes<kAnswerDataBytes> private_data{};
};

struct Message {
  std::uint64_t transaction = 0;
  std::variant<Req, Mra, Rej, Rep, Rtu, Dreq, Drep, SidrReq, SidrRep> body{};
};

// A number keeps as many of its low bits as its field has.
Mad Encode(Message message);
// Empty unless it is one of these messages, with the right length, versions and method.
std::optional<Message> Decode(std::span<const std::uint8_t> bytes);

Bytes<IpHeader::kBytes> Encode(const IpHeader& header);
std::optional<IpHeader> DecodeIpHeader(const Bytes<IpHeader::kBytes>& bytes);

constexpr std::uint64_t ServiceId(PortSpace space, std::uint16_t port) {
  return std::uint64_t{static_cast<std::uint16_t>(space)} << 16 | port;
}

}  // namespace skerry::cm
