#include "driver/endpoint.h"

#include <array>
#include <cstdint>
#include <ostream>
#include <sstream>

#include "driver/internal/common.h"

namespace skerry {
namespace {

// The encoding is a row of big-endian fields: see docs/driver.md.
constexpr std::uint32_t kMagic = 0x534B'4550;  // SKEP
constexpr std::uint16_t kVersion = 2;
constexpr std::uint16_t kVersionWithoutTerms = 1;
constexpr std::size_t kEncodedBytes = 56;

class Writer {
 public:
  template <typename Number>
  void Put(Number number) {
    for (int shift = 8 * (sizeof(Number) - 1); shift >= 0; shift -= 8) {
      bytes_.push_back(static_cast<std::byte>(number >> shift));
    }
  }

  template <std::size_t Size>
  void Put(const std::array<std::uint8_t, Size>& array) {
    for (const std::uint8_t byte : array) {
      Put(byte);
    }
  }

  const std::vector<std::byte>& bytes() const { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

// The caller has checked the length.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : next_(bytes.data()) {}

  template <typename Number>
  Number Get(std::size_t bytes = sizeof(Number)) {
    std::uint64_t number = 0;
    for (std::size_t i = 0; i < bytes; ++i) {
      number = number << 8 | std::to_integer<std::uint64_t>(*next_++);
    }
    return static_cast<Number>(number);
  }

  template <std::size_t Size>
  std::array<std::uint8_t, Size> GetArray() {
    std::array<std::uint8_t, Size> array{};
    for (std::uint8_t& byte : array) {
      byte = Get<std::uint8_t>();
    }
    return array;
  }

 private:
  const std::byte* next_;
};

Error BadEncoding(const std::string& why) {
  return {ErrorCode::kInvalidArgument, "not an encoded endpoint: " + why};
}

}  // namespace

std::vector<std::byte> Endpoint::Encode() const {
  Writer out;
  out.Put(kMagic);
  out.Put(kVersion);
  out.Put(mac.bytes());
  out.Put(gid());
  out.Put(congestion.slot << 24 | Raw(qpn));
  out.Put(std::uint32_t{congestion.probes} << 24 | Raw(psn));
  out.Put(Raw(buffer.key));
  out.Put(buffer.address);
  out.Put(buffer.length);
  return out.bytes();
}

Result<Endpoint> Endpoint::Decode(std::span<const std::byte> bytes) {
  if (bytes.size() != kEncodedBytes) {
    return BadEncoding("it has " + std::to_string(bytes.size()) + " bytes instead of " +
                       std::to_string(kEncodedBytes));
  }
  Reader in(bytes);
  if (in.Get<std::uint32_t>() != kMagic) {
    return BadEncoding("it does not start with SKEP");
  }
  const auto version = in.Get<std::uint16_t>();
  if (version != kVersion && version != kVersionWithoutTerms) {
    return BadEncoding("version " + std::to_string(version) + " is unknown");
  }
  Endpoint endpoint;
  endpoint.mac = in.GetArray<6>();
  endpoint.ip = IpAddress::FromGid(in.GetArray<16>());
  const auto slot = in.Get<std::uint8_t>();
  endpoint.qpn = QpNumber{in.Get<std::uint32_t>(3)};
  const auto probes = in.Get<std::uint8_t>();
  endpoint.psn = Psn{in.Get<std::uint32_t>(3)};
  endpoint.buffer.key = RemoteKey{in.Get<std::uint32_t>()};
  endpoint.buffer.address = in.Get<std::uint64_t>();
  endpoint.buffer.length = in.Get<std::uint64_t>();
  if (version == kVersion) {
    if (!internal::CheckSlot("slot", slot) || probes > 1) {
      return BadEncoding(probes > 1 ? "its probes are neither 0 nor 1" : "its slot is unknown");
    }
    endpoint.congestion = {slot, probes == 1};
  } else if (slot != 0 || probes != 0) {
    return BadEncoding(slot != 0 ? "its qpn has more than 24 bits"
                                 : "its psn has more than 24 bits");
  }
  if (endpoint.buffer.length > UINT64_MAX - endpoint.buffer.address) {
    return BadEncoding("its buffer runs past the last address");
  }
  return endpoint;
}

std::string Endpoint::ToString() const {
  std::ostringstream out;
  out << "mac " << mac << " ip " << ip << " gid " << (ip.is_ipv4() ? "::ffff:" : "") << ip
      << " qpn " << qpn << " psn " << psn;
  if (buffer != RemoteBuffer{}) {
    out << " key " << buffer.key << " buffer " << internal::Hex(buffer.address, 1) << " length "
        << buffer.length;
  }
  return out.str();
}

std::ostream& operator<<(std::ostream& out, const Endpoint& endpoint) {
  return out << endpoint.ToString();
}

}  // namespace skerry
