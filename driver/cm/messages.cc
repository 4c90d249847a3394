#include "driver/cm/messages.h"

#include <algorithm>
#include <type_traits>

#include "driver/internal/common.h"

namespace skerry::cm {
namespace {

constexpr std::uint32_t kBaseVersion = 1;
constexpr std::uint32_t kCommunicationClass = 7;
constexpr std::uint32_t kClassVersion = 2;
constexpr std::uint32_t kMethodSend = 3;
constexpr std::uint32_t kFirstWord =
    kBaseVersion << 24 | kCommunicationClass << 16 | kClassVersion << 8 | kMethodSend;

// A peer answers with the vendor that it was sent, whatever its own, so the options carry a mark
// too.
constexpr std::uint32_t kEceMark = 0x534B'0000;
constexpr std::uint32_t kEceProbes = 0x100;
constexpr std::uint32_t kEceSlot = 0xFF;

// Walks over fields, most significant bit first, and reads or writes them. So each layout is
// written down once.
class Fields {
 public:
  enum class Mode { kRead, kWrite };

  Fields(std::span<std::uint8_t> bytes, Mode mode) : bytes_(bytes), mode_(mode) {}

  template <typename T>
  Fields& Bits(T& field, unsigned width) {
    std::uint64_t value = mode_ == Mode::kWrite ? static_cast<std::uint64_t>(field) : 0;
    for (; width-- > 0; ++position_) {
      std::uint8_t& byte = bytes_[position_ / 8];
      const unsigned shift = 7 - position_ % 8;
      if (mode_ == Mode::kWrite) {
        byte |= (value >> width & 1) << shift;
      } else {
        value = value << 1 | (byte >> shift & 1);
      }
    }
    field = static_cast<T>(value);
    return *this;
  }

  Fields& Array(std::span<std::uint8_t> field) {
    for (std::uint8_t& byte : field) {
      Bits(byte, 8);
    }
    return *this;
  }

  // Zero when written, and ignored when read.
  Fields& Skip(unsigned width) {
    position_ += width;
    return *this;
  }

