#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "driver/address.h"
#include "driver/result.h"
#include "driver/types.h"

namespace skerry {

// What one end proposes for congestion control, or what two have agreed. The default is what a NIC
// of another make gets.
struct CongestionTerms {
  std::uint32_t slot = kBuiltInSlot;
  bool probes = false;  // Round-trip probes are taken and answered.

  bool operator==(const CongestionTerms&) const = default;
};

// One end of a connection: all that the other end needs in order to connect to it.
struct Endpoint {
  MacAddress mac{};
  IpAddress ip{};
  QpNumber qpn{};
  Psn psn{};              // The first that this end sends.
  RemoteBuffer buffer{};  // Memory on offer to the other end, if any.
  CongestionTerms congestion{};

  const Gid& gid() const { return ip.gid(); }

  // Bytes that mean the same on every machine, to be sent to the peer by any means.
  std::vector<std::byte> Encode() const;
  // Fails with kInvalidArgument unless `bytes` is exactly one well-formed encoding.
  static Result<Endpoint> Decode(std::span<const std::byte> bytes);

  // One line, for people.
  std::string ToString() const;

  bool operator==(const Endpoint&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Endpoint& endpoint);

}  // namespace skerry