 private:
  std::span<std::uint8_t> bytes_;
  Mode mode_;
  std::size_t position_ = 0;
};

struct Header {
  std::uint32_t first_word = kFirstWord;
  std::uint64_t transaction = 0;
  std::uint16_t attribute = 0;
  std::uint32_t modifier = 0;
};

void Walk(Fields& fields, Header& m) {
  fields.Bits(m.first_word, 32).Skip(32).Bits(m.transaction, 64).Bits(m.attribute, 16);
  fields.Skip(16).Bits(m.modifier, 32);
}

void Walk(Fields& fields, Req& m) {
  constexpr unsigned kAlternatePathBits = 44 * 8;
  fields.Bits(m.local_id, 32).Skip(8).Bits(m.ece.vendor, 24);
  fields.Bits(m.service_id, 64).Bits(m.guid, 64).Skip(32);
  fields.Bits(m.qkey, 32).Bits(m.qpn, 24).Bits(m.responder_resources, 8);
  fields.Skip(24).Bits(m.initiator_depth, 8);
  fields.Skip(24).Bits(m.remote_response_time, 5).Bits(m.transport, 2).Bits(m.flow_control, 1);
  fields.Bits(m.psn, 24).Bits(m.local_response_time, 5).Bits(m.retry_count, 3);
  fields.Bits(m.pkey, 16).Bits(m.mtu, 4).Skip(1).Bits(m.rnr_retry_count, 3);
  fields.Bits(m.max_retries, 4).Bits(m.shared_receives, 1).Skip(3);
  fields.Bits(m.local_lid, 16).Bits(m.remote_lid, 16).Array(m.local_gid).Array(m.remote_gid);
  fields.Bits(m.flow_label, 20).Skip(6).Bits(m.packet_rate, 6);
  fields.Bits(m.traffic_class, 8).Bits(m.hop_limit, 8).Skip(8).Bits(m.ack_timeout, 5).Skip(3);
  fields.Skip(kAlternatePathBits).Array(m.ip_header).Array(m.private_data);
}

void Walk(Fields& fields, Mra& m) {
  fields.Bits(m.local_id, 32).Bits(m.remote_id, 32);
  fields.Bits(m.subject, 2).Skip(6).Bits(m.service_time, 5);
}

void Walk(Fields& fields, Rej& m) {
  fields.Bits(m.local_id, 32).Bits(m.remote_id, 32);
  fields.Bits(m.subject, 2).Skip(6).Bits(m.detail_bytes, 7).Skip(1).Bits(m.reason, 16);
  fields.Bits(m.detail, 64).Skip(64 * 8).Array(m.private_data);
}

void Walk(Fields& fields, Rep& m) {
  fields.Bits(m.local_id, 32).Bits(m.remote_id, 32).Bits(m.qkey, 32);
  // The vendor fills three gaps of a byte each.
  Bytes<3> vendor{static_cast<std::uint8_t>(m.ece.vendor >> 16),
                  static_cast<std::uint8_t>(m.ece.vendor >> 8),
                  static_cast<std::uint8_t>(m.ece.vendor)};
  fields.Bits(m.qpn, 24).Bits(vendor[0], 8).Skip(24).Bits(vendor[1], 8);
  fields.Bits(m.psn, 24).Bits(vendor[2], 8);
  m.ece.vendor = static_cast<std::uint32_t>(AsNumber(vendor));
  fields.Bits(m.responder_resources, 8).Bits(m.initiator_depth, 8);
  fields.Bits(m.ack_delay, 5).Skip(2).Bits(m.flow_control, 1);
  fields.Bits(m.rnr_retry_count, 3).Bits(m.shared_receives, 1).Skip(4);
  fields.Bits(m.guid, 64).Array(m.private_data);
}

void Walk(Fields& fields, Rtu& m) { fields.Bits(m.local_id, 32).Bits(m.remote_id, 32); }

void Walk(Fields& fields, Dreq& m) {
  fields.Bits(m.local_id, 32).Bits(m.remote_id, 32).Bits(m.remote_qpn, 24);
}

void Walk(Fields& fields, Drep& m) { fields.Bits(m.local_id, 32).Bits(m.remote_id, 32); }

void Walk(Fields& fields, SidrReq& m) {
  fields.Bits(m.request_id, 32).Bits(m.pkey, 16).Skip(16).Bits(m.service_id, 64);
  fields.Array(m.ip_header).Array(m.private_data);
}

void Walk(Fields& fields, SidrRep& m) {
  fields.Bits(m.request_id, 32).Bits(m.status, 8).Skip(24).Bits(m.qpn, 24).Skip(8);
  fields.Bits(m.service_id, 64).Bits(m.qkey, 32).Skip(72 * 8).Array(m.private_data);
}

template <typename... Bodies>
bool ReadBody(Fields& fields, std::uint16_t attribute, std::variant<Bodies...>& body) {
  return (
      (attribute == Bodies::kAttribute && (Walk(fields, body.template emplace<Bodies>()), true)) ||
      ...);
}

// An IPv4 address stands behind twelve zeros.
struct RawIpHeader {
  std::uint32_t major_version = 0;
  std::uint32_t ip_version = 0;
  std::uint16_t source_port = 0;
  Gid source{};
  Gid destination{};
};

void Walk(Fields& fields, RawIpHeader& m) {
  fields.Bits(m.major_version, 4).Skip(4).Bits(m.ip_version, 4).Skip(4).Bits(m.source_port, 16);
  fields.Array(m.source).Array(m.destination);
}

Gid Padded(const IpAddress& ip) {
  Gid bytes = ip.gid();
  if (ip.is_ipv4()) {
    std::fill_n(bytes.begin(), bytes.size() - ip.ipv4().size(), 0);
  }
  return bytes;
}

}  // namespace

Ece EceOf(const CongestionTerms& terms) {
  if (terms == CongestionTerms{}) {
    return {};
  }
  return {kVendor, kEceMark | (terms.probes ? kEceProbes : 0) | terms.slot};
}

CongestionTerms TermsOf(const Ece& ece) {
  const std::uint32_t slot = ece.options & kEceSlot;
  if (ece.vendor != kVendor || (ece.options & ~(kEceProbes | kEceSlot)) != kEceMark ||
      !internal::CheckSlot("slot", slot)) {
    return {};
  }
  return {slot, (ece.options & kEceProbes) != 0};
}

Mad Encode(Message message) {
  Mad mad{};
  Fields fields(mad, Fields::Mode::kWrite);
  std::visit(
      [&]<typename Body>(Body& body) {
        Header header{.transaction = message.transaction, .attribute = Body::kAttribute};
        if constexpr (requires { body.ece; }) {
          header.modifier = body.ece.options;
        }
        Walk(fields, header);
        Walk(fields, body);
      },
      message.body);
  return mad;
}

std::optional<Message> Decode(std::span<const std::uint8_t> bytes) {
  if (bytes.size() != kMadBytes) {
    return std::nullopt;
  }
  Mad mad{};
  std::ranges::copy(bytes, mad.begin());
  Fields fields(mad, Fields::Mode::kRead);
  Header header;
  Walk(fields, header);
  Message message{.transaction = header.transaction};
  if (header.first_word != kFirstWord || !ReadBody(fields, header.attribute, message.body)) {
    return std::nullopt;
  }
  if (auto* req = std::get_if<Req>(&message.body)) {
    req->ece.options = header.modifier;
  } else if (auto* rep = std::get_if<Rep>(&message.body)) {
    rep->ece.options = header.modifier;
  }
  return message;
}

Bytes<IpHeader::kBytes> Encode(const IpHeader& header) {
  RawIpHeader raw{.ip_version = header.source.is_ipv4() ? 4U : 6U,
                  .source_port = header.source_port,
                  .source = Padded(header.source),
                  .destination = Padded(header.destination)};
  Bytes<IpHeader::kBytes> bytes{};
  Fields fields(bytes, Fields::Mode::kWrite);
  Walk(fields, raw);
  return bytes;
}

std::optional<IpHeader> DecodeIpHeader(const Bytes<IpHeader::kBytes>& bytes) {
  Bytes<IpHeader::kBytes> copy = bytes;
  Fields fields(copy, Fields::Mode::kRead);
  RawIpHeader raw;
  Walk(fields, raw);
  if (raw.major_version != 0 || (raw.ip_version != 4 && raw.ip_version != 6)) {
    return std::nullopt;
  }
  const auto address = [&raw](const Gid& padded) {
    const IpAddress ip = IpAddress::FromGid(padded);
    return raw.ip_version == 4 ? IpAddress(ip.ipv4()) : ip;
  };
  return IpHeader{raw.source_port, address(raw.source), address(raw.destination)};
}

}  // namespace skerry::cm
